"""Amounts, written for people."""

import re

from warmchat.errors import SettingError

SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def tokens(count: int) -> str:
    return "1 token" if count == 1 else f"{count:,} tokens"


def format_size(size: float) -> str:
    if size >= 2**30:
        return f"{size / 2**30:.2f}".rstrip("0").rstrip(".") + " GiB"
    return f"{size / 2**20:.{1 if 0 < size < 9.5 * 2**20 else 0}f} MiB"


def format_milliseconds(time: float) -> str:
    return f"{time:.0f} ms" if time < 999.5 else f"{time / 1000:.1f} s"


def format_duration(seconds: float) -> str:
    """Rounded as an estimate should be."""
    if seconds < 55:
        return f"{max(1, round(seconds)) if seconds < 10 else round(seconds / 5) * 5} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{seconds / 3600:.1f} h"


def parse_size(text: str) -> int:
    match = SIZE.fullmatch(text.strip())
    if not match:
        raise SettingError(f"{text!r} is not a size; write it like 500MB or 8GiB.")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)
