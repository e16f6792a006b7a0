"""The thread that writes to cache.db, so that decoding never waits for the disk."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from warmchat.base import crash_log


class WriterThread:
    """Runs writes in the order in which they were submitted. Only the dispatcher's thread submits."""

    def __init__(self, on_written: Callable[[], None]) -> None:
        self._on_written = on_written
        self._writes: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._submitted = self._finished = 0
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, write: Callable[[], None]) -> None:
        """Queue a write and return at once. The caller limits how much data it has queued."""
        self._submitted += 1
        self._writes.put(write)

    def barrier(self) -> Callable[[], bool]:
        """Return a function that says whether everything submitted until now has been written."""
        count = self._submitted
        return lambda: self._finished >= count

    def close(self) -> None:
        self._writes.put(None)
        self._thread.join()

    def _work(self) -> None:
        while write := self._writes.get():
            try:
                write()
            except Exception as error:  # a bug in one write must not stop the others
                crash_log.record_in_engine(error)
            del write  # frees its data
            self._finished += 1
            self._on_written()
