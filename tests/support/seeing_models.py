"""Tiny models with projectors of random weights. They see nothing, but run libmtmd's real code."""

from contextlib import closing

import gguf
import numpy as np

from tests.support.tiny_models import WIDTH, make_model
from warmchat.models.convert import add_encoder_shape

# For each: the model's kind, the projector's, and the side of a patch.
SEEING = {
    "mrope": ("mrope", "qwen2vl_merger", 14),  # a cell for each 28 pixels square
    "window": ("window", "gemma3", 8),  # always 144 cells, which attend to each other and exceed the window
    "hybrid": ("hybrid", "qwen3vl_merger", 16),  # M-RoPE too
    "tiles": ("plain", "idefics3", 8),  # 144 cells for each tile
}
TILE_MARKERS = ["<fake_token_around_image>", "<global-img>"]
TILE_MARKERS += [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
INNER, LAYERS, PATCHES = 32, 2, 24


def make_seeing_model(folder, kind):
    make_projector(folder / f"mmproj-seeing-{kind}-f32.gguf", kind)
    group = 1 if kind == "mrope" else 2  # Qwen2-VL's heads together are as wide as the model
    return make_model(folder / f"seeing-{kind}.gguf", SEEING[kind][0], group=group, markers=TILE_MARKERS)


def make_projector(path, kind="mrope", *, seed=0, width=WIDTH):
    _, projector, patch = SEEING[kind]
    shape = {"image_size": PATCHES * patch, "patch_size": patch, "layer_norm_eps": 1e-6}
    shape |= {"hidden_size": INNER, "intermediate_size": 2 * INNER}
    shape |= {"num_hidden_layers": LAYERS, "num_attention_heads": 2}
    random = np.random.default_rng(seed)
    with closing(gguf.GGUFWriter(path, "clip")) as writer:
        add_encoder_shape(writer, projector, shape, width)
        writer.add_vision_projector_scale_factor(2)
        writer.add_vision_spatial_merge_size(2)
        writer.add_vision_preproc_image_size(4 * shape["image_size"])
        for name, sizes in _tensors(kind, patch, width).items():
            values = random.standard_normal(sizes) / np.prod(sizes[1:]) ** 0.5
            values = np.full(sizes, name.endswith("weight")) if len(sizes) == 1 else values
            writer.add_tensor(name, values.astype(np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    return path


def _tensors(kind, patch, width):
    layer = {"ln1": (INNER,), "ln2": (INNER,), "ffn_up": (2 * INNER, INNER), "ffn_down": (INNER, 2 * INNER)}
    attention = {"qkv": 3 * INNER} if kind == "hybrid" else dict.fromkeys("qkv", INNER)
    layer |= {f"attn_{name}": (rows, INNER) for name, rows in (attention | {"out": INNER}).items()}
    biased = {f"v.blk.{number}.{name}": sizes for number in range(LAYERS) for name, sizes in layer.items()}
    biased["v.post_ln"] = (INNER,)
    tensors = {"v.patch_embd.weight": (INNER, 3, patch, patch)}
    if kind != "mrope":
        tensors |= {"v.patch_embd.bias": (INNER,), "v.position_embd.weight": (PATCHES**2, INNER)}
    if kind == "window":
        tensors |= {"mm.soft_emb_norm.weight": (INNER,), "mm.input_projection.weight": (INNER, width)}
    elif kind == "tiles":
        tensors["mm.model.fc.weight"] = (width, 4 * INNER)
    else:
        tensors["v.patch_embd.weight.1"] = tensors["v.patch_embd.weight"]
        biased |= {"mm.0": (4 * INNER, 4 * INNER), "mm.2": (width, 4 * INNER)}
    for name, sizes in biased.items():
        tensors |= {f"{name}.weight": sizes, f"{name}.bias": sizes[:1]}
    return tensors
