"""The models that Warmchat can fetch by name, and what any download is made of."""

import json
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import warmchat_assets
from warmchat.models.names import quantisation_in

STARTER = "smollm2-360m"
CONVERTED_SHARES = {"Q8_0": 0.55, "Q4_K_M": 0.4}  # of the size in bfloat16, at most
NOMINAL = 0.85 * 2**30  # what the system reports of each gigabyte on the box, at least


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str  # empty if a mirror does not tell


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    summary: str
    repository: str
    revision: str
    files: tuple[RemoteFile, ...]
    gguf: str  # the file that it ends up as, within the models folder
    memory_gb: int = 0  # of the computers that it is meant for

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> Self:
        return replace(cls(**row), files=tuple(RemoteFile(**file) for file in row["files"]))

    @property
    def download_size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def size(self) -> int:
        return int(self.download_size * (CONVERTED_SHARES[self.quantisation] if self.needs_converting else 1))

    @property
    def quantisation(self) -> str:
        return quantisation_in(self.gguf.rpartition("/")[2])

    @property
    def needs_converting(self) -> bool:
        return any(file.name.endswith(".safetensors") for file in self.files)

    def quantisations(self) -> list[Self]:
        """Itself first."""
        kinds = CONVERTED_SHARES if self.needs_converting else [self.quantisation]
        return [replace(self, gguf=self.gguf.replace(self.quantisation, kind)) for kind in kinds]


@cache
def catalogue() -> dict[str, Entry]:
    """The best first."""
    rows = json.loads(warmchat_assets.path("catalogue.json").read_bytes())
    return {row["name"]: Entry.from_json(row) for row in rows}


def recommended(memory: int) -> Entry:
    """The best for a computer with this many bytes in all."""
    entries = list(catalogue().values())
    return next((entry for entry in entries if entry.memory_gb * NOMINAL <= memory), entries[-1])
