"""A model's memory layout (its shape), which gives the size of its caches and buffers for any settings."""

from dataclasses import dataclass
from typing import Self

from warmchat.models.header import Header
from warmchat.settings.values import CACHE_BLOCK, CACHE_TYPES, USUAL_BATCH, Settings

CELL_PADDING = 256
SMALL_CONTEXT, LARGE_CONTEXT = 4096, 65536  # the sizes at which compute buffers are measured
# Any of these keys means that some layers do not use plain attention over the whole context.
IRREGULAR_KEYS = (
    "attention.sliding_window",
    "attention.kv_lora_rank",
    "attention.shared_kv_layers",
    "ssm.state_size",
    "shortconv.l_cache",
    "wkv.head_size",
)


def cells(context: int) -> int:
    """The number of KV cells that llama.cpp allocates for a context, after padding."""
    return -(-context // CELL_PADDING) * CELL_PADDING


@dataclass(frozen=True)
class Cache:
    """One of llama.cpp's KV caches. A width is the number of values in one cell, summed over the layers."""

    key_width: int
    value_width: int
    unfused_value_width: int  # without flash attention, every layer's V is padded to the widest layer's
    window: int = 0  # the sliding window in tokens; 0 means that there is none
    cells_per_token: float = 1

    def bytes(self, settings: Settings, tokens: int, sequences: int) -> int:
        count = cells(tokens) * self.cells_per_token
        if self.window:
            count = cells(min(cells(tokens), self.window * sequences + settings.batches[1]))
        values = self.unfused_value_width if settings.flash_attn == "off" else self.value_width
        block = (
            self.key_width * CACHE_TYPES[settings.cache_type_k] + values * CACHE_TYPES[settings.cache_type_v]
        )
        return int(count * block) // CACHE_BLOCK


@dataclass(frozen=True)
class Shape:
    """The dimensions of a model's caches and compute buffers, and the features that it supports."""

    caches: tuple[Cache, ...]
    state_bytes: int  # the recurrent state of one sequence
    vocabulary: int
    compute: tuple[int, int]  # compute buffer bytes for USUAL_BATCH, at SMALL_CONTEXT and at LARGE_CONTEXT
    unfused_compute: tuple[int, int]  # the same without flash attention
    has_scratch: bool = True  # the context has one extra sequence, used for copying ranges of cells
    batches_replies: bool = True  # several replies can be decoded in one batch
    has_rope: bool = True
    takes_fp8: bool = True
    repacks: bool = False  # llama.cpp copies weights into a layout that suits this processor
    has_gpu: bool = False
    measured: bool = True  # True if llama.cpp measured the shape; False if it is guessed from the header

    def kv_bytes(self, settings: Settings, tokens: int, replies: int = 1) -> int:
        """The bytes of KV cache and recurrent state. `tokens` is the total over all the replies."""
        sequences = replies + self.has_scratch
        return sum(cache.bytes(settings, tokens, sequences) for cache in self.caches) + (
            self.state_bytes * sequences
        )

    def compute_bytes(self, settings: Settings, tokens: int, batch: int) -> int:
        small, large = self.unfused_compute if settings.flash_attn == "off" else self.compute
        growth = (large - small) * max(0, tokens - SMALL_CONTEXT) / (LARGE_CONTEXT - SMALL_CONTEXT)
        return int((small + growth) * batch / USUAL_BATCH)

    @classmethod
    def guessed(cls, header: Header) -> Self | None:
        """Work out a shape from the header alone.

        Returns None unless the model uses plain attention: the header of any other kind says too little.
        """
        layers, heads = header.get("block_count"), header.get("attention.head_count")
        kv_heads, sizes = header.get("attention.head_count_kv", heads), header.head_sizes
        counts = (layers, heads, kv_heads)
        if not (sizes and all(isinstance(n, int) for n in counts)) or any(map(header.get, IRREGULAR_KEYS)):
            return None
        key, value = (layers * kv_heads * size for size in sizes)
        base = 16 * heads * sizes[0] * 4 * USUAL_BATCH  # a layer's activations, in f32

        def compute(per_token: int) -> tuple[int, int]:
            return (
                base + SMALL_CONTEXT * USUAL_BATCH * per_token,
                base + LARGE_CONTEXT * USUAL_BATCH * per_token,
            )

        return cls((Cache(key, value, value),), 0, 0, compute(2), compute(4 * heads), measured=False)
