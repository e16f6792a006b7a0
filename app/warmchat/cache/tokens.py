"""Runs of token ids, and the form in which they are stored."""

import struct
from collections.abc import Sequence

Tokens = Sequence[int]


def pack(tokens: Tokens) -> bytes:
    return struct.pack(f"<{len(tokens)}i", *tokens)


def count(packed: bytes) -> int:
    return len(packed) // 4


def unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count(packed)}i", packed)


def common_length(first: Tokens, second: Tokens) -> int:
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return position
    return min(len(first), len(second))
