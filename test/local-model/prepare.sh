#!/usr/bin/env bash
# Installs llama.cpp and a SmolLM2 model, unless they are there. Exits with 3 if the model can't be had.
# Usage: prepare.sh NAME, such as SmolLM2-135M-Instruct
here="$(dirname "${BASH_SOURCE[0]}")"
source "$here/../../.ci/lib.sh"

model="$TOOLS/models/$1.gguf"
if [ ! -f "$model" ]; then
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv "$TOOLS/gguf"
  "$TOOLS/gguf/bin/pip" install -q --disable-pip-version-check 'gguf==0.19.*' huggingface_hub
  mkdir -p "$TOOLS/models"
  "$TOOLS/gguf/bin/python" "$here/convert.py" "HuggingFaceTB/$1" "$model.part"
  mv "$model.part" "$model"
fi
conda_install llama 'llama.cpp=9222=cpu*' llama-server
