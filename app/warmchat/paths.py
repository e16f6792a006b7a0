"""Where Warmchat keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import PlatformDirs


@dataclass(frozen=True)
class Paths:
    data: Path
    cache: Path
    logs: Path

    @classmethod
    def under(cls, home: Path) -> Self:
        return cls(home, home, home / "logs")

    @classmethod
    def default(cls) -> Self:
        if home := os.environ.get("WARMCHAT_HOME"):
            return cls.under(Path(home).expanduser().absolute())
        folders = PlatformDirs("warmchat", appauthor=False)
        return cls(folders.user_data_path, folders.user_cache_path, folders.user_log_path)

    @property
    def chats_db(self) -> Path:
        return self.data / "chats.db"

    @property
    def cache_db(self) -> Path:
        return self.cache / "cache.db"

    @property
    def models(self) -> Path:
        return self.data / "models"

    def log(self, name: str) -> Path:
        """A log file, made private to the user. It starts over once it has grown large."""
        self.logs.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self.logs / f"{name}.log"
        file.touch(0o600)
        if file.stat().st_size > 2**20:
            file.write_bytes(b"")
        return file
