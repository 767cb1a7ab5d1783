#!/usr/bin/env bash
# The two promises to users of the last release: their programs keep working, and their data opens.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

RELEASED_COMMIT=c2b4521
git cat-file -e "$RELEASED_COMMIT^{commit}" || {
  echo "This clone lacks the released commit. Run: git fetch --unshallow" >&2
  exit 1
}
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
npm run -s build

DECOTOOL_RELEASE="$(mktemp -d)"
trap 'rm -rf "$DECOTOOL_RELEASE"' EXIT
git archive "$RELEASED_COMMIT" | tar -x -C "$DECOTOOL_RELEASE"
(cd "$DECOTOOL_RELEASE" && npm ci --prefer-offline --no-audit --no-fund)
DECOTOOL_RELEASE="$DECOTOOL_RELEASE" npx vitest run --project release "$@"
