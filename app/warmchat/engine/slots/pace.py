"""The size of a prefill slice, and a running measurement of prefill speed."""

from warmchat.engine.llama.model import Model
from warmchat.models.estimate import CPU_BATCH
from warmchat.settings.values import USUAL_BATCH, Settings

SMALLEST_TILED = 64  # a CPU's attention is far slower on a shorter batch
SHORT_SLICE = 8  # a slice with fewer tokens is not timed
EXPECTED_REPLY = 100  # tokens that a reply is taken to go on for, at the least
DECAY = 0.98  # each new measurement scales the weight of the older ones by this


def slice_length(model: Model, settings: Settings, unread: int, *, alone: bool = True) -> int:
    """How many of the `unread` prompt tokens to prefill in the next batch.

    A CPU gets short slices. They cost it little speed, show progress sooner, and waste less work on Stop.
    """
    size = settings.batch_size or (USUAL_BATCH if model.on_gpu else CPU_BATCH)
    if not model.on_gpu:
        size = size if alone else min(size, SMALLEST_TILED)  # other replies wait for each slice
        if not settings.batch_size and unread < size + SMALLEST_TILED:  # avoids a short last slice
            size = unread
    batch, micro_batch = settings.batches
    # Beyond one micro-batch, a sliding window would forget tokens before they are saved.
    return min(unread, size, micro_batch if model.rules.forgets_old_cells else batch)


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
