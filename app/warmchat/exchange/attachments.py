"""Reads an attached file: a picture, a PDF, a docx, or plain text in any common encoding."""

import codecs
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr
from warmchat.base.units import format_size
from warmchat.exchange.picture_files import LARGEST_PICTURE, SUFFIXES, is_picture
from warmchat_storage.records import StoredPart

LARGEST_FILE, LARGEST_DOCUMENT = 2**22, 2**26  # in bytes: a text file, and a PDF or docx
LONGEST_TOKEN = 16  # no real text averages more characters in a token than this
# Byte order marks. UTF-32 comes first, because its little-endian mark begins with UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
LEGACY_ENCODINGS = ["gb18030", "big5", "cp932", "euc_kr", "cp1252", "cp1251", "utf_16_le", "utf_16_be"]
SHORT_TEXT = 32  # fewer bytes are too few to detect an encoding, so GB2312 (Chinese) is tried first
PDF, ZIP, OLD_OFFICE = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
DOCUMENTS = (PDF, ZIP)  # the first bytes of the formats that have a reader
CONTROL_CHARACTERS = dict.fromkeys([*range(8), *range(14, 26), *range(28, 32)])


def read_attachment(path: Path, context: int = 0, *, sees: bool = False) -> list[StoredPart]:
    """Read a file as the parts to attach. If the model `sees`, a PDF's scanned pages become pictures.

    If `context` gives the context size in tokens, a PDF or docx that is far longer is refused early.
    """
    data = _read(path)
    if is_picture(data) or (data and path.suffix.lower() in SUFFIXES and not data.startswith(DOCUMENTS)):
        from warmchat.exchange.pictures import read_pictures  # slow to import, and seldom needed

        return read_pictures(data, path.name)
    if sees and data.startswith(PDF) and len(data) <= LARGEST_DOCUMENT:
        from warmchat.exchange import pdf

        scans, left_out = pdf.scans(data, path.name)
        if scans or left_out:
            with closing(pdf.pages(data, path.name, without_scans=not left_out)) as pages:
                text = _gather(pages, path.name, context)
            name = tr("{} (without its {} scanned pages)", path.name, left_out) if left_out else path.name
            return [_document(text, name), *scans] if text.strip() else scans
    return [_read_text_part(data, path, context)]


def _read_text_part(data: bytes, path: Path, context: int) -> StoredPart:
    if data.startswith(OLD_OFFICE):
        raise WarmchatError(
            "{} is locked or in an old Office format; save it as a plain docx first.", path.name
        )
    if not data.startswith(DOCUMENTS):
        return StoredPart(path.name, decode(data, path.name))
    if len(data) > LARGEST_DOCUMENT:
        raise WarmchatError("{} is larger than the limit of {}.", path.name, format_size(LARGEST_DOCUMENT))
    with closing(_sections(data, path.name)) as sections:
        return _document(_gather(sections, path.name, context), path.name)


def _document(text: str, name: str) -> StoredPart:
    return StoredPart(name, _tidy(text.encode(errors="replace").decode(), name).strip("\n"))


def read_text(path: Path) -> str:
    return decode(_read(path), path.name)


def _read(path: Path) -> bytes:
    """Read the file, but at most one byte past its size limit, which is enough to tell it is too large."""
    with _naming(path), path.open("rb") as file:
        start = file.read(LARGEST_FILE + 1)
        limit = LARGEST_PICTURE if is_picture(start) else LARGEST_DOCUMENT * start.startswith(DOCUMENTS)
        return start + file.read(max(0, limit + 1 - len(start)))


def check_exists(path: Path) -> None:
    with _naming(path):
        path.stat()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarmchatError("Could not read {}: {}.", path, error.strerror) from error


def _sections(data: bytes, name: str) -> Generator[str, None, None]:
    """The pages of a PDF, or the paragraphs of a docx. Every zip archive is taken for a docx."""
    from warmchat.exchange import docx, pdf  # slow to import, and seldom needed

    yield from docx.paragraphs(data, name) if data.startswith(ZIP) else pdf.pages(data, name)


def _gather(sections: Iterable[str], name: str, context: int) -> str:
    gathered, length = [], 0
    for section in sections:
        gathered.append(section)
        if (length := length + len(section)) > LARGEST_FILE:
            raise WarmchatError("{} has more than the limit of {:,} characters.", name, LARGEST_FILE)
        if 0 < context * LONGEST_TOKEN < length:
            raise WarmchatError(
                "{} is far longer than the context of {:,} tokens; attach a part of it.", name, context
            )
    return "".join(gathered).translate(CONTROL_CHARACTERS)


def decode(data: bytes, name: str, *, typed: bool = False) -> str:
    """Decode text, turning all line ends into newlines so that a document is the same from any system.

    A control character marks a file as binary, but is allowed in input that the user `typed`.
    """
    if len(data) > LARGEST_FILE:
        raise WarmchatError("{} is larger than the limit of {}.", name, format_size(LARGEST_FILE))
    text = None if data.startswith(DOCUMENTS) else _guess(data)
    if text is None and 0 not in data and not data.startswith(DOCUMENTS):
        raise WarmchatError("{} is not text in an encoding that can be read; save it as UTF-8 first.", name)
    if text is None or (not typed and text.translate(CONTROL_CHARACTERS) != text):
        raise WarmchatError(
            "{} is not a text file, a picture, a PDF or a docx; save it as one of those first.", name
        )
    return _tidy(text, name)


def _tidy(text: str, name: str) -> str:
    if not text.strip():
        raise WarmchatError("{} is empty, or has no text.", name)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _guess(data: bytes) -> str | None:
    """Decode text of unknown encoding. Returns None if no encoding fits."""
    encoding = next((encoding for mark, encoding in MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data.count(0) > len(data) // 8:
        # Mostly Latin text in UTF-16 with no mark: its zero bytes give the byte order away.
        encoding = "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
    # Accept a few stray bytes, as a log may have. If the encoding were wrong, most of the non-ASCII
    # characters would be broken.
    broken, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    return text if broken * 8 < beyond_ascii else _guess_legacy(data)


def _guess_legacy(data: bytes) -> str | None:
    # Western text is nearly all ASCII, with isolated high bytes. Detectors often get it wrong, so try it
    # first.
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
