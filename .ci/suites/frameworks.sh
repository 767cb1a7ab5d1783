#!/usr/bin/env bash
# The providers' SDKs, the agent frameworks and OpenTelemetry. Some of them need Node 22 or later.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

node24="$(node_bin 24)"
PATH="$node24:$PATH" npm run test:interop -- providers/ frameworks/ ai-sdk/ otel/
