#!/usr/bin/env bash
# `npm test` runs on openai 6, which Node 20 needs. This runs OpenAIModel's tests on openai 7.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

PATH="$(node_bin 24):$PATH"
npm run -s build
node scripts/copy-package.js test/interop

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/node_modules" "$scratch/test/adapters"
cp -r package.json tsconfig.json vitest.config.ts dist "$scratch"
cp -r test/adapters/openai "$scratch/test/adapters"
ln -s "$PWD"/node_modules/* "$scratch/node_modules"
ln -sfn "$PWD/test/interop/node_modules/openai" "$scratch/node_modules/openai"

cd "$scratch"
node --input-type=module -e "
  import { VERSION } from 'openai/version';
  console.log('openai', VERSION);
  process.exitCode = VERSION.startsWith('7.') ? 0 : 1;"
# The tests pass a client as `client`, so this checks that version 7's class fits the type.
node node_modules/typescript/bin/tsc -p .
node node_modules/vitest/vitest.mjs run --project unit
