"""Writing to cache.db on a thread of its own, off the path of the reply."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Condition, Thread

QUEUE_BYTES = 2**25


class Writer:
    """Runs tasks in order. The data that waits is bounded, so a slow disk cannot fill the memory."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], None], int]] = SimpleQueue()
        self._changed = Condition()
        self._count = self._bytes = 0
        self._crash: Exception | None = None
        Thread(target=self._work, daemon=True).start()

    @property
    def has_room(self) -> bool:
        return self._bytes < QUEUE_BYTES

    def submit(self, task: Callable[[], None], size: int = 0) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_room or not size)
            self._count, self._bytes = self._count + 1, self._bytes + size
        self._tasks.put((task, size))

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._count == 0)
        if self._crash:
            raise self._crash

    def _work(self) -> None:
        while True:
            task, size = self._tasks.get()
            try:
                task()
            except Exception as error:  # a bug: it surfaces in `flush`
                self._crash = error
            del task
            with self._changed:
                self._count, self._bytes = self._count - 1, self._bytes - size
                self._changed.notify_all()
