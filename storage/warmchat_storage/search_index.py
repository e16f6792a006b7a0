"""Full-text search. Text is cut into terms here, since none of FTS5's tokenizers suits a chat."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import Connection

# Scripts written without spaces are indexed sign by sign: trigrams would miss two-character words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
TERM = re.compile(f"[^\\W_{UNSPACED}]+|[^\\s\\x00-\\x1f\\x7f]")
ACCENTS = re.compile("[\u0300-\u036f]")
# FTS5's ascii tokenizer splits at ASCII punctuation only, so its full-width twin is a term like any other.
WIDENED = {code: code + 0xFEE0 for code in range(0x21, 0x7F) if not chr(code).isalnum()}
QUOTES = str.maketrans("‘’“”", "''\"\"")
MOST_TERMS = 64
# Until this is run, the index still holds the words of erased messages.
PURGE = "INSERT INTO search (search) VALUES ('optimize')"


def terms(text: str) -> str:
    plain = text.lower() if text.isascii() else _fold(text)
    return " ".join(TERM.findall(plain)).translate(WIDENED)


def query(words: str) -> str:
    """Messages that hold every word, or a longer one that begins so. Nothing in it is an operator."""
    phrases = [found[:MOST_TERMS] for word in words.split()[:MOST_TERMS] if (found := terms(word).split())]
    return " ".join(f'"{" ".join(phrase)}"' + "*" * (len(phrase[-1]) > 1) for phrase in phrases)


def put(connection: Connection, texts: Iterable[tuple[int, str]]) -> None:
    """By message number. A trigger takes out the messages that are erased."""
    if rows := [(number, terms(text)) for number, text in texts]:
        connection.exec_driver_sql("INSERT OR REPLACE INTO search (rowid, terms) VALUES (?, ?)", rows)


def _fold(text: str) -> str:
    return unicodedata.normalize(
        "NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    ).translate(QUOTES)
