"""Slow preparations for drawing, made on a thread and remembered."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from queue import LifoQueue
from threading import Thread
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class _Bell(QObject):
    made = Signal(object, object)
    ready = Signal()


class Helper(Generic[K, V]):
    """The latest wish comes first, since that is the one in sight."""

    def __init__(self, make: Callable[[K], V | None], remembered: int) -> None:
        self._make, self._remembered = make, remembered
        self._made: OrderedDict[K, V | None] = OrderedDict()
        self._asked: set[K] = set()
        self._queue: LifoQueue[K] = LifoQueue()
        self._bell = _Bell()
        self._bell.made.connect(self._keep, Qt.ConnectionType.QueuedConnection)
        self.ready = self._bell.ready
        Thread(target=self._work, daemon=True).start()

    def get(self, key: K) -> V | None:
        """None until it is ready, and if it cannot be made."""
        if key in self._made:
            self._made.move_to_end(key)
        elif key not in self._asked:
            self._asked.add(key)
            self._queue.put(key)
        return self._made.get(key)

    def is_making(self, key: K) -> bool:
        return key in self._asked

    def _work(self) -> None:
        while True:
            key = self._queue.get()
            self._bell.made.emit(key, (self._make(key),))

    def _keep(self, key: K, made: tuple[V | None]) -> None:
        self._asked.discard(key)
        self._made[key] = made[0]
        if len(self._made) > self._remembered:
            self._made.popitem(last=False)
        self.ready.emit()
