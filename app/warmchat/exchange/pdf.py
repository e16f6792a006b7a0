"""Extracts the text of a PDF."""

from collections.abc import Iterator
from contextlib import closing
from threading import Lock

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from warmchat.base.errors import WarmchatError

MOST_PAGES = 2000
LINE_END_HYPHENS = dict.fromkeys((0xFFFE, 2))
SCANNED = 20  # a page with an image and fewer characters is a scan, which may have a stamp or page number
_ONE_AT_A_TIME = Lock()  # PDFium is not thread-safe


def pages(data: bytes, name: str) -> Iterator[str]:
    with _ONE_AT_A_TIME:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                yield from _pages(document, name)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
                raise WarmchatError(
                    "{} is locked with a password; save an unlocked copy first.", name
                ) from None
            raise WarmchatError("{} is a damaged PDF.", name) from None


def _pages(document: pypdfium2.PdfDocument, name: str) -> Iterator[str]:
    if len(document) > MOST_PAGES:
        raise WarmchatError("{} has {:,} pages, and the limit is {:,}.", name, len(document), MOST_PAGES)
    scans = 0
    for number in range(len(document)):
        with closing(document[number]) as page, closing(page.get_textpage()) as text:
            words = text.get_text_range().translate(LINE_END_HYPHENS).strip()
            pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            scans += len(words) < SCANNED and any(True for _ in pictures)
        if scans > len(document) * 3 / 4:
            raise WarmchatError(
                "{} is a scan, with pictures of its pages but no text; run OCR on it first.", name
            )
        yield words + "\n\n" * bool(words)
