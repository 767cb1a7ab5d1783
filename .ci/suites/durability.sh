#!/usr/bin/env bash
# Real processes on SQLite, PostgreSQL, PgBouncer and Temporal. The tests start and stop their own servers.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
apt_install pgbouncer
conda_install temporal temporalio-cli temporal
node="$(node_bin 24)"

# With a mount namespace of its own, a run that is killed leaves no test disk mounted.
isolated=()
unshare --mount true 2>/dev/null && isolated=(unshare --mount)
PATH="$node:$PATH" "${isolated[@]}" npm run test:interop -- stores/ temporal/
