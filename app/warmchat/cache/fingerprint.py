"""The fingerprint: everything, apart from the tokens, that decides the bytes of the KV cache."""

import hashlib
import json
from dataclasses import astuple, dataclass

SEGMENT_FORMAT = 1


@dataclass(frozen=True)
class Fingerprint:
    """Identifies a model and its cache layout. Saved state is reused only under an equal fingerprint.

    Context size, batch size, threads and GPU layers are left out, since they change rounding at most.
    """

    model: str  # a hash of every byte of every shard
    engine: str  # the binding's version, which fixes llama.cpp's
    cache_type_k: str
    cache_type_v: str
    flash_attn: bool  # without it V is stored transposed
    long_rope: bool  # LongRoPE models encode positions by the size of the context
    rope: str = ""  # the RoPE settings, if they differ from the model's own

    @property
    def key(self) -> bytes:
        """The root of this fingerprint's prefix tree."""
        return hashlib.sha256(json.dumps([SEGMENT_FORMAT, *astuple(self)]).encode()).digest()

    def root(self, namespace: bytes) -> bytes:
        """The root of a namespace's prefix tree. Ordinary chats share the empty namespace."""
        return hashlib.sha256(self.key + namespace).digest() if namespace else self.key
