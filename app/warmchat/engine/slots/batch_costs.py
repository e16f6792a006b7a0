"""Measures what a batch of each size costs, so that draft tokens and padding are used only where they pay."""

from warmchat.engine.slots.pace import SMALLEST_TILED

# Optimistic costs, in single-token steps, of a batch of one token plus draft tokens. Timings replace them.
# From 64 tokens a CPU's flash attention is tiled, which can make that batch cheaper than one of 32.
HOPED_COSTS = {2: 1.4, 4: 2.0, 8: 3.4, 16: 6.0, 32: 9.0, 64: 9.5}
SIZES = tuple(HOPED_COSTS)
SHORTEST_TIMED = 4  # a shorter slice says little about the cost of each token
# Until both kinds of slice are timed, one is padded from this length and this depth.
TYPICAL_PADDED, TYPICAL_DEPTH = 32, 1024
LEAST_SAVING = 0.02  # seconds


class BatchCosts:
    """What a batch of each size costs on this machine, in one layout and at about one depth."""

    def __init__(self) -> None:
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
        costs, cost = {}, 1.0
        for size in SIZES if self.step else ():
            costs[size] = cost = self._measured.get(size, min(HOPED_COSTS[size], cost * 1.6))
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
