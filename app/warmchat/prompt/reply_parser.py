"""Splits a reply into reasoning and answer while its bytes arrive."""

import codecs
from typing import Literal

from warmchat.messages.parts import Reasoning, Text
from warmchat.prompt.reasoning import CONVENTIONS, DIRECT_ANSWER, OPENINGS, Convention

Piece = Text | Reasoning


class ReplyParser:
    """An incremental parser. Each call returns only new text, and how the bytes were split does not matter.

    Half a character, and what may be the start of a marker, are held back until more arrives.
    """

    def __init__(self, opened: Convention | None) -> None:
        """`opened` is the convention whose opening marker the prompt has already written, if any."""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._state: Literal["start", "reasoning", "answer"] = "reasoning" if opened else "start"
        self._closing = opened.closing if opened else ""
        self._pending = ""
        self._strips = opened is not None  # white space after a marker is dropped

    def feed(self, data: bytes) -> list[Piece]:
        self._pending += self._decoder.decode(data)
        return self._take(final=False)

    def finish(self) -> list[Piece]:
        """Return what was held back. Half a character is dropped, since a continued reply completes it."""
        return self._take(final=True)

    def _take(self, *, final: bool) -> list[Piece]:
        pieces: list[Piece] = []
        if self._state == "start":
            self._find_opening(final=final)
        if self._state == "reasoning":
            pieces.append(Reasoning(self._take_reasoning(final=final)))
        if self._state == "answer":
            pieces.append(Text(self._strip()))
            self._pending = ""
        return [piece for piece in pieces if piece.text]

    def _find_opening(self, *, final: bool) -> None:
        start = self._pending.lstrip()
        if start.startswith(DIRECT_ANSWER):
            self._state, self._pending = "answer", start.removeprefix(DIRECT_ANSWER)
        elif found := next((each for each in CONVENTIONS if start.startswith(each.opening)), None):
            self._state, self._pending = "reasoning", start.removeprefix(found.opening)
            self._closing, self._strips = found.closing, True
        elif final or not any(opening.startswith(start) for opening in OPENINGS):
            self._state = "answer"

    def _take_reasoning(self, *, final: bool) -> str:
        text, closed, rest = self._strip().partition(self._closing)
        if closed:
            self._state, self._pending, self._strips = "answer", rest, True
            return text.rstrip()
        if not final:
            halves = (self._closing[:length] for length in range(len(self._closing) - 1, 0, -1))
            text = text.removesuffix(next(filter(text.endswith, halves), ""))
        self._pending = self._pending[len(text := text.rstrip()) :]
        return text

    def _strip(self) -> str:
        if self._strips:
            self._pending = self._pending.lstrip()
            self._strips = not self._pending
        return self._pending
