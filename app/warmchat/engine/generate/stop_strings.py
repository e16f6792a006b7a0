"""Ends a reply at a stop string, without showing any part of that string."""

from collections.abc import Iterable
from dataclasses import replace

from warmchat.engine.protocol import Token


class StopStrings:
    """Filters a reply's tokens, holding them back while they may be the start of a stop string."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [text.encode(errors="replace") for text in texts]
        self._held: list[Token] = []
        self.reached = ""  # the stop string that has ended the reply

    def would_end(self, piece: bytes) -> bool:
        """Whether a token with these bytes would complete a stop string."""
        return any(text in self._data + piece for text in self._texts)

    def take(self, token: Token) -> list[Token]:
        """Add a token, and return the tokens that can be shown now.

        The token in which a stop string begins is cut off at that point.
        """
        self._held.append(token)
        data = self._data
        if found := [(at, text) for text in self._texts if (at := data.find(text)) >= 0]:
            start, text = min(found)
            self.reached, before = text.decode(), self._release(start)
            rest = start - sum(len(each.data) for each in before)
            cut, self._held = self._held[0], []
            return [*before, replace(cut, data=cut.data[:rest])] if rest else before
        doubtful = (at for at in range(len(data)) if any(text.startswith(data[at:]) for text in self._texts))
        return self._release(next(doubtful, len(data)))

    def flush(self) -> list[Token]:
        return self._release(len(self._data))

    @property
    def _data(self) -> bytes:
        return b"".join(token.data for token in self._held)

    def _release(self, length: int) -> list[Token]:
        released = []
        while self._held and (length := length - len(self._held[0].data)) >= 0:
            released.append(self._held.pop(0))
        return released
