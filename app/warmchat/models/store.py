"""Warmchat's own folder of models, with its finished and unfinished downloads."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import xxhash

from warmchat.base.errors import ModelError
from warmchat.models.catalogue import Entry
from warmchat.models.shards import shards_of

ORDER = "order.json"  # holds the Entry, in the work folder of an unfinished download


class ModelStore:
    """The folder that models are downloaded to.

    Each download gets a hidden receipt file beside it. Warmchat deletes only models that have a receipt.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, entry: Entry) -> Path:
        return self.folder / entry.gguf

    def has(self, entry: Entry) -> bool:
        return all(shard.exists() for shard in shards_of(self.path(entry)))

    def lacks_projector(self, entry: Entry) -> bool:
        projector = recorded_projector(self.path(entry))
        return entry.sees and not (projector and projector.exists())

    def unfinished(self) -> list[Entry]:
        entries = []
        for order in sorted(self.folder.glob(f".*/{ORDER}")):
            with suppress(OSError, ValueError, TypeError, LookupError):
                entries.append(Entry.from_json(json.loads(order.read_bytes())))
        return entries

    def fetched(self, entry: Entry) -> int:
        """The bytes that an unfinished download has on disk so far."""
        with suppress(OSError):
            return sum(file.stat().st_size for file in self._work(entry).iterdir() if file.name != ORDER)
        return 0

    @contextmanager
    def working_on(self, entry: Entry) -> Iterator[Path]:
        """Lock the entry and yield its work folder.

        If the block fails after downloading something, the folder is kept so that the next attempt resumes.
        """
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

    def projector_path(self, entry: Entry) -> Path:
        """Its name comes from the file that it is made of, so that a model's quantisations share it."""
        source = entry.projector or entry.files[-1]
        mark = xxhash.xxh3_64_hexdigest(repr((entry.repository, source)).encode())[:8]
        return self.path(entry).with_name(f"mmproj-{entry.repository.partition('/')[2]}-{mark}.gguf")

    def publish(self, entry: Entry, finished: Sequence[Path], projector: Path | None = None) -> None:
        """Write the receipt, and move the finished files to their final paths. The projector goes first."""
        (target := self.path(entry)).parent.mkdir(parents=True, exist_ok=True)
        if projector:
            _move(projector, self.projector_path(entry))
            _pairing(target).write_text(self.projector_path(entry).name, encoding="utf-8")
        if not finished:
            return
        _receipt(target).write_text(json.dumps([file.stat().st_size for file in finished]), encoding="utf-8")
        for file, shard in zip(finished, shards_of(target), strict=True):
            _move(file, shard)

    def is_download(self, path: Path) -> bool:
        """Whether Warmchat downloaded this model: it is in the store, and its sizes match its receipt."""
        with suppress(OSError, ValueError):
            sizes = [shard.lstat().st_size for shard in shards_of(path)]
            return path.is_relative_to(self.folder) and json.loads(_receipt(path).read_bytes()) == sizes
        return False

    def delete(self, path: Path) -> None:
        assert self.is_download(path)
        projector = recorded_projector(path)
        try:
            for file in (*shards_of(path), _receipt(path), *([_pairing(path)] if projector else ())):
                file.unlink()
            in_use = map(_named_in, path.parent.glob(_pairing(Path("*")).name))
            if projector and projector not in in_use:
                projector.unlink(missing_ok=True)
        except OSError as error:
            raise ModelError("Could not delete {}: {}.", path, error.strerror) from error
        with suppress(OSError):  # stop at the first folder that is not empty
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
        """The entry's work folder, named by a hash of its files' names, sizes and hashes.

        A file that has changed on the hub thus never resumes from a part of its old version.
        """
        return self.folder / f".{xxhash.xxh3_64_hexdigest(repr(entry.files).encode())}"


def recorded_projector(model: Path) -> Path | None:
    """The projector that Warmchat downloaded with this model."""
    return _named_in(_pairing(model))


def _named_in(pairing: Path) -> Path | None:
    with suppress(OSError, ValueError):
        return pairing.with_name(pairing.read_text(encoding="utf-8"))
    return None


def _move(file: Path, target: Path) -> None:
    with file.open("rb+") as data:  # flushed first, or a power cut could leave half a model
        os.fsync(data.fileno())
    file.replace(target)


def _pairing(model: Path) -> Path:
    return model.with_name(f".{shards_of(model)[0].name}.projector")


def _receipt(path: Path) -> Path:
    return path.with_name(f".{shards_of(path)[0].name}.downloaded")
