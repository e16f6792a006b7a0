"""Warmchat's own JSON export. It holds every branch and document, and imports back as the same chat.

It has no place yet for the other kinds of part.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TypeVar

from warmchat.base.errors import WarmchatError
from warmchat.messages.text import storable
from warmchat_storage.records import TEMPORARY, Chat, Message, StoredPart, WholeChat, checked

FORMAT, VERSION = "warmchat", 1
R = TypeVar("R", Chat, Message, StoredPart)
# The fields of the public format. They are listed, so that no change to a record can alter it by accident.
CHAT_FIELDS = (
    "id", "title", "created_at", "updated_at", "prompt_date", "settings", "last_reply_id", "draft",
    "deleted_at", "pinned", "archived",
)  # fmt: skip
MESSAGE_FIELDS = (
    "id", "parent_id", "role", "text", "created_at", "updated_at", "status", "reasoning", "tokens",
    "tokenizer", "stats", "attachments", "pinned", "picked", "deleted_at",
)  # fmt: skip
ATTACHMENT_FIELDS = ("name", "text", "tokens")


def to_json(whole: WholeChat) -> dict[str, Any]:
    chat = whole.chat
    return {
        "format": FORMAT,
        "version": VERSION,
        **_fields_of(chat, CHAT_FIELDS),
        "id": chat.id.removeprefix(TEMPORARY),
        "settings": dict(chat.settings) if isinstance(chat.settings, Mapping) else {},
        "draft_attachments": [_fields_of(file, ATTACHMENT_FIELDS) for file in whole.draft_parts],
        "messages": list(map(_message_to_json, whole.messages)),
    }


def from_json(item: dict[str, Any]) -> WholeChat:
    if item.get("version") != VERSION:
        raise WarmchatError("It was exported by a newer Warmchat; update Warmchat to import it.")
    chat = _record(Chat, {"settings": {}} | _present(item, CHAT_FIELDS))
    chat = replace(
        chat, id=chat.id.replace(TEMPORARY, ""), prompt_date=date.fromisoformat(chat.prompt_date).isoformat()
    )
    messages, known = [_message(row, chat.id) for row in item["messages"]], set[str | None]([None])
    for message in messages:
        if message.parent_id not in known or message.id in known:
            raise WarmchatError("Its messages do not form a tree: there is a cycle, or one is missing.")
        if (message.role == "system") != (message.parent_id is None) or (
            message.role == "system" and message.deleted_at
        ):
            raise WarmchatError("Its system prompt is missing or in the wrong place.")
        known.add(message.id)
    if not messages:
        raise WarmchatError("It has no messages.")
    return WholeChat(chat, messages, _files(item.get("draft_attachments")))


def _fields_of(record: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _message_to_json(message: Message) -> dict[str, Any]:
    return _fields_of(message, MESSAGE_FIELDS) | {
        "tokens": b64encode(message.tokens).decode(),
        "stats": dict(message.stats),
        "attachments": [_fields_of(file, ATTACHMENT_FIELDS) for file in message.attachments],
    }


def _message(item: dict[str, Any], chat_id: str) -> Message:
    row = _present(item, MESSAGE_FIELDS)
    decoded = {"tokens": b64decode(row.get("tokens", "")), "parts": _files(row.get("attachments"))}
    return _record(Message, {"parent_id": None} | row | decoded | {"chat_id": chat_id})


def _files(rows: Any) -> tuple[StoredPart, ...]:
    return tuple(_record(StoredPart, _present(row, ATTACHMENT_FIELDS)) for row in rows or ())


def _present(row: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name in names and value is not None}


def _record(kind: type[R], row: dict[str, Any]) -> R:
    return checked(
        kind, {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}
    )
