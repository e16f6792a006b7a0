"""Holds the slots' state between freeing one context and making the next."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from warmchat.base.paths import free_bytes
from warmchat.engine.slots.slot import Piece, Slot

IN_MEMORY_BYTES = 2**22
PIECE_BYTES = 2**23
SPARE_DISK_BYTES = 2**30


def has_room(folder: Path, size: int) -> bool:
    with suppress(OSError):
        return free_bytes(folder) > size + SPARE_DISK_BYTES
    return False


class Spool:
    """A large state goes to a temporary file without a name, so that moving it takes no extra memory."""

    def __init__(self, folder: Path | None) -> None:
        """With no `folder`, everything stays in memory."""
        self._folder = folder
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder or ""))  # noqa: SIM115

    def close(self) -> None:
        with suppress(OSError):  # a full disk refuses what is still buffered
            self._file.close()

    def hold(self, slot: Slot) -> Iterator[Piece]:
        """Copy the slot's state now, and return its pieces. If the disk fails, they stay in memory."""
        stride = max(1, int(PIECE_BYTES / max(sum(slot.context.cell_sizes), 1)))
        stride = min(stride, slot.context.model.window or stride)  # or a piece would lose part of a window
        if self._folder:
            with suppress(OSError):
                return self._written(slot.export_pieces(stride))
        return iter(list(slot.export_pieces(stride)))

    def _written(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        places = [
            (self._file.tell(), self._file.write(data), is_checkpoint) for data, is_checkpoint in pieces
        ]
        self._file.flush()
        return (Piece(self._read(start, size), is_checkpoint) for start, size, is_checkpoint in places)

    def _read(self, start: int, size: int) -> bytes:
        """Empty if the disk fails. The slot is then left empty, and restored from cache.db."""
        try:
            self._file.seek(start)
            return self._file.read(size)
        except OSError:
            return b""
