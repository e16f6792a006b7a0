"""Decides how many tokens a draft model should propose, from what its proposals have cost and gained."""

from warmchat.engine.generate.speculation import WORTHWHILE
from warmchat.engine.slots.measurements import COMPARING_SHARE

FIRST_RATE, FIRST_WEIGHT = 0.8, 6  # the prior share of accepted tokens, and how many tokens it counts as
DECAY = 0.97  # each checked token scales the weight of the older ones by this
# What the draft model's step costs, and a token that it reads, until they are timed. The unit is the main
# model's step.
HOPED_STEP, HOPED_READ = 0.1, 0.02
LONGEST = 15


class DraftLength:
    """Once drafting stops paying, it is tried again only when that wastes a small share of the time."""

    def __init__(self) -> None:
        self._hits, self._tries = FIRST_RATE * FIRST_WEIGHT, float(FIRST_WEIGHT)
        self._rested = 0  # steps since the last draft

    def record(self, proposed: int, accepted: int) -> None:
        for hit in [True] * accepted + [False] * (accepted < proposed):
            self._hits, self._tries = self._hits * DECAY + hit, self._tries * DECAY + 1
        self._rested = 0

    def choose(
        self, costs: dict[int, float], step: float, catching_up: float, expected: int, most: int
    ) -> int:
        """The number of tokens to propose; 0 for none. All costs are in steps of the main model.

        `costs` has that of each batch size, and `step` that of the draft model's step. `catching_up` is what
        it takes to read the tokens that the draft model has missed. The reply has `expected` tokens to go.
        """
        self._rested += 1
        lengths = {size - 1: cost for size, cost in costs.items() if size - 1 <= min(most, LONGEST)}
        length, speed = _best(lengths, step, self._hits / self._tries)
        if speed >= WORTHWHILE:
            return length if catching_up <= expected * (1 - 1 / speed) else 0
        # The text may have turned to something that is easier to guess, such as code.
        length, speed = _best(lengths, step, FIRST_RATE)
        if (
            speed >= WORTHWHILE
            and catching_up + length * step + lengths[length] <= COMPARING_SHARE * self._rested
        ):
            self._hits, self._tries = FIRST_RATE * FIRST_WEIGHT, float(FIRST_WEIGHT)
            return length
        return 0


def _best(lengths: dict[int, float], step: float, rate: float) -> tuple[int, float]:
    """The draft length that promises the most tokens for each step's worth of time, and that figure."""
    speeds = {
        length: sum(rate**ahead for ahead in range(length + 1)) / (cost + length * step)
        for length, cost in lengths.items()
    }
    return max(speeds.items(), key=lambda each: each[1], default=(0, 0.0))
