"""How long work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from warmchat.units import format_size


class Stage(Enum):
    DOWNLOADING = "Downloading"
    CONVERTING = "Converting to GGUF"
    LOADING = "Loading the model"
    HASHING = "Checking that this is the same model"
    PREFILLING = "Reading the chat"
    COMPARING = "Comparing cache types"
    TUNING = "Trying settings"


@dataclass(frozen=True)
class Progress:
    stage: Stage
    done: int
    total: int

    @property
    def fraction(self) -> float:
        return self.done / self.total if self.total else 0.0

    def describe(self) -> str:
        if self.stage is Stage.PREFILLING:
            return f"{self.stage.value}: {self.done:,} of {self.total:,} tokens"
        if self.stage is Stage.DOWNLOADING:
            return f"{self.stage.value}: {format_size(self.done)} of {format_size(self.total)}"
        return f"{self.stage.value}: {self.fraction:.0%}"


# It may raise CancelledError, which is how the work is stopped.
Report = Callable[[Progress], None]
