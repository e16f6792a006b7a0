"""Runs work on other threads, and delivers the results on the UI thread."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from warmchat.base.errors import CancelledError
from warmchat.base.progress import Progress, Report
from warmchat.chat.app import FAULTS

T = TypeVar("T")
REPORT_SECONDS = 0.1

# After each call into Qt, the UI thread must get the GIL back. A busy thread holds it for 5 ms by default.
sys.setswitchinterval(0.0005)


class Background(QObject):
    """Runs each job on a thread of its own, and calls its callbacks on the UI thread."""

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
        """Run `work` on a new thread, and then call `done` with its result or `failed` with its error.

        The error is also raised if it is a bug (not a fault or a cancellation), or if `failed` is None.
        """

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
        """Schedule a call on the UI thread. Any thread may use this."""
        with suppress(RuntimeError):  # Qt has already deleted this object
            self._posted.emit(call)

    def wait(self, seconds: float) -> None:
        for thread in self._threads:
            thread.join(seconds)

    def _call(self, call: Callable[[], object]) -> None:
        call()


class LongWork(Background):
    """Runs one job at a time, which reports its progress and can be cancelled."""

    progressed = Signal(object)  # a Progress

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running = self._cancelled = False
        self._reported_at = 0.0

    def start(
        self, work: Callable[[Report], T], done: Callable[[T], object], failed: Callable[[Exception], object]
    ) -> None:
        def ended(then: Callable[[Any], object], outcome: object) -> None:
            self.running = False
            then(outcome)

        self.running, self._cancelled = True, False
        self.run(partial(work, self._report), partial(ended, done), partial(ended, failed))

    def cancel(self) -> None:
        """Make the job raise CancelledError at its next progress report."""
        self._cancelled = True

    def _report(self, progress: Progress) -> None:
        if self._cancelled:
            raise CancelledError
        if time.monotonic() - self._reported_at >= REPORT_SECONDS:
            self._reported_at = time.monotonic()
            self.post(partial(self.progressed.emit, progress))


def _fail(failed: Callable[[Exception], object] | None, error: Exception) -> None:
    if failed:
        failed(error)
    if not (failed and isinstance(error, (*FAULTS, CancelledError))):
        raise error
