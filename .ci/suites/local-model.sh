#!/usr/bin/env bash
# The agent and the example, with a small open model that llama.cpp serves on loopback.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

status=0
bash test/local-model/prepare.sh SmolLM2-135M-Instruct || status=$?
if [ "$status" = 3 ]; then
  echo "Skipped: no model can be downloaded from Hugging Face here."
  exit 0
fi
[ "$status" = 0 ]
npm run -s build
npx vitest run --project local-model
