"""How long work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from warmchat.units import format_size
from warmchat.words import later, tr


class Stage(Enum):
    DOWNLOADING = later("Downloading")
    CONVERTING = later("Converting to GGUF")
    LOADING = later("Loading the model")
    HASHING = later("Checking that this is the same model")
    PREFILLING = later("Reading the chat")
    COMPARING = later("Comparing cache types")
    TUNING = later("Trying settings")


@dataclass(frozen=True)
class Progress:
    stage: Stage
    done: int
    total: int

    @property
    def fraction(self) -> float:
        return self.done / self.total if self.total else 0.0

    def describe(self) -> str:
        stage = tr(self.stage.value)
        if self.stage is Stage.PREFILLING:
            return tr("{}: {:,} of {:,} tokens", stage, self.done, self.total)
        if self.stage is Stage.DOWNLOADING:
            return tr("{}: {} of {}", stage, format_size(self.done), format_size(self.total))
        return tr("{}: {:.0%}", stage, self.fraction)


# It may raise CancelledError, which is how the work is stopped.
Report = Callable[[Progress], None]
