"""What a projector makes of a picture: the rows that the model reads in place of tokens."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from warmchat.cache.pictures import PictureLayout

AXES = 4  # the positions that a cell has under M-RoPE


@dataclass(frozen=True)
class Embedding:
    """A row for each of a picture's cells, or for a run of them."""

    rows: NDArray[np.float32]
    # Under M-RoPE: each cell's positions if its chunk starts at 0, and whether each moves with that start.
    # Otherwise it has no axes. The shape is (2, axes, cells).
    grid: NDArray[np.int32]
    is_causal: bool

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        return self.rows.nbytes + self.grid.nbytes

    def run(self, start: int, cells: int) -> "Embedding":
        part = slice(start, start + cells)
        return Embedding(self.rows[part], self.grid[:, :, part], self.is_causal)

    def positions(self, start: int) -> NDArray[np.int32]:
        """A row of positions for each axis, for a run that starts at this position."""
        if not self.grid.size:
            return np.arange(start, start + len(self), dtype=np.int32)[None]
        return np.asarray(self.grid[0] + self.grid[1] * start, np.int32)

    def to_bytes(self) -> bytes:
        return self.grid.tobytes() + self.rows.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes, layout: PictureLayout) -> Self:
        shape = (2, AXES * layout.has_mrope, layout.cells)
        grid = np.frombuffer(data, np.int32, int(np.prod(shape))).reshape(shape)
        rows = np.frombuffer(data, np.float32, offset=grid.nbytes).reshape(layout.cells, -1)
        return cls(rows, grid, layout.is_causal)
