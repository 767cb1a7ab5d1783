#!/usr/bin/env bash
# Serves a SmolLM2 model on loopback, with a chat template that knows tools.
# Usage: serve.sh NAME [options of llama-server]
source "$(dirname "$0")/prepare.sh"

# conda-forge's build converts 16-bit floats slowly, so the attention cache has 32-bit ones.
exec "$TOOLS/llama/bin/llama-server" --model "$model" --alias "$1" --host 127.0.0.1 \
  --jinja --chat-template-file "$here/chat-template.jinja" \
  --parallel 1 --flash-attn off --cache-type-k f32 --cache-type-v f32 \
  --ctx-size 4096 --n-predict 96 --temp 0.2 "${@:2}"
