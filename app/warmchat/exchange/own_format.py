"""Warmchat's JSON: a chat with every branch and attachment, which imports back as it was."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any, TypeVar

from warmchat.base.errors import WarmchatError
from warmchat.messages.text import storable
from warmchat_storage.records import TEMPORARY, Chat, Message, StoredPart, WholeChat, checked

FORMAT, VERSION = "warmchat", 1
R = TypeVar("R", Chat, Message, StoredPart)


def to_json(whole: WholeChat) -> dict[str, Any]:
    chat = whole.chat
    return {
        "format": FORMAT,
        "version": VERSION,
        **vars(chat),
        "id": chat.id.removeprefix(TEMPORARY),
        "settings": dict(chat.settings) if isinstance(chat.settings, Mapping) else {},
        "draft_attachments": list(map(vars, whole.draft_files)),
        "messages": list(map(_message_to_json, whole.messages)),
    }


def from_json(item: dict[str, Any]) -> WholeChat:
    if item.get("version") != VERSION:
        raise WarmchatError("It was exported by a newer Warmchat; update Warmchat to import it.")
    chat = _record(Chat, {"settings": {}} | _present(item))
    chat = replace(
        chat, id=chat.id.replace(TEMPORARY, ""), prompt_date=date.fromisoformat(chat.prompt_date).isoformat()
    )
    messages, known = [_message(_present(row), chat.id) for row in item["messages"]], set[str | None]([None])
    for message in messages:
        if message.parent_id not in known or message.id in known:
            raise WarmchatError("Its messages do not form a tree: there is a cycle, or one is missing.")
        if (message.role == "system") != (message.parent_id is None) or (
            message.role == "system" and message.deleted_at
        ):
            raise WarmchatError("It does not begin with a system prompt, and with nothing else.")
        known.add(message.id)
    if not messages:
        raise WarmchatError("It has no messages.")
    return WholeChat(chat, messages, _files(item.get("draft_attachments")))


def _message_to_json(message: Message) -> dict[str, Any]:
    row = {name: value for name, value in vars(message).items() if name != "chat_id"}
    files = list(map(vars, message.attachments))
    return row | {
        "tokens": b64encode(message.tokens).decode(),
        "stats": dict(message.stats),
        "attachments": files,
    }


def _message(row: dict[str, Any], chat_id: str) -> Message:
    decoded = {"tokens": b64decode(row.get("tokens", "")), "attachments": _files(row.get("attachments"))}
    return _record(Message, {"parent_id": None} | row | decoded | {"chat_id": chat_id})


def _files(rows: Any) -> tuple[StoredPart, ...]:
    return tuple(_record(StoredPart, _present(row)) for row in rows or ())


def _present(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value is not None}


def _record(kind: type[R], row: dict[str, Any]) -> R:
    return checked(
        kind, {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}
    )
