"""Sequences of token ids, which may hold pictures, and the form in which ids are stored."""

import hashlib
import struct
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

Tokens = Sequence[int]  # ids of text alone


@dataclass(frozen=True)
class PictureSpan:
    """Where a run of a picture's cells lies in a `TokenSequence`. A picture may have many such runs."""

    start: int  # the index of its first cell
    cells: int  # how many cells of the KV cache it takes
    positions: int  # how far it advances the position; under M-RoPE that is less than its cells
    digest: bytes  # covers the picture's bytes, the projector file and the preprocessing
    row: int = 0  # the row of the picture's embedding that its first cell is made from
    gap: int = 0  # how many of its last positions no cell has; under M-RoPE all cells have the first

    @property
    def end(self) -> int:
        return self.start + self.cells


class TokenSequence:
    """What a prompt or a slot consists of: one id for each cell of the KV cache. It never changes.

    A picture's cells have negative ids made from its digest. So segment keys, prefix matching and cache.db
    treat a picture as they treat text. A sequence holds each span whole or not at all.
    """

    __slots__ = ("_ids", "pictures")

    def __init__(self, ids: Iterable[int] = (), pictures: Iterable[PictureSpan] = ()) -> None:
        self._ids, self.pictures = array("i", ids), tuple(pictures)

    @classmethod
    def of_picture(
        cls, digest: bytes, cells: int, positions: int, row: int = 0, gap: int = 0
    ) -> "TokenSequence":
        numbers = unpack(hashlib.shake_128(digest + pack([row])).digest(4 * cells))
        span = PictureSpan(0, cells, positions, digest, row, gap)
        return cls((-1 - number % 2**31 for number in numbers), [span])

    @classmethod
    def joined(cls, sequences: Iterable["TokenSequence"]) -> "TokenSequence":
        ids, pictures = array("i"), list[PictureSpan]()
        for sequence in sequences:
            pictures += (replace(span, start=span.start + len(ids)) for span in sequence.pictures)
            ids += sequence._ids
        return cls(ids, pictures)

    @property
    def ids(self) -> Sequence[int]:
        return memoryview(self._ids).toreadonly()

    def __len__(self) -> int:
        return len(self._ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TokenSequence) and (self._ids, self.pictures) == (other._ids, other.pictures)

    def __add__(self, other: "TokenSequence") -> "TokenSequence":
        moved = (replace(span, start=span.start + len(self)) for span in other.pictures)
        return TokenSequence(self._ids + other._ids, (*self.pictures, *moved))

    def __getitem__(self, part: slice) -> "TokenSequence":
        """Raises ValueError if the slice would cut a picture."""
        start, end, _ = part.indices(len(self))
        self._check_boundary(start)
        self._check_boundary(end)
        inside = (picture for picture in self.pictures if start <= picture.start < end)
        return TokenSequence(self._ids[start:end], (replace(p, start=p.start - start) for p in inside))

    def boundary_before(self, index: int) -> int:
        """The index itself, or the start of the picture that it lies inside."""
        return next(
            (picture.start for picture in self.pictures if picture.start < index < picture.end), index
        )

    def whole_run(self, start: int, stop: int) -> int:
        """Where a run from `start` can end: before a span that `stop` cuts, or else just after it."""
        cut = next((span for span in self.pictures if span.start < stop < span.end), None)
        return stop if not cut else cut.start if cut.start > start else cut.end

    def common_length(self, other: "TokenSequence") -> int:
        """The length of the prefix that the two share. It never ends inside a picture."""
        differing = set(self.pictures).symmetric_difference(other.pictures)  # their ids could agree by chance
        return min([common_length(self._ids, other._ids), *(picture.start for picture in differing)])

    def position_at(self, index: int) -> int:
        """The position that llama.cpp gives the cell at this index."""
        self._check_boundary(index)
        return index - sum(each.cells - each.positions for each in self.pictures if each.end <= index)

    def positions_end(self, length: int) -> int:
        """One more than the highest position among the first `length` cells."""
        return self.position_at(length) - sum(span.gap for span in self.pictures if span.end == length)

    def text_only(self) -> list[int]:
        """The ids without the pictures', for samplers, speculative decoding and detokenizing."""
        return [token for token in self._ids if token >= 0] if self.pictures else self._ids.tolist()

    def _check_boundary(self, index: int) -> None:
        if self.pictures and self.boundary_before(index) != index:
            raise ValueError(f"Index {index} lies inside a picture.")


def pack(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}i", *ids)


def count(packed: bytes) -> int:
    return len(packed) // 4


def unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count(packed)}i", packed)


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return position
    return min(len(first), len(second))
