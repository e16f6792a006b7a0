"""What a model's KV cache takes, and which cache types it can use, from its header alone."""

from warmchat.models.header import Header
from warmchat.settings import CACHE_BLOCK, CACHE_TYPES, Settings, is_quantised

CELL_PADDING = 256
# These mark models whose layers do not all keep full attention over the whole context.
IRREGULAR_KEYS = (
    "attention.sliding_window",
    "attention.kv_lora_rank",
    "attention.shared_kv_layers",
    "ssm.state_size",
    "shortconv.l_cache",
    "wkv.head_size",
)


def kv_bytes(header: Header, settings: Settings, context: int) -> int | None:
    """None unless the model is plain attention, the only kind that this formula holds for."""
    layers = header.get("block_count")
    heads = header.get("attention.head_count_kv", header.get("attention.head_count"))
    sizes = head_sizes(header)
    if not (layers and isinstance(heads, int) and sizes) or any(map(header.get, IRREGULAR_KEYS)):
        return None
    per_head = sizes[0] * CACHE_TYPES[settings.cache_type_k] + sizes[1] * CACHE_TYPES[settings.cache_type_v]
    return int(cells(context) * layers * heads * per_head // CACHE_BLOCK)


def cells(context: int) -> int:
    return -(-context // CELL_PADDING) * CELL_PADDING


def head_sizes(header: Header) -> tuple[int, int] | None:
    heads = header.get("attention.head_count")
    usual = header.get("embedding_length", 0) // heads if heads and isinstance(heads, int) else 0
    key, value = header.get("attention.key_length", usual), header.get("attention.value_length", usual)
    return (key, value) if key and isinstance(key, int) and isinstance(value, int) else None


def cache_type_problem(header: Header, settings: Settings) -> str | None:
    """llama.cpp aborts on some of these rather than refusing them."""
    types = (settings.cache_type_k, settings.cache_type_v)
    for size, cache_type in zip(head_sizes(header) or (), types, strict=False):
        if is_quantised(cache_type) and size % CACHE_BLOCK:
            return f"A {cache_type} cache needs a head size divisible by 32, and this model's is {size}."
    return None
