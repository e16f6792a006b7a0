"""Reading whatever can be read of a chats.db of any format, sound or not. The file is never written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from warmchat_storage.database import FAILURES, connect_read_only
from warmchat_storage.lazy_json import lenient
from warmchat_storage.migrations import FORMATS, newer_error
from warmchat_storage.records import Attachment, Chat, Message, WholeChat, checked

SKIPPED_AT_MOST = 2**20  # rows, in looking for the end of a damaged stretch


class Salvage:
    def __init__(self, path: Path) -> None:
        self._path = path

    def chats(self) -> Iterator[WholeChat]:
        """A chat whose own row is lost is not found. Of another, the messages that lead back to its start."""
        with suppress(*FAILURES), closing(self._connect()) as source:
            for row in _rows(source, "chats"):
                with suppress(TypeError):
                    chat = checked(Chat, row | {"settings": _object(row["settings"])} | _flags(row))
                    if messages := list(_messages(source, chat.id)):
                        yield WholeChat(
                            chat, messages, _files(source, "draft_attachments", "chat_id", chat.id)
                        )

    def preferences(self) -> dict[str, object]:
        with suppress(*FAILURES), closing(self._connect()) as source:
            return {str(row["name"]): lenient(row["value"]) for row in _rows(source, "preferences")}
        return {}

    def _connect(self) -> sqlite3.Connection:
        source = connect_read_only(self._path)
        source.text_factory = lambda data: data.decode(errors="replace")
        source.row_factory = sqlite3.Row
        source.execute("PRAGMA writable_schema=ON")  # lets SQLite read what is left of a file cut short
        for row in _rows(source, "alembic_version"):
            if row["version_num"] not in FORMATS and str(row["version_num"]).isdigit():
                source.close()
                raise newer_error(self._path)
        return source


def _rows(
    source: sqlite3.Connection, table: str, column: str = "", value: str = ""
) -> Iterator[dict[str, Any]]:
    """In order of arrival, stepping over damaged pages."""
    chosen = f"{column} = :value AND" * bool(column)
    query = f"SELECT rowid AS at, * FROM {table} WHERE {chosen} rowid > :at ORDER BY rowid"
    at, step = 0, 1
    while step < SKIPPED_AT_MOST:
        try:
            # One at a time: sqlite3 reads a row ahead, and would lose the one before a damaged page.
            if not (row := source.execute(f"{query} LIMIT 1", {"value": value, "at": at}).fetchone()):
                return
        except FAILURES:
            at, step = at + step, step + 1 + step // 16
            continue
        at, step = max(row["at"], at + 1), 1
        yield dict(row)


def _messages(source: sqlite3.Connection, chat_id: str) -> Iterator[Message]:
    found: set[str | None] = {None}
    for row in _rows(source, "messages", "chat_id", chat_id):
        with suppress(TypeError):
            files = _files(source, "attachments", "message_id", row["id"])
            message = checked(
                Message, row | {"stats": _object(row["stats"]), "attachments": files} | _flags(row)
            )
            if message.parent_id in found and message.id not in found:
                found.add(message.id)
                yield message


def _files(source: sqlite3.Connection, table: str, column: str, value: str) -> tuple[Attachment, ...]:
    return tuple(checked(Attachment, row) for row in _rows(source, table, column, value))


def _flags(row: dict[str, Any]) -> dict[str, bool]:
    return {name: bool(row[name]) for name in ("pinned", "archived") if name in row}


def _object(text: str) -> dict[str, Any]:
    return parsed if isinstance(parsed := lenient(text), dict) else {}
