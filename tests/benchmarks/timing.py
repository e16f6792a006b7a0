"""Taking times, and writing figures down."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from tests.benchmarks.time_sharing import now

MB = 1e6
QUIET_SECONDS, BUSY_SECONDS = 0.2, 300


@dataclass
class Arrivals:
    began: float = field(default_factory=now)
    times: list[float] = field(default_factory=list)
    guessed: int = 0  # accepted draft tokens

    def note(self):
        self.times.append(now())

    def extend(self, later):
        """Add a later reply's tokens after its first, as if they had followed at once."""
        gap = later.times[0] - self.times[-1]
        self.times += [at - gap for at in later.times[1:]]
        self.guessed += later.guessed

    @property
    def last_ms(self):
        return (self.times[-1] - self.began) * 1000

    @property
    def first_ms(self):
        return (self.times[0] - self.began) * 1000

    @property
    def speed(self):
        """Tokens a second, after the first."""
        return (len(self.times) - 1) / (self.times[-1] - self.times[0])


def joint_speed(replies):
    """Tokens a second of all together, from when the last began until the first ended."""
    start, end = max(reply.times[0] for reply in replies), min(reply.times[-1] for reply in replies)
    return sum(Arrivals(times=[at for at in reply.times if start < at < end]).speed for reply in replies)


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def wait_until_quiet():
    """Returns once no child process uses the processor, so that one contender cannot slow the next."""
    deadline = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < deadline:
        with suppress(psutil.NoSuchProcess):
            before = processor_time(children := psutil.Process().children(recursive=True))
            time.sleep(QUIET_SECONDS)
            if processor_time(children) - before < QUIET_SECONDS / 10:
                return
    raise RuntimeError(f"An idle contender has been using the processor for {BUSY_SECONDS} seconds.")


def processor_time(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def drop_from_page_cache(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def amount(value, unit):
    return f"{number(value / 1000)} s" if unit == "ms" and value >= 1000 else f"{number(value)} {unit}"


def number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
