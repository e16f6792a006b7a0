"""Recognises picture files and data URLs. Unlike `pictures`, this is quick to import."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from urllib.parse import unquote

from warmchat.base.i18n import tr

LARGEST_PICTURE = 2**26  # bytes
MOST_PAGES = 30  # of one scan, each of which becomes a picture
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif")
FIRST_BYTES = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0|II[*+]\0|MM\0[*+]|....ftyp(he[iv]|m[is]f1|avi)",
    re.DOTALL,
)
DATA_URL = re.compile(r"data:[^,]*;base64,", re.IGNORECASE)


def is_picture(start: bytes) -> bool:
    return FIRST_BYTES.match(start) is not None


def page_name(name: str, number: int) -> str:
    return tr("{}, page {}", name, number)


def media_type(stored: bytes) -> str:
    return "image/png" if stored.startswith(b"\x89PNG") else "image/jpeg"


def to_data_url(stored: bytes) -> str:
    return f"data:{media_type(stored)};base64,{b64encode(stored).decode()}"


def from_data_url(url: str) -> bytes | None:
    """The bytes in a data URL, or None for any other text. No address is ever fetched."""
    with suppress(ValueError):
        if head := DATA_URL.match(url):
            return b64decode(unquote(url[head.end() :]) + "==", altchars=b"-_")
    return None
