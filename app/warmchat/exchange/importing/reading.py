"""Reads the chats in an export, keeping only one in memory at a time."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr
from warmchat.base.progress import Progress, Report, Stage
from warmchat.exchange.attachments import LARGEST_FILE
from warmchat.exchange.importing import jan, llama_cpp, message_list
from warmchat.exchange.importing.assembly import assemble
from warmchat.exchange.importing.conversation import Read
from warmchat.exchange.importing.files import UNREADABLE, File, Files
from warmchat.exchange.importing.items import LARGEST_ITEM, items, too_deep, too_large
from warmchat.exchange.importing.pictures import FindFile, finder
from warmchat.exchange.importing.recognition import is_line, reader_for
from warmchat.exchange.importing.values import Json, mapping, objects, text

Skipped = list[tuple[str, str]]
LM_STUDIO_FILE = re.compile(r"(\d{1,18})\.conversation\.json")  # named by the chat's id, which is a time
WRAPPERS = ("conversations", "chats", "data")


def read(path: Path, scratch: Path, report: Report, skipped: Skipped) -> Iterator[Read]:
    """Yield each chat in the export. Whatever cannot be read is added to `skipped` as (name, reason)."""
    with ExitStack() as stack:
        try:
            files = (export := Files(stack, scratch)).of(path)
        except UNREADABLE as error:
            raise WarmchatError("Could not read {}: {}.", path, _cause(error)) from None
        done, total, by_name = 0, sum(file.size for file in files), {file.name: file for file in files}

        def advance(count: int) -> None:
            nonlocal done
            report(Progress(Stage.IMPORTING, done, total))
            done += count

        for file in files:
            thread = by_name.get(file.name.with_name("thread.json"))
            yield from _FileReader(file, thread, finder(export.others, file), skipped).read(advance)


def is_export(path: Path) -> bool:
    """Whether a dropped file or folder should be imported as chats, rather than attached to a message."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        return True
    with suppress(OSError, WarmchatError), path.open("rb") as file:
        if path.suffix.lower() in (".json", ".jsonl"):
            if path.stat().st_size > LARGEST_FILE:
                return True
            firsts = (
                _objects(_parse(data)) for _, data in zip(range(3), items(file, lambda _: None), strict=False)
            )
            return any(is_line(item) or reader_for(item) for found in firsts for item in found)
    return False


class _FileReader:
    """Reads the chats in one file of an export, and records the items that it skips."""

    def __init__(self, file: File, thread: File | None, find: FindFile, skipped: Skipped) -> None:
        self._file, self._find, self._skipped = file, find, skipped
        # Jan calls every thread's file messages.jsonl, so the name includes its folder.
        self._name = text("/".join(file.name.parts[-2 if file.name.name == "messages.jsonl" else -1 :]))
        beside = Path(file.name).with_name("thread.json")
        self._thread = thread or (
            File(file.name, 0, lambda: beside.open("rb")) if beside.is_absolute() else None
        )
        self._lines: list[Json] = []
        self._line_bytes = 0
        self._unrecognised: list[str] = []  # the names of items in no known format
        self._has_chats = False

    def read(self, advance: Callable[[int], None]) -> Iterator[Read]:
        try:
            with self._file.open() as data:
                for number, raw in enumerate(items(data, advance), 1):
                    advance(0)
                    yield from self._take(raw, tr("{}, item {:,}", self._name, number))
        except (WarmchatError, *UNREADABLE) as error:
            self._skipped.append((self._name, f"{_cause(error).rstrip('.')}."))
        yield from self._end_lines()
        if self._has_chats:  # a file with no chats holds other data, which is not worth reporting
            self._skipped += ((name, tr("It is not a chat of a known kind.")) for name in self._unrecognised)

    def _take(self, raw: bytes | WarmchatError, name: str) -> Iterator[Read]:
        try:
            found = _objects(_parse(raw))
        except WarmchatError as error:
            self._skipped.append((name, str(error)))
            return
        for item in found:
            if named := LM_STUDIO_FILE.fullmatch(self._name):
                item["id"] = int(named[1])
            if reader := reader_for(item):
                yield from self._attempt(
                    partial(reader, item, self._find), text(item.get("title"), item.get("name"))[:80] or name
                )
            elif is_line(item):
                yield from self._end_lines() if item.get("type") == "session" else ()
                self._add_line(item, len(raw) if isinstance(raw, bytes) else 0)
            elif item:
                self._unrecognised.append(name)

    def _add_line(self, item: Json, size: int) -> None:
        self._lines.append(item)
        self._line_bytes += size
        if self._line_bytes > LARGEST_ITEM:
            self._lines = []
            raise too_large()

    def _end_lines(self) -> Iterator[Read]:
        lines, self._lines, self._line_bytes = self._lines, [], 0
        if lines:
            yield from self._attempt(partial(self._from_lines, lines), self._name)

    def _from_lines(self, lines: list[Json]) -> Read | None:
        if "role" not in lines[0]:
            session = lines[0] if lines[0]["type"] == "session" else {}
            messages = [line.get("message") for line in lines]
            return assemble(llama_cpp.read({"conv": session, "messages": messages}), self._find)
        if any("thread_id" in line or line.get("object") == "thread.message" for line in lines):
            return assemble(jan.read(self._jans_thread(), lines), self._find)
        return assemble(message_list.read({"messages": lines}), self._find)

    def _jans_thread(self) -> Json:
        if self._thread:
            with suppress(WarmchatError, StopIteration, *UNREADABLE), self._thread.open() as data:
                return mapping(_parse(next(items(data, lambda _: None))))
        return {}

    def _attempt(self, make: Callable[[], Read | None], name: str) -> Iterator[Read]:
        self._has_chats = True
        try:
            found = make()
        except WarmchatError as error:
            self._skipped.append((name, str(error)))
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            self._skipped.append((name, tr("A field is missing, or of the wrong kind.")))
        else:
            yield from filter(None, [found])
            self._skipped += [] if found else [(name, tr("It has no messages."))]


def _parse(raw: bytes | WarmchatError) -> object:
    if isinstance(raw, WarmchatError):
        raise raw
    try:
        return json.loads(raw.decode(errors="replace"), strict=False, parse_constant=lambda _: None)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        cause = getattr(error, "msg", "a number is too long").removesuffix(" at").removesuffix(" starting")
        raise WarmchatError("It is not valid JSON: {}.", cause) from None


def _objects(parsed: object) -> list[Json]:
    if not isinstance(parsed, dict):
        are_chats = any(map(reader_for, objects(parsed)))
        return objects(parsed) if are_chats else [{"messages": parsed}]
    wrapped = next((parsed[key] for key in WRAPPERS if isinstance(parsed.get(key), list)), None)
    return [parsed] if wrapped is None or reader_for(parsed) else objects(wrapped)


def _cause(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
