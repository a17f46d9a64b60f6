"""Downloads a SmolLM2 model into a folder, and writes it there as f16.gguf for llama.cpp."""

import json
import sys
from pathlib import Path

import numpy as np

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def read_tensors(path):
    """A safetensors file is the length of a JSON header, that header, and the numbers."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, but only BF16 is read")
        first, last = entry["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        bits = data[start + first : start + last].view("<u2").astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(entry["shape"])


def pair_rotary_rows(matrix, head_size):
    """llama.cpp rotates neighbouring rows of a head together; the source pairs its two halves."""
    within = np.arange(head_size) // 2 + np.arange(head_size) % 2 * (head_size // 2)
    return matrix[np.add.outer(np.arange(0, len(matrix), head_size), within).ravel()]


def convert(model, folder):
    import gguf
    from huggingface_hub import hf_hub_download

    *documents, tensors = [Path(hf_hub_download(model, name, local_dir=folder)) for name in FILES]
    config, tokenizer, chat = [json.loads(path.read_bytes()) for path in documents]
    writer = gguf.GGUFWriter(folder / "f16.gguf", "llama")
    for add, key in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_eos_token_id, "eos_token_id"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])

    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_chat_template(chat["chat_template"])

    renaming = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, values in read_tensors(tensors):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            values = pair_rotary_rows(values, head_size)
        stored = values.astype(np.float16) if values.ndim == 2 else values
        writer.add_tensor(renaming.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
