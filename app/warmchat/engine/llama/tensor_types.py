"""Converts keys and values between cache types, with the functions that llama.cpp itself uses."""

import ctypes
from functools import cache

import llama_cpp as ll
import numpy as np
from numpy.typing import NDArray

from warmchat.engine.llama import native
from warmchat.settings.values import CACHE_TYPES

UNBOUND_TYPES = {"bf16": 30, "f8_e4m3": 43}

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
_Convert = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


class _Traits(ctypes.Structure):
    """ggml's `ggml_type_traits`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("block_values", ctypes.c_int64),
        ("interleave", ctypes.c_int64),
        ("block_bytes", ctypes.c_size_t),
        ("is_quantised", ctypes.c_bool),
        ("to_float", _Convert),
        ("from_float", _Convert),
    )


def type_id(name: str) -> int:
    return UNBOUND_TYPES.get(name) or int(getattr(ll, f"GGML_TYPE_{name.upper()}"))


CACHE_TYPE_IDS = frozenset(map(type_id, CACHE_TYPES))


def count_in(size: int, kind: int) -> int:
    """How many values this many bytes hold."""
    return int(size // _traits(kind).block_bytes * _traits(kind).block_values)


def size_of(count: int, kind: int) -> int:
    """How many bytes this many values take."""
    return int(count // _traits(kind).block_values * _traits(kind).block_bytes)


def to_floats(data: Bytes, kind: int) -> Floats:
    if kind == ll.GGML_TYPE_F32:
        return data.view(np.float32)
    values = np.empty(count_in(len(data), kind), np.float32)
    _traits(kind).to_float(data.ctypes.data, values.ctypes.data, len(values))
    return values


def from_floats(values: Floats, kind: int) -> Bytes:
    if kind == ll.GGML_TYPE_F32:
        return values.view(np.uint8)
    data = np.empty(size_of(len(values), kind), np.uint8)
    _traits(kind).from_float(values.ctypes.data, data.ctypes.data, len(values))
    return data


def rotate(values: Floats, size: int) -> Floats:
    """Multiply each run of `size` values by the Walsh-Hadamard matrix. Doing so twice undoes it.

    llama.cpp rotates keys and values like this before it quantises them. A size of 0 means no rotation.
    """
    return (values.reshape(-1, size) @ _hadamard(size)).ravel() if size else values


@cache
def _hadamard(size: int) -> Floats:
    indexes = np.arange(size)
    odd = np.bitwise_count(indexes[:, None] & indexes) % 2
    return np.array(np.where(odd, -1, 1) / np.sqrt(size), np.float32)


@cache
def _traits(kind: int) -> _Traits:
    traits: _Traits = native.ggml("ggml_get_type_traits", ctypes.POINTER(_Traits))(kind).contents
    return traits
