from collections.abc import Callable
from pathlib import Path
from typing import ClassVar


class StorageError(Exception):
    """A database could not be read or written. Takes a template for one sentence, and its values."""

    wording: ClassVar[Callable[..., str]] = str.format  # the app may put a translator here

    def __str__(self) -> str:
        return StorageError.wording(*self.args)


class DamagedError(StorageError):
    """The file is not, or is no longer, a sound database."""


class NoRoomError(StorageError):
    """The disk is full, or failed in a way that a full one does."""


class BusyError(StorageError):
    """Another connection held a lock for longer than this one was willing to wait."""


class ClashError(StorageError):
    """A row does not go with those that are there."""


def damaged(path: Path, cause: str) -> DamagedError:
    return DamagedError("{} is damaged ({}).", path, cause)
