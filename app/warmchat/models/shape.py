"""What a model's memory is made of, from which its size follows for any settings."""

from dataclasses import dataclass
from typing import Self

from warmchat.models.header import Header
from warmchat.settings import CACHE_BLOCK, CACHE_TYPES, USUAL_BATCH, Settings

CELL_PADDING = 256
SMALL_CONTEXT, LARGE_CONTEXT = 4096, 65536  # where the compute buffers are measured
# These mark models whose layers do not all keep full attention over the whole context.
IRREGULAR_KEYS = (
    "attention.sliding_window",
    "attention.kv_lora_rank",
    "attention.shared_kv_layers",
    "ssm.state_size",
    "shortconv.l_cache",
    "wkv.head_size",
)


def cells(context: int) -> int:
    return -(-context // CELL_PADDING) * CELL_PADDING


@dataclass(frozen=True)
class Cache:
    """One of llama.cpp's KV caches. Widths count the values in a cell, over all of its layers."""

    key_width: int
    value_width: int
    unfused_value_width: int  # without flash attention, every layer's is as wide as the widest
    window: int = 0  # tokens that a sequence keeps; 0 is all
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
    caches: tuple[Cache, ...]
    state_bytes: int  # the recurrent state of one sequence
    vocabulary: int
    compute: tuple[int, int]  # bytes for the usual batch, at the small and at the large context
    unfused_compute: tuple[int, int]
    has_scratch: bool = True  # a sequence more than there are replies, by way of which ranges are copied
    batches_replies: bool = True
    has_rope: bool = True
    takes_fp8: bool = True
    repacks: bool = False  # llama.cpp copies weights into a layout that suits this processor
    has_gpu: bool = False
    measured: bool = True  # by llama.cpp, not worked out from the header

    def kv_bytes(self, settings: Settings, tokens: int, replies: int = 1) -> int:
        """`tokens` is the sum over the replies."""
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
        """None unless the model is plain attention, the only kind whose header tells enough."""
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
