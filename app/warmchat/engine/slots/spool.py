"""Holds the slots' state between freeing one context and making the next."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

from warmchat.engine.slots.slot import Piece

IN_MEMORY_BYTES = 2**22


class Spool:
    """A large state goes to a temporary file without a name, so that moving it takes no extra memory."""

    def __init__(self, folder: Path | None) -> None:
        """With no `folder`, everything stays in memory."""
        self._folder, self._file = folder, SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder or ""))  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def hold(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Store the pieces now, and return an iterator that gives them back. Raises OSError."""
        if not self._folder:
            return iter(list(pieces))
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
