"""The fingerprint: everything, apart from the tokens, that decides the bytes of the KV cache."""

import hashlib
import json
from dataclasses import astuple, dataclass, replace
from typing import Literal, Self

from warmchat.cache.layout import Layout

SEGMENT_FORMAT = 1

# The layouts that a model's state can serve: its own, those that it converts to, or any, as it has no cells.
Reuse = Literal["same", "converted", "any"]


@dataclass(frozen=True)
class Fingerprint:
    """Identifies a model and its cache layout. Each fingerprint has a prefix tree of its own.

    Context size, batch size, threads and GPU layers are left out, since they change rounding at most.
    """

    model: str  # a hash of every byte of every shard
    engine: str  # the binding's version, which fixes llama.cpp's
    cache_type_k: str
    cache_type_v: str
    flash_attn: bool  # always True where segments can be converted, since both paths then share one tree
    long_rope: bool  # LongRoPE models encode positions by the size of the context
    rope: str = ""  # the RoPE settings, if they differ from the model's own
    reuse: Reuse = "same"  # follows from the model and the engine, so it is no part of the key

    @property
    def key(self) -> bytes:
        """The root of this fingerprint's prefix tree."""
        return hashlib.sha256(json.dumps([SEGMENT_FORMAT, *astuple(self)[:-1]]).encode()).digest()

    @property
    def layout(self) -> Layout:
        return Layout(self.cache_type_k, self.cache_type_v, self.flash_attn)

    def root(self, namespace: bytes) -> bytes:
        """The root of a namespace's prefix tree. Ordinary chats share the empty namespace."""
        return hashlib.sha256(self.key + namespace).digest() if namespace else self.key

    def for_layout(self, layout: Layout) -> Self:
        """The fingerprint under which this model's state is stored when it runs with that layout."""
        key_type, value_type = ("f16", "f16") if self.reuse == "any" else layout.types
        flash_attn = layout.flash_attn or self.reuse != "same"
        return replace(self, cache_type_k=key_type, cache_type_v=value_type, flash_attn=flash_attn)

    def serves(self, layout: Layout) -> bool:
        """Whether state with this fingerprint can be reused with that layout."""
        return self.for_layout(layout) == self or (
            self.reuse == "converted" and self.layout.converts_to(layout)
        )

    def finer(self) -> list[Self]:
        """The other fingerprints whose segments can be converted to this one's, the finest first."""
        return (
            [self.for_layout(layout) for layout in self.layout.finer()] if self.reuse == "converted" else []
        )
