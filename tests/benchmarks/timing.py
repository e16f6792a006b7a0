"""Taking times, and writing figures down."""

import os
import time
from dataclasses import dataclass, field


@dataclass
class Arrivals:
    began: float = field(default_factory=time.perf_counter)
    times: list[float] = field(default_factory=list)

    def note(self):
        self.times.append(time.perf_counter())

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


def drop_from_page_cache(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def amount(value, unit):
    return f"{number(value / 1000)} s" if unit == "ms" and value >= 1000 else f"{number(value)} {unit}"


def number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
