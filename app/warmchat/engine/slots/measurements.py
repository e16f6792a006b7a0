"""What has been measured of one model's speed on this computer. It is kept between runs of the engine."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import xxhash

from warmchat.base import checked_json

# Long text is read in full batches. Replies, typing and short messages all count as writing: they take
# short steps, which favour other settings.
Kind = Literal["read", "write"]

COMPARING_SHARE = 0.02  # the most of the decoding time that one kind of comparison may waste
BACKOFF = 4  # each comparison makes the next one this many times rarer
SAVE_SECONDS = 2  # of decoding, after which the file is written again


@dataclass
class Measurements:
    """The results of comparing layouts and thread counts, and the budget for further comparisons."""

    worked: float = 0  # seconds spent decoding
    compared_at: dict[str, float] = field(default_factory=dict)  # `worked` at each kind's last comparison
    slopes: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # see `LayoutChoice`
    move_rates: dict[str, float] = field(default_factory=dict)  # seconds for each byte moved
    threads: dict[str, tuple[int, int]] = field(default_factory=dict)  # the best count, and its wins in a row
    encoding: dict[str, float] = field(default_factory=dict)  # seconds for each cell of a picture

    def can_afford(self, name: str, seconds: float, done: int) -> bool:
        """Whether a comparison that wastes `seconds` is due, given how many like it have been `done`."""
        return bool(
            seconds * BACKOFF**done <= COMPARING_SHARE * (self.worked - self.compared_at.get(name, 0))
        )

    def record_encoding(self, name: str, seconds: float, cells: int) -> None:
        self.encoding[name] = (self.encoding.get(name, seconds / cells) + seconds / cells) / 2
        self.worked += seconds

    def begin(self, name: str) -> None:
        self.compared_at[name] = self.worked


class MeasurementFile:
    """Loads a model's measurements, and saves them when they have changed."""

    def __init__(self, cache_folder: Path, conditions: object) -> None:
        """`conditions` names all that the speeds depend on, such as the model and the processor."""
        self._file = cache_folder / "speeds" / xxhash.xxh3_64_hexdigest(repr(conditions).encode())
        self.measurements = Measurements()
        with suppress(TypeError):
            self.measurements = Measurements(**checked_json.read(self._file))
        self._saved = self.measurements.worked

    def pending_write(self) -> Callable[[], None] | None:
        """A function that stores the present values, for the writer's thread. None if there is no need."""
        if self.measurements.worked - self._saved < SAVE_SECONDS:
            return None
        self._saved = self.measurements.worked
        return partial(checked_json.write, self._file, asdict(self.measurements))
