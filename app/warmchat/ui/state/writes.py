"""Runs the window's writes to chats.db without making the UI thread wait for a lock."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from warmchat.chat.app import FAULTS
from warmchat.ui.state.background import Background
from warmchat_storage.database import waiting_at_most
from warmchat_storage.errors import BusyError

T = TypeVar("T")
Failed = Callable[[Exception], object]
NOTICEABLE_MS = 600


class Writes(QObject):
    """Runs a write at once if chats.db is free. Otherwise the write joins a queue that one worker empties.

    Erasing a chat or another program can keep chats.db locked for minutes.
    """

    delayed = Signal()  # writes have been waiting for long enough that the user should be told

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._background = Background(self)
        self._queue: deque[Callable[[], None]] = deque()  # the first write is the one that is running
        self._delay = QTimer(self, interval=NOTICEABLE_MS, singleShot=True)
        self._delay.timeout.connect(self.delayed)

    @property
    def idle(self) -> bool:
        return not self._queue

    def run(
        self, write: Callable[[], T], done: Callable[[T], object] | None = None, failed: Failed | None = None
    ) -> None:
        """Call `write`, then `done` with its result on the UI thread. Writes keep their order.

        `write` may run on the worker, so it must not touch widgets. It is run again from the start if the
        database is locked, so only its last transaction may add anything. Errors go to `failed`, or are
        raised if that is None.
        """
        if self.idle:
            try:
                with waiting_at_most(0):
                    result = write()
            except BusyError:
                self._delay.start()
            except FAULTS as error:
                (failed or reraise)(error)
                return
            else:
                if done:
                    done(result)
                return
        ends = partial(self._end, done), partial(self._end, failed or reraise)
        self._queue.append(partial(self._background.run, write, *ends))
        if len(self._queue) == 1:
            self._queue[0]()

    def _end(self, then: Callable[[Any], object] | None, outcome: object) -> None:
        self._queue.popleft()
        if self._queue:
            self._queue[0]()
        else:
            self._delay.stop()
        if then:
            then(outcome)


def reraise(error: Exception) -> None:
    raise error
