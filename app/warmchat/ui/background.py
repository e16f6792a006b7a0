"""Work on another thread, with its results delivered on the window's."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from warmchat.chat.app import FAULTS
from warmchat.errors import CancelledError

T = TypeVar("T")

# After each call into Qt the window waits for a busy thread to let go, by default for 5 ms.
sys.setswitchinterval(0.0005)


class Background(QObject):
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._threads: list[Thread] = []

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """`failed` gets faults and cancellations. A bug reaches it too, and is then raised."""

        def job() -> None:
            try:
                result = work()
            except Exception as error:
                self.post(partial(_fail, failed, error))
            else:
                self.post(partial(done, result))

        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(Thread(target=job, daemon=True))
        self._threads[-1].start()

    def post(self, call: Callable[[], object]) -> None:
        """From any thread."""
        with suppress(RuntimeError):  # the window has gone
            self._posted.emit(call)

    def wait(self, seconds: float) -> None:
        for thread in self._threads:
            thread.join(seconds)

    def _call(self, call: Callable[[], object]) -> None:
        call()


def _fail(failed: Callable[[Exception], object] | None, error: Exception) -> None:
    if failed:
        failed(error)
    if not (failed and isinstance(error, (*FAULTS, CancelledError))):
        raise error
