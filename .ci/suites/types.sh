#!/usr/bin/env bash
# Real packages' types, the checker's own tests and the type tests, under each version of TypeScript.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

npm run test:package -- test/package/{real-types,types}.test.ts

# `npm test` and the slow suite run these under the checkout's own version.
for version in 5.9 6 7.0; do
  folder="$TOOLS/typescript-$version"
  [ -d "$folder/node_modules" ] || npm install --prefix "$folder" "typescript@~$version"
  TEST_TYPESCRIPT="$folder/node_modules/typescript" \
    npx vitest run --project unit --project slow test/loader/{checked-types,checker,two-readers}.test.ts
done
