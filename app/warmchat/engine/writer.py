"""Writing to cache.db on a thread of its own, off the path of the reply."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Condition, Thread

QUEUE_BYTES = 2**24


class Writer:
    """Runs tasks in order. The data that waits is bounded, so a slow disk cannot fill the memory."""

    def __init__(self, on_written: Callable[[], None]) -> None:
        self._on_written = on_written
        self._tasks: SimpleQueue[tuple[Callable[[], None], int] | None] = SimpleQueue()
        self._changed = Condition()
        self._submitted = self._finished = self._bytes = 0
        self._crash: Exception | None = None
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def has_room(self) -> bool:
        return self._bytes < QUEUE_BYTES

    def submit(self, task: Callable[[], None], size: int = 0) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_room or not size)
            self._submitted, self._bytes = self._submitted + 1, self._bytes + size
        self._tasks.put((task, size))

    def barrier(self) -> Callable[[], bool]:
        """Says whether all that has been submitted by now is written."""
        count = self._submitted

        def passed() -> bool:
            if self._crash:
                raise self._crash
            return self._finished >= count

        return passed

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join()

    def _work(self) -> None:
        while item := self._tasks.get():
            size = item[1]
            try:
                item[0]()
            except Exception as error:  # a bug: it surfaces at the next barrier
                self._crash = error
            del item
            with self._changed:
                self._finished, self._bytes = self._finished + 1, self._bytes - size
                self._changed.notify_all()
            self._on_written()
