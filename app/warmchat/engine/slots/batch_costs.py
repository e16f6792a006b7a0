"""Measures what a batch of each size costs, so that draft tokens and padding are used only where they pay."""

from warmchat.engine.slots.pace import SMALLEST_TILED

SIZES = (2, 4, 8, 16, 32, 64)  # of a batch of one token plus draft tokens
# Until a size is timed, each draft token is taken to cost a little less than in the largest size that is.
FIRST_TOKEN_COST, OPTIMISM = 0.35, 0.9  # the unit is a single-token step
# From 64 tokens a CPU's flash attention is tiled, which can make that batch cheaper than one of 32.
HOPED_TILE_COST = 9.5
SHORTEST_TIMED = 4  # a shorter slice says little about the cost of each token
# Until both kinds of slice are timed, one is padded from this length and this depth.
TYPICAL_PADDED, TYPICAL_DEPTH = 32, 1024
LEAST_SAVING = 0.02  # seconds


class BatchCosts:
    """What a batch of each size costs on this machine, in one layout and at about one depth."""

    def __init__(self, *, is_tiled: bool = False) -> None:
        self._is_tiled = is_tiled
        self.step = 0.0  # seconds for one single-token step
        self._measured: dict[int, float] = {}
        self._short = self._tiled = 0.0  # seconds for each token of a slice

    def record(self, size: int, seconds: float) -> None:
        """Note the time of one step of a reply."""
        if size == 1:
            self.step = 0.7 * self.step + 0.3 * seconds if self.step else seconds
            # One slow moment must not rule a size out. Old measurements decay, so that each size is retried.
            self._measured = {size: cost * 0.9995 for size, cost in self._measured.items()}
        elif self.step and size in SIZES:
            cost = seconds / self.step
            self._measured[size] = (self._measured.get(size, cost) + cost) / 2

    def by_size(self) -> dict[int, float]:
        """The cost of each size in single-token steps; empty until one is timed. Untried sizes look cheap."""
        costs, each = {}, FIRST_TOKEN_COST
        for size in SIZES if self.step else ():
            hoped = 1 + OPTIMISM * each * (size - 1)
            if self._is_tiled and size == SMALLEST_TILED:
                hoped = min(hoped, HOPED_TILE_COST)
            costs[size] = self._measured.get(size, hoped)
            # The smallest size's timings are too noisy to scale up.
            if size in self._measured and size > SIZES[0]:
                each = max(costs[size] - 1, 0) / (size - 1)
        return costs

    def record_slice(self, size: int, seconds: float) -> None:
        """Note the time of one slice of a prompt."""
        if size >= SMALLEST_TILED:
            self._tiled = seconds / size
        elif size >= SHORTEST_TIMED:
            self._short = seconds / size

    def is_tile_cheaper(self, size: int, depth: int) -> bool:
        """Whether a slice of this size takes longer than a full tile."""
        if self._short and self._tiled:
            return self._short * size - self._tiled * SMALLEST_TILED > LEAST_SAVING
        return size >= TYPICAL_PADDED and depth >= TYPICAL_DEPTH
