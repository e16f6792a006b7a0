"""Converts SmolLM2 and SmolVLM from safetensors to GGUF, a few rows at a time to save memory."""

import json
from contextlib import closing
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
OF_PROJECTOR = ("model.vision_model.", "model.connector.")
ENCODER_KEYS = {
    "image_size": "image_size", "patch_size": "patch_size", "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size", "block_count": "num_hidden_layers",
    "attention.head_count": "num_attention_heads",
}  # fmt: skip


@dataclass(frozen=True)
class _Tensor:
    """A tensor's name and shape, and where it lies in a safetensors file."""

    name: str
    shape: tuple[int, ...]
    file: Path
    offset: int


def convert(source: Path, target: Path, title: str, report: Report, kind: Kind = Kind.Q8_0) -> None:
    """Write the model itself. `convert_projector` writes the part that sees."""
    config = _read_json(source / "config.json")
    config = config.get("text_config", config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        writer.add_name(title)
        _add_shape(writer, config)
        add_tokenizer(writer, source)
        tensors = [each for each in _list_tensors(source) if not each.name.startswith(OF_PROJECTOR)]
        _write(writer, tensors, names, kind, config["hidden_size"] // config["num_attention_heads"], report)


def convert_projector(source: Path, target: Path, title: str, report: Report) -> None:
    config = _read_json(source / "config.json")
    vision = config["vision_config"]
    with closing(gguf.GGUFWriter(target, "clip")) as writer:
        writer.add_type("mmproj")
        writer.add_name(title)
        add_encoder_shape(writer, "idefics3", vision, config["text_config"]["hidden_size"])
        writer.add_vision_projector_scale_factor(config["scale_factor"])
        writer.add_vision_preproc_image_size(vision["size"]["longest_edge"])
        tensors = [each for each in _list_tensors(source) if each.name.startswith(OF_PROJECTOR)]
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
        _write(writer, tensors, names, Kind.F16, 0, report)


def add_encoder_shape(writer: gguf.GGUFWriter, kind: str, vision: dict[str, Any], text_width: int) -> None:
    """Describe a SigLIP encoder. `vision` has the keys of a Transformers configuration."""
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(kind)
    writer.add_vision_projection_dim(text_width)
    for key, name in ENCODER_KEYS.items():
        writer.add_uint32(f"clip.vision.{key}", vision[name])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    for add in (writer.add_vision_image_mean, writer.add_vision_image_std):
        add([0.5] * 3)
    writer.add_vision_use_gelu(True)


def _write(
    writer: gguf.GGUFWriter,
    tensors: list[_Tensor],
    names: gguf.TensorNameMap,
    kind: Kind,
    rope_head: int,
    report: Report,
) -> None:
    """`rope_head` is the size of an attention head, or 0 if the heads have no RoPE."""
    writer.add_file_type(FILE_TYPES[kind])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    kinds = [
        kind if len(each.shape) == 2 and ".embeddings." not in each.name else Kind.F32 for each in tensors
    ]
    for tensor, own in zip(tensors, kinds, strict=True):
        name = names.get_name(tensor.name.replace("text_model.", ""), try_suffixes=(".weight", ".bias"))
        assert name, tensor.name
        in_bytes = gguf.quant_shape_to_byte_shape(tensor.shape, own)
        writer.add_tensor_info(name, in_bytes, np.dtype(np.uint8), prod(in_bytes), own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (tensor, own) in enumerate(zip(tensors, kinds, strict=True)):
        report(Progress(Stage.CONVERTING, done, len(tensors)))
        writer.write_tensor_data(_converted(tensor, rope_head, own))


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> int:
    """Write the tokenizer and chat template in `source` to the GGUF file. Returns the vocabulary size."""
    tokenizer = _read_json(source / "tokenizer.json")
    settings = _read_json(source / "tokenizer_config.json")
    special = {added["content"]: added["id"] for added in tokenizer["added_tokens"] if added["special"]}
    ids: dict[str, int] = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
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


def _list_tensors(source: Path) -> list[_Tensor]:
    with (weights := source / "model.safetensors").open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(length))
    index.pop("__metadata__", None)
    assert all(entry["dtype"] == "BF16" for entry in index.values())
    return [
        _Tensor(name, tuple(e["shape"]), weights, 8 + length + e["data_offsets"][0])
        for name, e in index.items()
    ]


def _converted(tensor: _Tensor, rope_head: int, kind: Kind) -> NDArray[np.uint8]:
    made = np.empty(
        gguf.quant_shape_to_byte_shape((prod(tensor.shape[:-1]), tensor.shape[-1]), kind), np.uint8
    )
    for first in range(0, len(made), ROWS):
        rows = made[first : first + ROWS]
        rows[:] = gguf.quantize(_load(tensor, rope_head, first, len(rows)), kind).view(np.uint8)
    return made


def _load(tensor: _Tensor, rope_head: int, first: int, count: int) -> NDArray[np.float32]:
    # A bfloat16 is the upper half of a float32.
    width = tensor.shape[-1]
    bits = np.fromfile(tensor.file, "<u2", count * width, offset=tensor.offset + 2 * first * width).astype(
        np.uint32
    )
    bits <<= 16
    values = bits.view(np.float32).reshape(count, width)
    if not (rope_head and tensor.name.endswith(("q_proj.weight", "k_proj.weight"))):
        return values
    # Reorder the rows for RoPE. Transformers pairs row i of a head with row i + head_size / 2, while
    # llama.cpp pairs neighbouring rows.
    rows = np.arange(len(values)).reshape(-1, 2, rope_head // 2).transpose(0, 2, 1)
    return values[rows.ravel()]


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))
