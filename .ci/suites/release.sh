#!/usr/bin/env bash
# The two promises to users of each release: their programs keep working, and their data opens.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

RELEASED_COMMITS=(c2b4521 dfaca35) # 0.1.0 and 0.2.0
for commit in "${RELEASED_COMMITS[@]}"; do
  git cat-file -e "$commit^{commit}" || {
    echo "This clone lacks the released commit $commit. Run: git fetch --unshallow" >&2
    exit 1
  }
done
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
npm run -s build

releases="$(mktemp -d)"
trap 'rm -rf "$releases"' EXIT
for commit in "${RELEASED_COMMITS[@]}"; do
  step "The release at $commit"
  mkdir "$releases/$commit"
  git archive "$commit" | tar -x -C "$releases/$commit"
  (cd "$releases/$commit" && npm ci --prefer-offline --no-audit --no-fund)
  DECOTOOL_RELEASE="$releases/$commit" npx vitest run --project release "$@"
done
