"""Full-text search. Text is cut into terms here, since none of FTS5's tokenizers suits a chat."""

import re
import unicodedata
from collections.abc import Iterable
from string import punctuation

from sqlalchemy import Connection

# Scripts written without spaces are indexed sign by sign: trigrams would miss two-character words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
TERM = re.compile(f"[^\\W_{UNSPACED}]+|[^\\s\\x00-\\x1f\\x7f]")
ACCENTS = re.compile("[\u0300-\u036f]")
# FTS5's ascii tokenizer splits at ASCII punctuation only, so its full-width twin is a term like any other.
WIDENED = {sign: chr(ord(sign) + 0xFEE0) for sign in punctuation}
QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
MOST_TERMS = 64
# Until this is run, the index still holds the words of erased messages.
PURGE = "INSERT INTO search (search) VALUES ('optimize')"


def terms(text: str) -> str:
    plain = text.lower() if text.isascii() else _fold(text)
    return _replaced(" ".join(TERM.findall(plain)), WIDENED)


def query(words: str) -> str:
    """Messages that hold every word, or a longer one that begins so. Nothing in it is an operator."""
    phrases = [found[:MOST_TERMS] for word in words.split()[:MOST_TERMS] if (found := terms(word).split())]
    return " ".join(f'"{" ".join(phrase)}"' + "*" * (len(phrase[-1]) > 1) for phrase in phrases)


def put(connection: Connection, texts: Iterable[tuple[int, str]]) -> None:
    """By message number. A trigger takes out the messages that are erased."""
    if rows := [(number, terms(text)) for number, text in texts]:
        connection.exec_driver_sql("INSERT OR REPLACE INTO search (rowid, terms) VALUES (?, ?)", rows)


def _fold(text: str) -> str:
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _replaced(unicodedata.normalize("NFC", plain), QUOTES)


def _replaced(text: str, signs: dict[str, str]) -> str:
    """Several times as fast as str.translate, which matters to an import."""
    for sign, other in signs.items():
        text = text.replace(sign, other)
    return text
