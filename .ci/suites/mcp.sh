#!/usr/bin/env bash
# MCP beside the official client, conformance suite and filesystem server. They need Node 22 or later.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

node_folder="$(node_bin 24)"
PATH="$node_folder:$PATH" npm run test:interop -- mcp/
