"""What prompt building needs from a model's tokenizer."""

import codecs
from collections.abc import Iterable, Sequence
from typing import Protocol


class Vocabulary(Protocol):
    digest: str
    markers: Sequence[str]  # text that the tokenizer turns into a control or user-defined token
    bos_text: str
    eos_text: str
    leading_token: int | None  # what every prompt has to begin with

    def tokenize(self, text: str) -> list[int]:
        """Markers become their tokens. Nothing is added at either end."""

    def piece(self, token: int) -> bytes:
        """The bytes that a token stands for, markers included."""


def spell(vocabulary: Vocabulary, tokens: Iterable[int]) -> bytes:
    return b"".join(map(vocabulary.piece, tokens))


def readable(data: bytes) -> tuple[str, bool]:
    """The text so far, and whether it is all: a token can end in the middle of a character."""
    text, used = codecs.utf_8_decode(data, "replace", False)
    return text, used == len(data)
