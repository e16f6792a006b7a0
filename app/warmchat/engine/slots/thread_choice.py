"""Finds the fastest number of threads for one kind of work, by timing the work itself."""

from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Self

from warmchat.engine.llama import cores
from warmchat.engine.slots.measurements import Kind, Measurements

ROUNDS = {"read": 2, "write": 6}  # each count is timed once in a round; an even number cancels any drift
CLEAR_WIN = 0.95  # another count has to be this much faster than the usual one
MOST_WINS = 3  # the comparisons get no rarer after this many


@dataclass(frozen=True)
class Cores:
    performance: int
    physical: int
    logical: int

    @classmethod
    @cache
    def here(cls) -> Self:
        return cls(cores.performance_cores(), cores.physical_cores(), cores.logical_cores())

    def counts_for(self, kind: Kind) -> list[int]:
        """The counts worth trying, the usual one first.

        Reading is limited by arithmetic, so more threads may help. Writing is limited by the speed of
        memory, so fewer may.
        """
        fast = self.performance
        others = (self.logical,) if kind == "read" else (fast * 3 // 4, fast // 2)
        return [count for count in dict.fromkeys((fast, self.physical, *others)) if count]


class ThreadChoice:
    """Now and then the thread counts take turns for a few steps, and the fastest is used from then on."""

    def __init__(self, measurements: Measurements, kind: Kind, counts: list[int]) -> None:
        self._measurements, self._kind, self._counts = measurements, kind, counts
        self._name = f"threads {kind}"
        self._to_time: list[int] = []
        self._seconds: dict[int, list[float]] = {}

    @property
    def is_comparing(self) -> bool:
        return bool(self._to_time)

    @property
    def next_count(self) -> int:
        """The count for the next step."""
        return (
            self._to_time[-1]
            if self._to_time
            else self._measurements.threads.get(self._kind, self._counts)[0]
        )

    def record(self, tokens: int, seconds: float) -> None:
        """Note the time of a step that ran with `next_count` threads."""
        if not self._to_time:
            self._begin_if_due(seconds)
            return
        self._seconds[self._to_time.pop()].append(seconds / tokens)
        if not self._to_time:
            self._conclude()

    def abandon(self) -> None:
        """End a comparison, because later steps would not be comparable with its earlier ones."""
        self._to_time = []

    def _begin_if_due(self, step_seconds: float) -> None:
        rounds, counts = ROUNDS[self._kind], self._counts
        wasted = step_seconds * rounds * (len(counts) - 1)
        if wasted and self._measurements.can_afford(self._name, wasted, self._wins):
            self._measurements.begin(self._name)
            self._to_time = [*counts, *reversed(counts)] * (rounds // 2)
            self._seconds = {count: [] for count in counts}

    @property
    def _wins(self) -> int:
        return self._measurements.threads.get(self._kind, (0, 0))[1]

    def _conclude(self) -> None:
        usual, seconds = self._counts[0], {count: median(times) for count, times in self._seconds.items()}
        seconds[usual] *= CLEAR_WIN
        best = min(seconds, key=seconds.__getitem__)
        # Fewer threads also win while another program is busy. So only the usual count earns a long rest.
        wins = min(self._wins + 1, MOST_WINS) if best == usual else 0
        self._measurements.threads[self._kind] = (best, wins)
