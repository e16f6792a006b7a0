"""Runs long jobs of several contenders in turns of two seconds, so that all meet the same drift in speed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil

TURN_SECONDS = 2
_own = threading.local()


def now():
    """Seconds on this thread's clock. A contender's clock stands still while it waits for its turn."""
    return _own.contender.now() if hasattr(_own, "contender") else time.perf_counter()


class _Contender:
    def __init__(self, pid, job):
        self._process, self._job, self.future = psutil.Process(pid), job, None
        self._clock = (0.0, None)  # the seconds of its earlier turns, and when the present one began

    def now(self):
        earlier, began = self._clock
        return earlier + (time.perf_counter() - began if began else 0)

    def take_turn(self, threads):
        self._clock = (self.now(), time.perf_counter())
        self._process.resume()
        self.future = self.future or threads.submit(self._run)
        if not wait([self.future], TURN_SECONDS).done:
            self._process.suspend()
            self._clock = (self.now(), None)

    def resume(self):
        self._process.resume()

    def _run(self):
        _own.contender = self
        return self._job()


def in_turns(jobs):
    """Each job is the id of the process that does the work, and a function. Returns their results."""
    contenders = [_Contender(*job) for job in jobs]
    with ThreadPoolExecutor(len(contenders)) as threads:
        try:
            while left := [each for each in contenders if not (each.future and each.future.done())]:
                for contender in left:
                    contender.take_turn(threads)
        finally:
            for contender in contenders:
                contender.resume()
    return [contender.future.result() for contender in contenders]
