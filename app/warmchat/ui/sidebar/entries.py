"""Builds the rows of the sidebar's list, as plain values."""

from collections.abc import Sequence
from datetime import date
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QDate, QLocale

from warmchat.base.i18n import tr
from warmchat.chat.search import Found
from warmchat.settings.values import server_of
from warmchat_storage.records import ChatSummary, is_temporary


class Place(Enum):
    """Which list of chats the sidebar shows."""

    CHATS = auto()
    ARCHIVE = auto()
    TRASH = auto()


class Entry(NamedTuple):
    """One row of the list: a heading, a chat or a search result."""

    title: str
    chat_id: str | None = None  # None for a heading
    warm: bool = False  # the chat's latest turn is in the disk cache
    replying: bool = False
    on_server: bool = False
    message_id: str | None = None  # the matching message, in a search result
    snippet: str = ""


def grouped(chats: Sequence[ChatSummary], warm: set[str], replying: set[str], today: date) -> list[Entry]:
    """List chats under headings: temporary chats, pinned chats, and then the rest by date."""

    def group(chat: ChatSummary) -> str:
        if is_temporary(chat.id) or chat.pinned:
            return tr("Pinned") if chat.pinned else tr("Temporary")
        day = date.fromtimestamp(chat.updated_at)
        return headings.get(day) or headings.setdefault(day, _heading(day, today))

    headings: dict[date, str] = {}
    listed = []
    for heading, members in groupby(
        sorted(chats, key=lambda chat: (not is_temporary(chat.id), not chat.pinned)), group
    ):
        listed.append(Entry(heading))
        listed += (
            Entry(
                chat.title,
                chat.id,
                chat.id in warm,
                chat.id in replying,
                bool(server_of(str(chat.settings.get("model")))),
            )
            for chat in members
        )
    return listed


def results(found: Sequence[Found]) -> list[Entry]:
    return [
        Entry(each.title, each.chat_id, message_id=each.message_id, snippet=each.snippet) for each in found
    ]


def _heading(day: date, today: date) -> str:
    age = (today - day).days
    if age < 7:
        return tr("Today") if age <= 0 else tr("Yesterday") if age == 1 else tr("Last 7 days")
    form = tr("MMMM") if day.year == today.year else tr("MMMM yyyy")
    return QLocale().toString(QDate(day.year, day.month, 1), form)
