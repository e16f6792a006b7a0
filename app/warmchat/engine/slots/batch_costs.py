"""Measures what a batch of each size costs, so that speculative decoding is used only where it pays."""

# Optimistic costs, in single-token steps, of a batch of one token plus draft tokens. Timings replace them.
# From 64 tokens a CPU's attention is tiled, which can make that batch cheaper than one of 32.
HOPED_COSTS = {4: 2.4, 8: 3.8, 16: 6.0, 32: 9.0, 64: 9.5}
SIZES = tuple(HOPED_COSTS)


class BatchCosts:
    """What a batch of each size costs on this machine, in single-token steps."""

    def __init__(self) -> None:
        self.step = 0.0  # seconds for one single-token step
        self._measured: dict[int, float] = {}

    def record(self, size: int, seconds: float) -> None:
        if size == 1:
            self.step = 0.7 * self.step + 0.3 * seconds if self.step else seconds
            # Costs change with the chat's length. Old measurements decay, so that each size is retried.
            self._measured = {size: cost * 0.9995 for size, cost in self._measured.items()}
        elif self.step and size in SIZES:
            cost = seconds / self.step
            self._measured[size] = (self._measured.get(size, cost) + cost) / 2

    def by_size(self) -> dict[int, float]:
        """The cost of each size; empty until a step is timed. Untried sizes look cheap, so they get tried."""
        costs, cost = {}, 1.5
        for size in SIZES if self.step else ():
            costs[size] = cost = self._measured.get(size, min(HOPED_COSTS[size], cost * 1.6))
        return costs
