"""The models that Warmchat can fetch by name."""

import json
from dataclasses import dataclass
from functools import cache

import warmchat_assets


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    summary: str
    repository: str
    revision: str
    files: tuple[RemoteFile, ...]
    gguf: str  # the file that it ends up as
    offered: bool = False  # on the window's first page

    @property
    def download_size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def needs_converting(self) -> bool:
        return all(file.name != self.gguf for file in self.files)


STARTER = "smollm2-360m"


@cache
def catalogue() -> dict[str, Entry]:
    rows = json.loads(warmchat_assets.path("catalogue.json").read_text(encoding="utf-8"))
    entries = [Entry(**row | {"files": tuple(RemoteFile(**file) for file in row["files"])}) for row in rows]
    return {entry.name: entry for entry in entries}
