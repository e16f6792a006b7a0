"""How many tokens are read at a time, and how fast that has been going."""

from warmchat.engine.llama.model import MemoryKind, Model
from warmchat.models.estimate import CPU_BATCH
from warmchat.settings.values import USUAL_BATCH, Settings

SMALLEST_TILED = 64  # a CPU's attention is far slower on a shorter batch
SHORT_SLICE, MEMORY = 8, 0.98


def slice_length(model: Model, settings: Settings, unread: int, *, alone: bool = True) -> int:
    """Short slices cost a CPU little, show progress sooner and lose less to Stop."""
    size = settings.batch_size or (USUAL_BATCH if model.on_gpu else CPU_BATCH)
    if not model.on_gpu:
        size = size if alone else min(size, SMALLEST_TILED)  # other replies wait for each one
        if not settings.batch_size and unread < size + SMALLEST_TILED:  # leaves no short last one
            size = unread
    # Beyond one micro-batch, a sliding window would forget tokens before they are saved.
    return min(unread, size, settings.batches[model.kind is MemoryKind.WINDOW])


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
