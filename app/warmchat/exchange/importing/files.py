"""Finds the JSON files of an export, which may be a single file, a folder or a zip archive."""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from warmchat.base.errors import WarmchatError
from warmchat.base.units import format_size

LARGEST_EXPANSION, DEEPEST_ARCHIVE = 2**32, 2
# JSON compresses about tenfold. An archive that expands more than MOST_RATIO times, to over SMALL bytes, is
# not a real export.
MOST_RATIO, SMALL = 200, 2**26
ENDINGS = (".json", ".jsonl", ".zip")
CHATGPT_ID = re.compile(r"file[-_][0-9A-Za-z]{8,}")
UNREADABLE = (OSError, BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError, UnicodeError)


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive."""

    name: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]


class Files:
    """Lists an export's files, opening its archives within limits on size and nesting."""

    def __init__(self, stack: ExitStack, scratch: Path) -> None:
        """`stack` closes the archives. A nested archive is unpacked to a temporary file in `scratch`."""
        self._stack, self._scratch, self._expanded = stack, scratch, 0
        self.others: dict[str, File] = {}  # those that may be pictures, by `file_id`

    def of(self, path: Path) -> list[File]:
        """List the files at `path`. All the archive limits are checked here, before any chat is read."""
        if not path.is_dir():
            self._note(path.parent.glob("file[-_]*"))  # ChatGPT's, beside its conversations.json
            return list(self._unpacked(_on_disk(path), 0))
        found = [Path(folder, name) for folder, _, names in sorted(os.walk(path)) for name in sorted(names)]
        self._note(found)
        wanted = (file for file in found if _is_wanted(file.name) and file.is_file())
        return [each for file in wanted for each in self._unpacked(_on_disk(file), 0)]

    def _note(self, paths: Iterable[Path]) -> None:
        self.others |= {file_id(path.name): _on_disk(path) for path in paths if path.is_file()}

    def _unpacked(self, file: File, depth: int) -> Iterator[File]:
        with file.open() as data:
            if data.read(2) != b"PK":
                yield file
                return
        if depth > DEEPEST_ARCHIVE:
            raise WarmchatError(
                "{} has archives within archives, more than {} deep.", file.name.name, DEEPEST_ARCHIVE
            )
        archive = self._stack.enter_context(
            ZipFile(self._seekable(file) if depth else self._stack.enter_context(file.open()))
        )
        members = sorted(
            (each for each in archive.infolist() if _is_wanted(each.filename)), key=lambda each: each.filename
        )
        self._check(file, members)
        for other in archive.infolist():
            name = file.name / other.filename.lstrip("/")
            self.others[file_id(name.name)] = File(name, other.file_size, partial(archive.open, other))
        for member in members:
            inner = File(
                file.name / member.filename.lstrip("/"), member.file_size, partial(archive.open, member)
            )
            yield from (
                self._unpacked(inner, depth + 1) if member.filename.lower().endswith(".zip") else [inner]
            )

    def _check(self, file: File, members: list[ZipInfo]) -> None:
        size = sum(member.file_size for member in members)
        self._expanded += size
        if self._expanded > LARGEST_EXPANSION or size > max(SMALL, file.size * MOST_RATIO):
            raise WarmchatError(
                "{} would unpack to {}; the limit is {} or {} times its own size, whichever is less.",
                file.name.name,
                format_size(size),
                format_size(LARGEST_EXPANSION),
                MOST_RATIO,
            )

    def _seekable(self, file: File) -> IO[bytes]:
        copy = self._stack.enter_context(TemporaryFile(dir=self._scratch))  # noqa: SIM115
        with file.open() as data:
            shutil.copyfileobj(data, copy)
        return copy


def file_id(name: str) -> str:
    """ChatGPT begins a file's name with the id that its chats know it by. Other apps use the whole name."""
    return match[0] if (match := CHATGPT_ID.match(name)) else name


def _on_disk(path: Path) -> File:
    if path.exists() and not path.is_file():
        raise WarmchatError("{} is not a file or a folder.", path)
    return File(PurePosixPath(path.as_posix()), path.stat().st_size, lambda: path.open("rb"))


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(ENDINGS) and not name.rpartition("/")[2].startswith("._")
