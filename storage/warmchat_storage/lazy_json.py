"""Stored JSON that is seldom looked at."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


def lenient(text: str) -> object:
    """A damaged value comes back as its text, for the caller to refuse, and takes no chat with it."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return text


class LazyJson(Mapping[str, Any]):
    """Parsed on first use: a long chat has thousands of replies' figures, and shows those of a few."""

    __slots__ = ("_parsed", "_text")

    def __init__(self, text: str) -> None:
        self._text = text
        self._parsed: dict[str, Any] | None = None

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        return self._text != "{}"

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, LazyJson) and self._text == other._text) or super().__eq__(other)

    @property
    def _values(self) -> dict[str, Any]:
        if self._parsed is None:
            parsed = lenient(self._text)
            self._parsed = parsed if isinstance(parsed, dict) else {}
        return self._parsed
