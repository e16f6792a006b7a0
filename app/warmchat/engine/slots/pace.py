"""The size of a prefill slice, and running measurements of prefill speed and batch cost."""

from warmchat.engine.llama.model import Model
from warmchat.models.estimate import CPU_BATCH
from warmchat.settings.values import USUAL_BATCH, Settings

SMALLEST_TILED = 64  # a CPU's attention is far slower on a shorter batch
SHORT_SLICE = 8  # a slice with fewer tokens is not timed
DECAY = 0.98  # each new measurement scales the weight of the older ones by this
# Optimistic costs, in single-token steps, of a batch of one token plus draft tokens. Timings replace them.
# From 64 tokens a CPU's attention is tiled, which can make that batch cheaper than one of 32.
HOPED_COSTS = {4: 2.4, 8: 3.8, 16: 6.0, 32: 9.0, 64: 9.5}
SIZES = tuple(HOPED_COSTS)


def slice_length(model: Model, settings: Settings, unread: int, *, alone: bool = True) -> int:
    """How many of the `unread` prompt tokens to prefill in the next batch.

    A CPU gets short slices. They cost it little speed, show progress sooner, and waste less work on Stop.
    """
    size = settings.batch_size or (USUAL_BATCH if model.on_gpu else CPU_BATCH)
    if not model.on_gpu:
        size = size if alone else min(size, SMALLEST_TILED)  # other replies wait for each slice
        if not settings.batch_size and unread < size + SMALLEST_TILED:  # avoids a short last slice
            size = unread
    # Beyond one micro-batch, a sliding window would forget tokens before they are saved.
    return min(unread, size, settings.batches[model.rules.forgets_old_cells])


class Pace:
    """A moving average of prefill speed.

    Short slices are slower for each token, so they count only until a long one has been timed.
    """

    def __init__(self) -> None:
        self._tokens = self._seconds = self._rough = 0.0

    def record(self, tokens: int, seconds: float) -> None:
        if tokens >= SMALLEST_TILED:
            self._tokens, self._seconds = self._tokens * DECAY + tokens, self._seconds * DECAY + seconds
        elif tokens >= SHORT_SLICE:
            self._rough = max(self._rough, tokens / seconds)

    @property
    def tokens_per_second(self) -> float:
        """The prefill speed, or 0 if nothing has been timed yet."""
        return self._tokens / self._seconds if self._seconds else self._rough


class BatchCosts:
    """What a batch of each size costs on this machine, in single-token steps. Speculation depends on it."""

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
