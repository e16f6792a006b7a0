"""The full-text search index. Text is split into terms here, because no FTS5 tokenizer suits chats."""

import re
import unicodedata
from collections.abc import Iterable
from string import punctuation

from sqlalchemy import Connection

# Scripts written without spaces are indexed by character, since trigrams would miss two-character words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
TERM = re.compile(f"[^\\W_{UNSPACED}]+|[^\\s\\x00-\\x1f\\x7f]")
ACCENTS = re.compile("[\u0300-\u036f]")
# FTS5's ascii tokenizer discards ASCII punctuation. Indexing the full-width forms keeps it searchable.
WIDENED = {sign: chr(ord(sign) + 0xFEE0) for sign in punctuation}
QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
MOST_TERMS = 64
# Until this is run, the index still holds the words of erased messages.
PURGE = "INSERT INTO search (search) VALUES ('optimize')"


def terms(text: str) -> str:
    plain = text.lower() if text.isascii() else _fold(text)
    return _replaced(" ".join(TERM.findall(plain)), WIDENED)


def query(words: str) -> str:
    """Build an FTS5 query for messages that contain every word as a prefix. No word acts as an operator."""
    phrases = [found[:MOST_TERMS] for word in words.split()[:MOST_TERMS] if (found := terms(word).split())]
    return " ".join(f'"{" ".join(phrase)}"' + "*" * (len(phrase[-1]) > 1) for phrase in phrases)


def put(connection: Connection, texts: Iterable[tuple[int, str]]) -> None:
    """Index texts by message number. A trigger removes a message from the index when its row is deleted."""
    if rows := [(number, terms(text)) for number, text in texts]:
        connection.exec_driver_sql("INSERT OR REPLACE INTO search (rowid, terms) VALUES (?, ?)", rows)


def _fold(text: str) -> str:
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _replaced(unicodedata.normalize("NFC", plain), QUOTES)


def _replaced(text: str, signs: dict[str, str]) -> str:
    """Replace characters. This is several times as fast as str.translate, which matters when importing."""
    for sign, other in signs.items():
        text = text.replace(sign, other)
    return text
