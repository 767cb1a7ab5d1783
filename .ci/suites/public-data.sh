#!/usr/bin/env bash
# Public declarations and recorded traffic. CONTRIBUTING.md says where the data comes from.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

data="${PUBLIC_DATA:-../shared/data}"
if [ -d "$data" ]; then
  # Search is also measured with a real embedding model, which is fetched from Hugging Face.
  [ -d "$TOOLS/transformers/node_modules" ] ||
    npm install --prefix "$TOOLS/transformers" --ignore-scripts @huggingface/transformers@4
  TRANSFORMERS_FOLDER="$TOOLS/transformers/node_modules/@huggingface/transformers" \
    npm run test:public -- "$data"
else
  echo "Skipped: there is no public data in $data."
fi
