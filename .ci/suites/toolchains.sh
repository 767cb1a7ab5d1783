#!/usr/bin/env bash
# One project under each toolchain, and the loader's own tests, on each version of Node.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

node20="$(node_bin 20)"
node22="$(node_bin 22)"
node24="$(node_bin 24)"
TOOLCHAIN_NODES="$node20/node:$node22/node:$node24/node" npm run test:package -- toolchains
npm run test:package -- test/package/{next,jest,pnpm}.test.ts

# Module hooks differ from one version to the next.
for folder in "$node22" "$node24"; do
  PATH="$folder:$PATH" npx vitest run --project unit --project slow test/loader
done
