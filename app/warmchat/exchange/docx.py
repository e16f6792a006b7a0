"""Extracts the text of a Word document."""

import io
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from warmchat.base.errors import WarmchatError
from warmchat.base.units import format_size

LARGEST_PART = 2**26  # bytes, unpacked
PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Skipped elements: a drawing's duplicate, the old copy of moved text, and paragraph properties (tab stops).
SKIPPED = ("Fallback", "moveFrom", "pPr")


def paragraphs(data: bytes, name: str) -> Iterator[str]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if PARTS[0] not in archive.namelist():
                raise WarmchatError(
                    "{} is not a text file, a PDF or a docx; save it as one of those first.", name
                )
            for part in (part for part in PARTS if part in archive.namelist()):
                if archive.getinfo(part).file_size > LARGEST_PART:
                    raise WarmchatError(
                        "{} unpacks to more than the limit of {}.", name, format_size(LARGEST_PART)
                    )
                with archive.open(part) as file:
                    yield from _lines(ElementTree.iterparse(file, ("start", "end")))
    except (BadZipFile, ElementTree.ParseError, zlib.error, EOFError, RuntimeError, ValueError, LookupError):
        raise WarmchatError("{} is damaged, and cannot be read.", name) from None


def _lines(events: Iterator[tuple[str, ElementTree.Element]]) -> Iterator[str]:
    """A line for each paragraph, and for each row of a table, with tabs between its cells."""
    line, skipping, cells = "", 0, 0
    for event, element in events:
        tag, step = element.tag.rpartition("}")[2], 1 if event == "start" else -1
        skipping += step * (tag in SKIPPED)
        cells += step * (tag == "tc")
        if event == "start":
            line += "- " * (tag == "numPr" and not line)
            continue
        if not skipping:
            line += (element.text or "") if tag == "t" else SIGNS.get(tag, "")
            line = line.rstrip(" ") + "\t" if tag == "tc" else line + " " * (tag == "p" and cells > 0)
            if tag in ("p", "tr") and not cells:
                yield line.rstrip() + "\n"
                line = ""
        element.clear()
