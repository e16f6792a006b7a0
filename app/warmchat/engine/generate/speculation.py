"""Speculative decoding by n-gram lookup: draft tokens are copied from text that the chat already holds.

Draft tokens change only how many tokens one batch verifies. Every token is still sampled as usual.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from itertools import accumulate, islice
from operator import mul
from statistics import fmean

import numpy as np

from warmchat.cache.tokens import Tokens
from warmchat.engine.slots.batch_costs import SIZES, BatchCosts

GAP = -1  # separates the texts that are searched
# The prior chance that a draft token is accepted, by the length of the match. Each reply refines these.
FIRST_CHANCES = {1: 0.1, 2: 0.25, 3: 0.4, 4: 0.55, 6: 0.65, 8: 0.75, 12: 0.88, 16: 0.94, 24: 0.98}
MATCHES = tuple(FIRST_CHANCES)
# The prior counts as so many observations that it holds this many misses. So a run of hits never makes a
# long draft look certain.
PRIOR_MISSES = 1
DECAY = 0.99  # each new observation scales the weight of the older ones by this
WORTHWHILE = 1.15  # a smaller speed-up is within the noise of the estimate


class Lookup:
    """Finds the longest earlier occurrence of the text's last tokens, in the text itself or in `others`."""

    def __init__(self, others: Iterable[Tokens], text: Tokens) -> None:
        known = [*(token for other in others for token in (*other, GAP)), *text]
        self._length = len(known)
        self._text = np.array(known + known, np.int32)
        self._last_source = 0

    def append(self, token: int) -> None:
        if self._length == len(self._text):
            self._text = np.tile(self._text, 2)
        self._text[self._length] = token
        self._length += 1

    def guess(self, most: int) -> tuple[int, list[int]]:
        """Return the length of the longest match, and up to `most` tokens that followed it."""
        text = self._text[: self._length]
        ends, length = np.flatnonzero(text[:-1] == text[-1]), 1
        if not ends.size:
            return 0, []
        while length < MATCHES[-1]:
            longer = ends[(ends >= length) & (text[ends - length] == text[-1 - length])]
            if not longer.size:
                break
            ends, length = longer, length + 1
        # Among equal matches, take the nearest to the last one: a rewrite tends to follow its source.
        source = int(ends[np.abs(ends - self._last_source).argmin()]) + 1
        if length > 3:
            self._last_source = source
        following = [*text[source : source + most].tolist(), GAP]
        return length, following[: following.index(GAP)]


class Speculator:
    """Decides how many draft tokens to verify, from their acceptance rate and the cost of each batch size."""

    def __init__(self, lookup: Lookup, *, is_greedy: bool) -> None:
        self._lookup = lookup
        # How likely each of the last tokens was to be picked. The prompt's count only if nothing is random.
        self._picked = deque([float(is_greedy)], maxlen=MATCHES[-1])
        self._hits, self._tries = [0.0] * len(MATCHES), [0.0] * len(MATCHES)
        self._match, self._expected = 0, list[int]()

    def see(self, token: int, chance: float) -> None:
        """Add a token that was picked with this chance, and score the lookup's prediction of it.

        Predictions are scored even if they were never decoded, so learning the rates costs nothing.
        """
        if self._expected:
            hit, kind = self._expected.pop(0) == token, _kind(self._match)
            self._hits[kind] = self._hits[kind] * DECAY + hit
            self._tries[kind] = self._tries[kind] * DECAY + 1
            self._match, self._expected = self._match + 1, self._expected if hit else []
        self._lookup.append(token)
        self._picked.appendleft(chance)

    def guess(self, most: int, costs: BatchCosts) -> list[int]:
        """Return the draft tokens, at most `most`, that promise the best speed. Usually there are none."""
        self._match, self._expected = self._lookup.guess(SIZES[-1] - 1)
        known = self._expected[:most]
        if not known:
            return []
        # A model that copies text is sure of each token. One that matched by luck is not, and soon strays.
        sureness = fmean(islice(self._picked, self._match))
        chances = [
            min(rate, sureness) for rate in map(_rate, FIRST_CHANCES.values(), self._hits, self._tries)
        ]
        surviving = accumulate((chances[_kind(self._match + ahead)] for ahead in range(len(known))), mul)
        gained = list(accumulate(surviving, initial=1.0))
        speeds = {
            size: gained[size - 1] / cost for size, cost in costs.by_size().items() if size <= len(gained)
        }
        best = max(speeds, key=speeds.__getitem__, default=None)
        return known[: best - 1] if best and speeds[best] >= WORTHWHILE else []


def _rate(prior: float, hits: float, tries: float) -> float:
    weight = PRIOR_MISSES / (1 - prior)
    return (hits + prior * weight) / (tries + weight)


def _kind(match: int) -> int:
    return bisect_right(MATCHES, match) - 1
