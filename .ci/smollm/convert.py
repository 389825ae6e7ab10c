"""Downloads SmolLM2-135M-Instruct and saves it for llama.cpp, with 8-bit weights.

Usage: convert.py OUTPUT.gguf

conda-forge's llama.cpp comes without the project's own converter, which needs PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy
import safetensors
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0

Json = dict[str, Any]


def download(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def write_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    for add, key in [
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_eos_token_id, "eos_token_id"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ]:
        add(config[key])


def write_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json) -> None:
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])


def interleave_halves(matrix: numpy.ndarray, head_size: int) -> numpy.ndarray:
    """Transformers rotates row i of a head with row i + size/2; llama.cpp, with its neighbour."""
    order = numpy.arange(len(matrix)).reshape(-1, 2, head_size // 2).swapaxes(1, 2)
    return matrix[order.ravel()]


def write_weights(writer: gguf.GGUFWriter, config: Json, tensors: list[tuple[str, Json]]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(tensors):
        stored = numpy.frombuffer(tensor["data"], numpy.uint8)
        values = gguf.dequantize(stored, gguf.GGMLQuantizationType[tensor["dtype"]])
        values = values.reshape(tensor["shape"])
        name = names[name.removesuffix(".weight")]
        if name.endswith(("attn_q", "attn_k")):
            values = interleave_halves(values, head_size)
        if values.ndim == 1:
            writer.add_tensor(f"{name}.weight", values)
        else:
            writer.add_tensor(
                f"{name}.weight", gguf.quantize(values, EIGHT_BIT), raw_dtype=EIGHT_BIT
            )


def main(output: str) -> None:
    config = json.loads(download("config.json"))
    writer = gguf.GGUFWriter(output, "llama")
    write_shape(writer, config)
    write_tokenizer(writer, json.loads(download("tokenizer.json")))
    write_weights(writer, config, safetensors.deserialize(download("model.safetensors")))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
