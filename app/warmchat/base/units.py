"""Formatting of token counts, sizes and times for display, and parsing of sizes."""

import re

from warmchat.base.errors import SettingError
from warmchat.base.i18n import tr

SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def tokens(count: int) -> str:
    return tr("1 token") if count == 1 else tr("{:,} tokens", count)


def format_size(size: float) -> str:
    if size >= 2**30:
        return f"{size / 2**30:.2f}".rstrip("0").rstrip(".") + " GiB"
    if 0 < size < 2**16:
        return f"{max(1, round(size / 2**10))} KiB"
    return f"{round(size / 2**20, 1 if size < 10 * 2**20 else 0):g} MiB"


def format_milliseconds(time: float) -> str:
    return tr("{:.0f} ms", time) if time < 999.5 else tr("{:.1f} s", time / 1000)


def format_seconds(seconds: float) -> str:
    minutes, rest = divmod(max(1, round(seconds)), 60)
    return tr("{} min {} s", minutes, rest) if minutes else tr("{} s", rest)


def format_duration(seconds: float) -> str:
    """Format an estimated time, rounded coarsely so that it does not look exact."""
    if seconds < 55:
        return tr("{} s", max(1, round(seconds)) if seconds < 10 else round(seconds / 5) * 5)
    minutes = round(seconds / 60)
    return tr("{} min", minutes) if minutes < 90 else tr("{:.1f} h", seconds / 3600)


def parse_size(text: str) -> int:
    match = SIZE.fullmatch(text.strip())
    if not match:
        raise SettingError("{!r} is not a size; write it like 500MB or 8GiB.", text)
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)
