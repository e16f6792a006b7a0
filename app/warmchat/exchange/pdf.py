"""Extracts the text of a PDF, and draws its scanned pages."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from threading import Lock

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from warmchat.base.errors import WarmchatError
from warmchat.exchange import picture_files
from warmchat_storage.records import StoredPart

MOST_PAGES = 2000
LINE_END_HYPHENS = dict.fromkeys((0xFFFE, 2))
# A scan may have a page number or a scanner's stamp. A page is one if it has an image and fewer than SCANNED
# characters, or fewer than STAMPED with an image that covers half of it.
SCANNED, STAMPED = 20, 60
MOSTLY = 3 / 4  # a PDF with more scanned pages than this share is of no use without them
DRAWN_SIDE = 1754  # pixels: A4 at 150 to the inch
_ONE_AT_A_TIME = Lock()  # PDFium is not thread-safe


def pages(data: bytes, name: str, *, without_scans: bool = False) -> Generator[str, None, None]:
    """The text of each page. Unless the caller takes the scans elsewhere, too many of them are refused."""
    with _opened(data, name) as document:
        scanned = 0
        for words, is_scan in _texts(document):
            if (scanned := scanned + is_scan) > len(document) * MOSTLY and not without_scans:
                raise WarmchatError(
                    "{} is a scan, with pictures of its pages but no text; choose a model that can see, or "
                    "run OCR on it first.",
                    name,
                )
            yield "" if is_scan and without_scans else words + "\n\n" * bool(words)


def scans(data: bytes, name: str) -> tuple[list[StoredPart], int]:
    """The scanned pages as pictures, and how many are left out. All are, if a long text has too many."""
    with _opened(data, name) as document:
        numbers = [number for number, (_, is_scan) in enumerate(_texts(document)) if is_scan]
        if len(numbers) > picture_files.MOST_PAGES:
            if len(numbers) <= len(document) * MOSTLY:
                return [], len(numbers)
            raise WarmchatError(
                "{} has {:,} scanned pages, and the limit is {}; attach a part of it.",
                name,
                len(numbers),
                picture_files.MOST_PAGES,
            )
        return [_drawn(document, number, name) for number in numbers], 0


def _drawn(document: pypdfium2.PdfDocument, number: int, name: str) -> StoredPart:
    from warmchat.exchange.pictures import part_of  # slow to import, and most PDFs have no scans

    with (
        closing(document[number]) as page,
        closing(page.render(DRAWN_SIDE / max(*page.get_size(), 1))) as bitmap,
    ):
        return part_of(bitmap.to_pil(), picture_files.page_name(name, number + 1))


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[pypdfium2.PdfDocument]:
    with _ONE_AT_A_TIME:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                if len(document) > MOST_PAGES:
                    raise WarmchatError(
                        "{} has {:,} pages, and the limit is {:,}.", name, len(document), MOST_PAGES
                    )
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
                raise WarmchatError(
                    "{} is locked with a password; save an unlocked copy first.", name
                ) from None
            raise WarmchatError("{} is a damaged PDF.", name) from None


def _texts(document: pypdfium2.PdfDocument) -> Iterator[tuple[str, bool]]:
    """Each page's text, and whether the page is a scan."""
    for number in range(len(document)):
        with closing(document[number]) as page, closing(page.get_textpage()) as text:
            words = text.get_text_range().translate(LINE_END_HYPHENS).strip()
            pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]) if len(words) < STAMPED else ()
            least = 0 if len(words) < SCANNED else page.get_width() * page.get_height() / 2
            is_scan = any(_area(*each.get_bounds()) >= least for each in pictures)
        yield words, is_scan


def _area(left: float, bottom: float, right: float, top: float) -> float:
    return abs((right - left) * (top - bottom))
