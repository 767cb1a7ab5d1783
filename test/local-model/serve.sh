#!/usr/bin/env bash
# Serves a SmolLM2 model on loopback, with a chat template that knows tools.
# Usage: serve.sh NAME[:QUANTISATION] [options of llama-server]
source "$(dirname "$0")/prepare.sh"

if [ -n "$quantisation" ]; then
  export LD_PRELOAD="$kernels"
  # Four tokens cost little more than one, so the next three are guessed from the conversation.
  options=(--no-mmap --spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 3)
else
  # conda-forge's build converts 16-bit floats slowly, so the attention cache has 32-bit ones.
  options=(--cache-type-k f32 --cache-type-v f32)
fi
exec "$TOOLS/llama/bin/llama-server" --model "$model" --alias "$name" --host 127.0.0.1 \
  --jinja --chat-template-file "$here/chat-template.jinja" --parallel 1 --flash-attn off \
  --ctx-size 4096 --n-predict 96 --temp 0.2 "${options[@]}" "${@:2}"
