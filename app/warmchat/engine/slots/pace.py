"""How many tokens are read at a time, and how fast that has been going."""

from warmchat.engine.llama.model import Model
from warmchat.models.estimate import CPU_BATCH
from warmchat.settings.values import USUAL_BATCH, Settings

SMALLEST_TILED = 64  # a CPU's attention is far slower on a shorter batch
SHORT_SLICE, MEMORY = 8, 0.98
# What a batch, of one known token and the guessed ones, is hoped to cost in single steps until it is timed.
# From 64 tokens a CPU's attention is tiled, which can make that batch cheaper than one of 32.
HOPED_COSTS = {4: 2.4, 8: 3.8, 16: 6.0, 32: 9.0, 64: 9.5}
SIZES = tuple(HOPED_COSTS)


def slice_length(model: Model, settings: Settings, unread: int, *, alone: bool = True) -> int:
    """Short slices cost a CPU little, show progress sooner and lose less to Stop."""
    size = settings.batch_size or (USUAL_BATCH if model.on_gpu else CPU_BATCH)
    if not model.on_gpu:
        size = size if alone else min(size, SMALLEST_TILED)  # other replies wait for each one
        if not settings.batch_size and unread < size + SMALLEST_TILED:  # leaves no short last one
            size = unread
    # Beyond one micro-batch, a sliding window would forget tokens before they are saved.
    return min(unread, size, settings.batches[model.rules.forgets_old_cells])


class Pace:
    """A few typed tokens say nothing of a long text; a short slice counts until there is a long one."""

    def __init__(self) -> None:
        self._tokens = self._seconds = self._rough = 0.0

    def record(self, tokens: int, seconds: float) -> None:
        if tokens >= SMALLEST_TILED:
            self._tokens, self._seconds = self._tokens * MEMORY + tokens, self._seconds * MEMORY + seconds
        elif tokens >= SHORT_SLICE:
            self._rough = max(self._rough, tokens / seconds)

    @property
    def tokens_per_second(self) -> float:
        """0 until something has been read."""
        return self._tokens / self._seconds if self._seconds else self._rough


class BatchCosts:
    """What a batch of each size costs on this machine, in single steps."""

    def __init__(self) -> None:
        self.step = 0.0  # seconds
        self._measured: dict[int, float] = {}

    def record(self, size: int, seconds: float) -> None:
        if size == 1:
            self.step = 0.7 * self.step + 0.3 * seconds if self.step else seconds
            # Costs change with the chat's length, so an old verdict fades and is tried again.
            self._measured = {size: cost * 0.9995 for size, cost in self._measured.items()}
        elif self.step and size in SIZES:
            cost = seconds / self.step
            self._measured[size] = (self._measured.get(size, cost) + cost) / 2

    def by_size(self) -> dict[int, float]:
        """Hopeful about sizes not yet tried, so that they get their turn. Empty until a step is timed."""
        costs, cost = {}, 1.5
        for size in SIZES if self.step else ():
            costs[size] = cost = self._measured.get(size, min(HOPED_COSTS[size], cost * 1.6))
        return costs
