"""Reading a text file, however it was saved."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from warmchat.errors import WarmchatError
from warmchat.units import format_size
from warmchat_storage.records import Attachment

LARGEST_FILE = 2**22
# UTF-32 first: its little-endian mark begins with UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
LEGACY_ENCODINGS = ["gb18030", "big5", "cp932", "euc_kr", "cp1252", "cp1251", "utf_16_le", "utf_16_be"]
SHORT_TEXT = 32  # bytes; too few for a detector, so common Chinese is tried first
DOCUMENT_SIGNATURES = (b"%PDF-", b"PK\x03\x04")
CONTROL_CHARACTERS = dict.fromkeys([*range(8), *range(14, 26), *range(28, 32)])


def read_attachment(path: Path) -> Attachment:
    return Attachment(path.name, read_text(path))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise WarmchatError(f"Could not read {path}: {error.strerror}.") from error
    return decode(data, path.name)


def decode(data: bytes, name: str, *, typed: bool = False) -> str:
    """Line ends become plain newlines, so that a document is the same from any system.

    A control character marks a file as binary, but may stand in what was `typed`.
    """
    if len(data) > LARGEST_FILE:
        raise WarmchatError(f"{name} is larger than the limit of {format_size(LARGEST_FILE)}.")
    text = None if data.startswith(DOCUMENT_SIGNATURES) else _guess(data)
    if text is None or (not typed and text.translate(CONTROL_CHARACTERS) != text):
        raise WarmchatError(f"{name} is not a text file; save it as plain text first.")
    if not text.strip():
        raise WarmchatError(f"{name} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _guess(data: bytes) -> str | None:
    encoding = next((encoding for mark, encoding in MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data.count(0) > len(data) // 8:
        # Mostly Latin text in UTF-16 with no mark: its zero bytes give the byte order away.
        encoding = "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return _guess_legacy(data)


def _guess_legacy(data: bytes) -> str | None:
    # Western text is nearly all ASCII, with other bytes one at a time; detectors mistake that for much else.
    if (
        0 not in data
        and not re.search(rb"[\x80-\xff]{4}", data)
        and sum(b > 127 for b in data) < len(data) / 4
    ):
        with suppress(UnicodeDecodeError):
            return data.decode("cp1252")

    if len(data) < SHORT_TEXT:
        with suppress(UnicodeDecodeError):
            return data.decode("gb2312")

    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=LEGACY_ENCODINGS).best()
    return str(best) if best else None
