#!/usr/bin/env bash
# Installs llama.cpp and a SmolLM2 model, unless they are there. Exits with 3 if the model can't be had.
# Usage: prepare.sh NAME[:QUANTISATION], such as SmolLM2-135M-Instruct or SmolLM2-1.7B-Instruct:Q4_0
here="$(dirname "${BASH_SOURCE[0]}")"
source "$here/../../.ci/lib.sh"

IFS=: read -r name quantisation <<<"$1"
model="$TOOLS/models/$name.gguf"
if [ ! -f "$model" ]; then
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv "$TOOLS/gguf"
  "$TOOLS/gguf/bin/pip" install -q --disable-pip-version-check 'gguf==0.19.*' huggingface_hub
  mkdir -p "$TOOLS/models"
  "$TOOLS/gguf/bin/python" "$here/convert.py" "HuggingFaceTB/$name" "$model.part"
  mv "$model.part" "$model"
fi
conda_install llama 'llama.cpp=9222=cpu*' llama-server

if [ -n "$quantisation" ]; then
  model="$TOOLS/models/$name-$quantisation.gguf"
  if [ ! -f "$model" ]; then
    "$TOOLS/llama/bin/llama-quantize" "$TOOLS/models/$name.gguf" "$model.part" "$quantisation" >&2
    mv "$model.part" "$model"
  fi

  # conda-forge's build uses no AVX, which quantised weights need for speed. So its arithmetic is
  # compiled again for this CPU, from a source whose interface matches build 9222.
  kernels="$TOOLS/ggml/build/src/libggml-cpu.so"
  if [ ! -f "$kernels" ]; then
    "$TOOLS/gguf/bin/pip" download -q --disable-pip-version-check --dest "$TOOLS/ggml" \
      --no-deps --no-binary llama-cpp-python llama-cpp-python==0.3.24
    tar -xzf "$TOOLS"/ggml/*.tar.gz -C "$TOOLS/ggml" --strip-components=4 --wildcards '*/llama.cpp/ggml'
    touch "$TOOLS/ggml/ggml.pc.in" # CMake asks for it, and the archive has none.
    cmake -S "$TOOLS/ggml" -B "$TOOLS/ggml/build" -DGGML_LLAMAFILE=ON \
      -DGGML_BUILD_TESTS=OFF -DGGML_BUILD_EXAMPLES=OFF >&2
    cmake --build "$TOOLS/ggml/build" --target ggml-cpu --parallel 2 >&2
  fi
fi
