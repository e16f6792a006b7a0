"""Parsing stored JSON lazily, and without failing on damaged values."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any


def lenient(text: str) -> object:
    """Parse JSON. Invalid JSON is returned as text for the caller to reject, so its chat still loads."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return text


class LazyJson(Mapping[str, Any]):
    """A JSON object that is parsed only when used.

    A long chat holds the statistics of thousands of replies, and shows only a few of them.
    """

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def __getitem__(self, key: str) -> Any:
        return _parse(self._text)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(_parse(self._text))

    def __len__(self) -> int:
        return len(_parse(self._text))

    def __bool__(self) -> bool:
        return self._text != "{}"

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, LazyJson) and self._text == other._text) or super().__eq__(other)


@lru_cache(maxsize=64)
def _parse(text: str) -> dict[str, Any]:
    parsed = lenient(text)
    return parsed if isinstance(parsed, dict) else {}
