"""Converts SmolLM2 from safetensors to GGUF, a few rows at a time to save memory."""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from warmchat.base.progress import Progress, Report, Stage

Kind = gguf.GGMLQuantizationType
ROWS = 1024  # rows converted at once; must cover a whole number of attention heads
FILE_TYPES = {Kind.Q8_0: gguf.LlamaFileType.MOSTLY_Q8_0, Kind.F16: gguf.LlamaFileType.MOSTLY_F16}


@dataclass(frozen=True)
class _Tensor:
    """A tensor's name, shape and byte offset in the safetensors file."""

    name: str
    shape: tuple[int, ...]
    offset: int


def convert(source: Path, target: Path, title: str, report: Report, kind: Kind = Kind.Q8_0) -> None:
    config = _read_json(source / "config.json")
    weights = source / "model.safetensors"
    tensors = _list_tensors(weights)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    kinds = {tensor: kind if len(tensor.shape) == 2 else Kind.F32 for tensor in tensors}
    writer = gguf.GGUFWriter(target, "llama")
    try:
        writer.add_name(title)
        writer.add_file_type(FILE_TYPES[kind])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _add_shape(writer, config)
        add_tokenizer(writer, source)
        for tensor in tensors:
            name = names.get_name(tensor.name, try_suffixes=(".weight",))
            assert name, tensor.name
            in_bytes = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[tensor])
            writer.add_tensor_info(name, in_bytes, np.dtype(np.uint8), prod(in_bytes), kinds[tensor])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors):
            report(Progress(Stage.CONVERTING, done, len(tensors)))
            writer.write_tensor_data(_converted(weights, tensor, config, kinds[tensor]))
    finally:
        writer.close()


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> int:
    """Write the tokenizer and chat template in `source` to the GGUF file. Returns the vocabulary size."""
    tokenizer = _read_json(source / "tokenizer.json")
    settings = _read_json(source / "tokenizer_config.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])
    return len(tokens)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _list_tensors(weights: Path) -> list[_Tensor]:
    with weights.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(length))
    index.pop("__metadata__", None)
    assert all(entry["dtype"] == "BF16" for entry in index.values())
    return [_Tensor(name, tuple(e["shape"]), 8 + length + e["data_offsets"][0]) for name, e in index.items()]


def _converted(weights: Path, tensor: _Tensor, config: dict[str, Any], kind: Kind) -> NDArray[np.uint8]:
    made = np.empty(
        gguf.quant_shape_to_byte_shape((prod(tensor.shape[:-1]), tensor.shape[-1]), kind), np.uint8
    )
    for first in range(0, len(made), ROWS):
        rows = made[first : first + ROWS]
        rows[:] = gguf.quantize(_load(weights, tensor, config, first, len(rows)), kind).view(np.uint8)
    return made


def _load(
    weights: Path, tensor: _Tensor, config: dict[str, Any], first: int, count: int
) -> NDArray[np.float32]:
    # A bfloat16 is the upper half of a float32.
    width = tensor.shape[-1]
    bits = np.fromfile(weights, "<u2", count * width, offset=tensor.offset + 2 * first * width).astype(
        np.uint32
    )
    bits <<= 16
    values = bits.view(np.float32).reshape(count, width)
    if not tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
        return values
    # Reorder the rows for RoPE. Transformers pairs row i of a head with row i + head_size / 2, while
    # llama.cpp pairs neighbouring rows.
    head_size = config["hidden_size"] // config["num_attention_heads"]
    rows = np.arange(len(values)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return values[rows.ravel()]


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
