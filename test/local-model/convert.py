"""Downloads a SmolLM2 model from Hugging Face, and writes it as the GGUF file that llama.cpp reads.

llama.cpp's own converter needs PyTorch, and this doesn't. The weights become 32-bit floats, which
llama-quantize can then shrink.

Usage: convert.py MODEL OUTPUT
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
UNAVAILABLE = 3


def read_tensors(path):
    """Gives the name and values of each bfloat16 tensor in a safetensors file."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", f"{name} is {entry['dtype']}, not BF16"
        first, last = entry["data_offsets"]
        halves = data[start + first : start + last].view(np.uint16)
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(weights, heads):
    """Hugging Face rotates the two halves of a head, and llama.cpp each pair of neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def convert(folder, output):
    config = json.loads((folder / "config.json").read_text())
    heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(shared_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf8"))
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_tensors(folder / "model.safetensors"):
        if name.endswith("q_proj.weight"):
            weights = interleave(weights, heads)
        elif name.endswith("k_proj.weight"):
            weights = interleave(weights, shared_heads)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    try:
        downloaded = snapshot_download(sys.argv[1], allow_patterns=FILES)
    except Exception as error:
        print(f"{sys.argv[1]} can't be downloaded: {error}", file=sys.stderr)
        sys.exit(UNAVAILABLE)
    convert(Path(downloaded), sys.argv[2])
