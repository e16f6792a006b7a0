"""Sizes in bytes, written for people."""

import re

from warmchat.errors import SettingError

SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def tokens(count: int) -> str:
    return "1 token" if count == 1 else f"{count:,} tokens"


def format_size(size: float) -> str:
    if size >= 2**30:
        return f"{size / 2**30:.2f}".rstrip("0").rstrip(".") + " GiB"
    return f"{size / 2**20:.0f} MiB"


def parse_size(text: str) -> int:
    match = SIZE.fullmatch(text.strip())
    if not match:
        raise SettingError(f"{text!r} is not a size; write it like 500MB or 8GiB.")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)
