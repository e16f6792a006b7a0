"""Zeroes the unused space in the middle of a database's pages.

When SQLite rearranges rows it can leave copies there, which secure_delete never clears. VACUUM would, but on
a large cache it takes minutes and twice the disk space. This code follows SQLite's documented file format,
and changes no byte that SQLite reads.
"""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Condition
from typing import IO

# A B-tree page's header: page type, cell count, start of cell content and, on interior pages, the last child.
HEADER = struct.Struct(">BxxHHxI")
HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by page type: 2 and 5 are interior, 10 and 13 are leaves


def zero_gaps(file: IO[bytes], page_size: int, roots: Iterable[int]) -> None:
    """Zero the gaps in the B-trees at `roots`. The write lock must be held and the write-ahead log empty."""
    pending, seen = list(roots), {0, 1}
    while pending:
        if (number := pending.pop()) in seen:
            continue
        seen.add(number)
        file.seek(offset := (number - 1) * page_size)
        if len(page := file.read(page_size)) < page_size or page[0] not in HEADER_SIZES:
            continue
        kind, cells, content, last_child = HEADER.unpack_from(page)
        start, end = HEADER_SIZES[kind] + 2 * cells, min(content or page_size, page_size)
        if start < end and page.count(0, start, end) < end - start:
            file.seek(offset + start)
            file.write(bytes(end - start))
        if HEADER_SIZES[kind] == HEADER.size and start <= end:
            places = struct.unpack_from(f">{cells}H", page, HEADER.size)
            pending += [last_child, *(int.from_bytes(page[at : at + 4]) for at in places)]


class SharedLock:
    """A readers-writer lock. Threads share it while they have cache.db open, and zeroing takes it alone."""

    def __init__(self) -> None:
        self._count, self._changed = 0, Condition()

    @contextmanager
    def shared(self) -> Iterator[None]:
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    @contextmanager
    def exclusive(self, seconds: float) -> Iterator[None]:
        """Raises TimeoutError if other threads keep the cache open for that long."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._count, seconds):
                raise TimeoutError
            yield

    def _add(self, count: int) -> None:
        with self._changed:
            self._count += count
            self._changed.notify_all()


OPEN_CACHES = SharedLock()
