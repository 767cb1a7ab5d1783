#!/usr/bin/env bash
# The packed package in apps that have older peers, in a NestJS app and in a bundled function.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

npm run test:package -- test/package/{old-peers,examples}.test.ts
