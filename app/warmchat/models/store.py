"""Warmchat's own folder of models. A receipt beside each download says that it may be deleted."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import xxhash

from warmchat.errors import ModelError
from warmchat.models.catalogue import Entry
from warmchat.models.shards import shards_of

ORDER = "order.json"  # in the folder of an unfinished download


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, entry: Entry) -> Path:
        return self.folder / entry.gguf

    def has(self, entry: Entry) -> bool:
        return all(shard.exists() for shard in shards_of(self.path(entry)))

    def unfinished(self) -> list[Entry]:
        entries = []
        for order in sorted(self.folder.glob(f".*/{ORDER}")):
            with suppress(OSError, ValueError, TypeError, LookupError):
                entries.append(Entry.from_json(json.loads(order.read_bytes())))
        return entries

    def fetched(self, entry: Entry) -> int:
        """Bytes, of an unfinished download."""
        with suppress(OSError):
            return sum(file.stat().st_size for file in self._work(entry).iterdir() if file.name != ORDER)
        return 0

    @contextmanager
    def working_on(self, entry: Entry) -> Iterator[Path]:
        """Gives a folder, which stays unless the block ends well, so that the next try goes on from there."""
        with self._locked(entry) as work:
            work.mkdir(exist_ok=True)
            (work / ORDER).write_text(json.dumps(asdict(entry)), encoding="utf-8")
            try:
                yield work
            except BaseException:
                if not self.fetched(entry):
                    shutil.rmtree(work)
                raise
            shutil.rmtree(work)

    def discard(self, entry: Entry) -> None:
        with self._locked(entry) as work:
            shutil.rmtree(work, ignore_errors=True)

    def publish(self, entry: Entry, finished: Sequence[Path]) -> None:
        (target := self.path(entry)).parent.mkdir(parents=True, exist_ok=True)
        _receipt(target).write_text(json.dumps([file.stat().st_size for file in finished]), encoding="utf-8")
        for file, shard in zip(finished, shards_of(target), strict=True):
            with file.open("rb+") as data:  # flushed first, or a power cut could leave half a model
                os.fsync(data.fileno())
            file.replace(shard)

    def is_download(self, path: Path) -> bool:
        with suppress(OSError, ValueError):
            sizes = [shard.lstat().st_size for shard in shards_of(path)]
            return path.is_relative_to(self.folder) and json.loads(_receipt(path).read_bytes()) == sizes
        return False

    def delete(self, path: Path) -> None:
        assert self.is_download(path)
        try:
            for file in (*shards_of(path), _receipt(path)):
                file.unlink()
        except OSError as error:
            raise ModelError("Could not delete {}: {}.", path, error.strerror) from error
        with suppress(OSError):  # it holds more
            for folder in path.parents[: len(path.relative_to(self.folder).parts) - 1]:
                folder.rmdir()

    @contextmanager
    def _locked(self, entry: Entry) -> Iterator[Path]:
        from filelock import FileLock, Timeout  # slow to import, and seldom needed

        work = self._work(entry)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.folder / ".locks" / work.name, timeout=0):
                yield work
        except Timeout:
            raise ModelError("{} is already being downloaded.", entry.title) from None
        except OSError as error:
            raise ModelError(
                "Could not save {} in {}: {}.", entry.title, self.folder, error.strerror or error
            ) from error

    def _work(self, entry: Entry) -> Path:
        """By content, so that a file which has changed on the hub is never joined to an old beginning."""
        return self.folder / f".{xxhash.xxh3_64_hexdigest(repr(entry.files).encode())}"


def _receipt(path: Path) -> Path:
    return path.with_name(f".{shards_of(path)[0].name}.downloaded")
