"""What the cache knows of a picture: its key, its layout in a prompt, and how both are stored."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Self

from warmchat.cache.segments import checksum
from warmchat.cache.tokens import TokenSequence

PICTURE_FORMAT = 1
CHECKSUM_BYTES = 16
SPAN_CELLS = 64  # a chunk that may be cut is cut this finely, so that Stop and segments treat it like text


@dataclass(frozen=True)
class Chunk:
    """What goes through the encoder at once: a tile of a picture, or all of it."""

    cells: int
    positions: int
    gap: int  # see `PictureSpan`


@dataclass(frozen=True)
class PictureLayout:
    """A picture's chunks, and the tokens that the model wants around them."""

    size: tuple[int, int]  # the width and height at which the projector is given the picture
    pieces: tuple[tuple[int, ...] | Chunk, ...]
    is_causal: bool  # if not, a chunk's cells all attend to each other, and have to be decoded in one batch
    has_mrope: bool  # each cell has four positions

    @property
    def chunks(self) -> list[Chunk]:
        return [piece for piece in self.pieces if isinstance(piece, Chunk)]

    @property
    def cells(self) -> int:
        return sum(chunk.cells for chunk in self.chunks)

    @property
    def is_divisible(self) -> bool:
        """Whether its cells can be decoded and stored in any runs, like text."""
        return self.is_causal and not self.has_mrope

    def tokens(self, key: bytes) -> TokenSequence:
        return TokenSequence.joined(self._runs(key))

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = json.loads(data)
        pieces = (Chunk(**each) if isinstance(each, dict) else tuple(each) for each in stored["pieces"])
        return cls(**stored | {"size": tuple(stored["size"]), "pieces": tuple(pieces)})

    def _runs(self, key: bytes) -> Iterator[TokenSequence]:
        row = 0
        for piece in self.pieces:
            if not isinstance(piece, Chunk):
                yield TokenSequence(piece)
                continue
            if self.is_divisible:
                for done in range(0, piece.cells, SPAN_CELLS):
                    cells = min(SPAN_CELLS, piece.cells - done)
                    yield TokenSequence.of_picture(key, cells, cells, row + done)
            else:
                yield TokenSequence.of_picture(key, piece.cells, piece.positions, row, piece.gap)
            row += piece.cells


def picture_key(digest: str, encoder: str, namespace: bytes) -> bytes:
    """`digest` is of the picture's bytes. `encoder` names all else that shapes the layout and embedding."""
    return hashlib.sha256(json.dumps([PICTURE_FORMAT, digest, encoder, namespace.hex()]).encode()).digest()


def with_checksum(key: bytes, data: bytes) -> bytes:
    return checksum(key, data) + data if data else b""


def verified(key: bytes, stored: bytes) -> bytes:
    """The data that `with_checksum` was given, or empty bytes if it is damaged."""
    data = stored[CHECKSUM_BYTES:]
    return data if stored[:CHECKSUM_BYTES] == checksum(key, data) else b""
