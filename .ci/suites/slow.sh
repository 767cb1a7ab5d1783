#!/usr/bin/env bash
# The command line, MCP, the example, the docs' examples, and a fault at every store operation.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

npm run test:slow
