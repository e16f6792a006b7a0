"""A rough check of whether a model fits in memory, for model lists. `estimate` gives the exact figure."""

from dataclasses import dataclass
from enum import Enum

from warmchat.base.i18n import tr_noop
from warmchat.models.estimate import ENGINE_BYTES
from warmchat.models.header import Header
from warmchat.models.shape import Shape
from warmchat.settings.values import FIRST_AUTO_CONTEXT, Settings

USABLE = 0.75  # the share of total memory that is free once other programs are closed
CACHE_SHARE = 0.15  # the KV cache's assumed size relative to the weights, if the header does not give it


class Fit(Enum):
    """Whether a model fits in memory. TIGHT means that it may need other programs to be closed."""

    FITS = tr_noop("Fits")
    TIGHT = tr_noop("Tight")
    TOO_LARGE = tr_noop("Too large")


@dataclass(frozen=True)
class Room:
    """This computer's memory in bytes, counting both RAM and GPU memory."""

    available: int
    total: int

    def fit(self, size: int, header: Header | None = None) -> Fit:
        shape, settings = header and Shape.guessed(header), Settings()
        cache = shape.kv_bytes(settings, FIRST_AUTO_CONTEXT) if shape else size * CACHE_SHARE
        needed = size + cache + 2 * ENGINE_BYTES
        if needed <= self.available * settings.memory_ceiling / 100:
            return Fit.FITS
        return Fit.TIGHT if needed <= max(self.total * USABLE, self.available) else Fit.TOO_LARGE
