"""Whether a model suits this computer, judged roughly, for lists. The settings panel has the exact figure."""

from dataclasses import dataclass
from enum import Enum

from warmchat.models.estimate import ENGINE_BYTES
from warmchat.models.header import Header
from warmchat.models.shape import Shape
from warmchat.settings import FIRST_AUTO_CONTEXT, Settings
from warmchat.words import later

USABLE = 0.75  # of all RAM, once other programs are closed
CACHE_SHARE = 0.15  # of the weights, for a first context whose size the header does not tell


class Fit(Enum):
    FITS = later("Fits")
    TIGHT = later("Tight")
    TOO_LARGE = later("Too large")


@dataclass(frozen=True)
class Room:
    """In bytes, with that of any GPU."""

    available: int
    total: int

    def fit(self, size: int, header: Header | None = None) -> Fit:
        shape, settings = header and Shape.guessed(header), Settings()
        cache = shape.kv_bytes(settings, FIRST_AUTO_CONTEXT) if shape else size * CACHE_SHARE
        needed = size + cache + 2 * ENGINE_BYTES
        if needed <= self.available * settings.memory_ceiling / 100:
            return Fit.FITS
        return Fit.TIGHT if needed <= max(self.total * USABLE, self.available) else Fit.TOO_LARGE
