"""Reads the KV state that llama.cpp exports, and rewrites it for a context with another layout.

An exported state has an 8-byte header, a section for each attention cache, and then any recurrent state. A
section lists its cells, and then holds each layer's keys and each layer's values. It names its own types,
rotations and transposition, so converting it needs only the target's.
"""

import struct
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from warmchat.cache.layout import Layout
from warmchat.engine.llama import tensor_types
from warmchat.engine.llama.tensor_types import Bytes, type_id

Data = bytes | memoryview

HEADER_BYTES = 8
COUNTS = struct.Struct("<II")  # streams, cells
FLAGS = struct.Struct("<4I")  # V is transposed, layers, K's rotation, V's rotation
BY_CELL = struct.Struct("<iQ")  # type, bytes in each cell's row
TRANSPOSED = struct.Struct("<iII")  # type, bytes in a value, values in each cell
CELL_BYTES, MROPE_CELL_BYTES = 12, 24


class UnknownFormatError(Exception):
    """The data is not laid out as this module expects."""


class _Encoding(NamedTuple):
    """How a layer's keys, or its values, are stored."""

    kind: int  # ggml's number for the type
    rotation: int
    transposed: bool


@dataclass(frozen=True)
class StateFormat:
    """The format of the state that one context exports and accepts."""

    layout: Layout
    rotations: tuple[tuple[int, int], ...]  # of K and V, for each attention cache; a sliding window's is last
    cell_bytes: int

    @property
    def window_only(self) -> "StateFormat":
        """The format of a sliding window's checkpoint."""
        return replace(self, rotations=self.rotations[-1:])

    def with_flash(self, flash_attn: bool) -> "StateFormat":
        return replace(self, layout=self.layout.with_flash(flash_attn))

    def head_bytes(self, cells: int) -> int:
        """How much of a segment `has_other_path` needs."""
        return HEADER_BYTES + COUNTS.size + cells * self.cell_bytes + FLAGS.size

    def has_other_path(self, head: Data) -> bool:
        """Whether the segment that begins with these bytes is laid out for the other attention path."""
        at = len(head) - FLAGS.size
        return at > 0 and bool(FLAGS.unpack_from(head, at)[0]) == self.layout.flash_attn

    def convert(self, data: Data) -> Data:
        """Return the state in this format. If it has this format already, `data` itself is returned.

        Whether the conversion is allowed is for the caller to say: see `Layout.converts_to`.
        """
        rewriter = _Rewriter(data)
        try:
            for key_rotation, value_rotation in self.rotations:
                keys = _Encoding(type_id(self.layout.cache_type_k), key_rotation, False)
                values = _Encoding(
                    type_id(self.layout.cache_type_v), value_rotation, not self.layout.flash_attn
                )
                rewriter.section(keys, values, self.cell_bytes)
        except (struct.error, ValueError) as error:
            raise UnknownFormatError from error
        return rewriter.result()


class _Rewriter:
    """Walks through an exported state. It copies only if something has to change."""

    def __init__(self, data: Data) -> None:
        self._data, self._bytes = data, np.frombuffer(data, np.uint8)
        self._at, self._copied = HEADER_BYTES, 0
        self._pieces: list[Data] = []

    def result(self) -> Data:
        return b"".join([*self._pieces, self._bytes[self._copied :].data]) if self._pieces else self._data

    def section(self, keys: _Encoding, values: _Encoding, cell_bytes: int) -> None:
        streams, cells = self._read(COUNTS)
        if not cells:
            return
        self._at += cells * cell_bytes
        start, (transposed, layers, key_rotation, value_rotation) = self._at, self._read(FLAGS)
        if streams != 1 or transposed > 1:
            raise ValueError
        if (flags := FLAGS.pack(values.transposed, layers, keys.rotation, values.rotation)) != bytes(
            self._bytes[start : self._at]
        ):
            self._replace(start, flags)
        for _ in range(layers):
            self._tensor(cells, key_rotation, False, keys)
        for _ in range(layers):
            self._tensor(cells, value_rotation, bool(transposed), values)

    def _tensor(self, cells: int, rotation: int, transposed: bool, target: _Encoding) -> None:
        start = self._at
        if transposed:
            kind, value_bytes, width = self._read(TRANSPOSED)
            row_bytes = value_bytes * width
        else:
            kind, row_bytes = self._read(BY_CELL)
        data = self._bytes[self._at : self._at + cells * row_bytes]
        self._at += cells * row_bytes
        if len(data) != cells * row_bytes or kind not in tensor_types.CACHE_TYPE_IDS:
            raise ValueError
        if (source := _Encoding(kind, rotation, transposed)) != target:
            width = tensor_types.count_in(row_bytes, kind)
            self._replace(
                start, _tensor_header(target, width), _recode(data, cells, width, source, target).data
            )

    def _read(self, fields: struct.Struct) -> tuple[int, ...]:
        self._at += fields.size
        return fields.unpack_from(self._data, self._at - fields.size)

    def _replace(self, start: int, *pieces: Data) -> None:
        """Put these pieces in place of what has been read since `start`."""
        self._pieces += [self._bytes[self._copied : start].data, *pieces]
        self._copied = self._at


def _tensor_header(encoding: _Encoding, width: int) -> bytes:
    if encoding.transposed:
        return TRANSPOSED.pack(encoding.kind, tensor_types.size_of(1, encoding.kind), width)
    return BY_CELL.pack(encoding.kind, tensor_types.size_of(width, encoding.kind))


def _recode(data: Bytes, cells: int, width: int, source: _Encoding, target: _Encoding) -> Bytes:
    if source.transposed:
        data = _transpose(data, width, cells)
    if (source.kind, source.rotation) != (target.kind, target.rotation):
        values = tensor_types.to_floats(data, source.kind)
        if source.rotation != target.rotation:
            values = tensor_types.rotate(tensor_types.rotate(values, source.rotation), target.rotation)
        data = tensor_types.from_floats(values, target.kind)
    return _transpose(data, cells, width) if target.transposed else data


def _transpose(data: Bytes, rows: int, columns: int) -> Bytes:
    matrix = data.view(f"u{len(data) // (rows * columns)}").reshape(rows, columns)
    return np.ascontiguousarray(matrix.T).ravel().view(np.uint8)
