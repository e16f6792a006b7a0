"""Finding chats by their titles, and messages by their words."""

import re
from dataclasses import dataclass

from warmchat.messages.text import storable
from warmchat_storage.chat_store import ChatStore

LONGEST_QUERY = 500
BEFORE, AFTER = 12, 80  # characters of a snippet around the first word found


@dataclass(frozen=True)
class Found:
    """One search result: a chat whose title matches, or a message that does."""

    chat_id: str
    title: str
    message_id: str | None = None  # None when only the title matches
    snippet: str = ""


class Search:
    """Searches the titles and messages of chats."""

    def __init__(self, store: ChatStore) -> None:
        self._store = store

    def find(self, words: str, most: int | None = None) -> list[Found]:
        """Return matching titles, then matching messages on any branch, each newest first.

        Copies of a message count once. A title is left out if one of its chat's messages is listed.
        """
        words = storable(words[:LONGEST_QUERY])
        if not (wanted := words.casefold().split()):
            return []
        titled = [
            Found(chat_id, title)
            for chat_id, title in self._store.titles()
            if all(word in title.casefold() for word in wanted)
        ]
        hits = {
            (hit.chat_id, hit.created_at, hit.text): hit for hit in reversed(self._store.search(words, most))
        }
        said = [
            Found(hit.chat_id, hit.title, hit.message_id, snippet(hit.text, words))
            for hit in reversed(hits.values())
        ]
        saying = {found.chat_id for found in said}
        return [*[found for found in titled if found.chat_id not in saying][:most], *said]


def pattern(words: str) -> re.Pattern[str]:
    """Build a pattern that matches any of the words, trying the longest first."""
    return re.compile("|".join(map(re.escape, sorted(words.split(), key=len, reverse=True))), re.IGNORECASE)


def snippet(text: str, words: str) -> str:
    match = pattern(words).search(text)
    start = max(0, match.start() - BEFORE) if match else 0
    return "…" * bool(start) + " ".join(text[start : start + BEFORE + AFTER].split())
