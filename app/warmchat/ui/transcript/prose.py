"""Blocks for paragraphs, headings and tables, including their formulas."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QFontMetricsF, QGuiApplication, QTextCursor, QTextDocument, QTextOption

from warmchat.markdown.inline import SLOT, Formula, plain
from warmchat.ui.transcript.blocks import Block
from warmchat.ui.transcript.formulas import Outline, outlines
from warmchat.ui.widgets import theme

CELL, TABLE_END = "\ufdd0", "\ufdd1"  # Qt's markers for tables in a document's raw text
FORMULA_SCALE = 1.13  # the maths font has a small x-height


class Prose(Block):
    """A block of rich text. Each formula is shown as source until its image is ready."""

    def __init__(self, pixels: int, shade: str) -> None:
        super().__init__(pixels, shade)
        self.document.setDefaultStyleSheet(theme.sheet("prose.css", code_size=round(pixels * 0.88)))
        self._drawn: dict[Formula, Outline] = {}
        self._awaited: set[Formula] = set()

    @property
    def unfinished(self) -> bool:
        return bool(self._awaited)

    @property
    def links(self) -> list[str]:
        found = (each.toCharFormat().anchorHref() for each in self.document.allFormats())
        return list(dict.fromkeys(filter(None, found)))

    def gap_after(self, before: Block) -> int:
        return round(self.pixels * 1.2) if self.piece.content.startswith("<h") else super().gap_after(before)

    def refine(self, deadline: float) -> bool:
        """Draw the formulas once all of them are ready, so that the text reflows only once."""
        if ready := bool(self._awaited) and not any(map(outlines().is_making, self._awaited)):
            self._fill()
        return ready

    def _fill(self) -> None:
        formulas, (first, *rest) = self.piece.formulas, self.piece.content.split(SLOT)
        known = ((formula, self._drawn.get(formula) or outlines().get(formula)) for formula in formulas)
        self._drawn = {formula: outline for formula, outline in known if outline}
        self._awaited = set(filter(outlines().is_making, formulas)) if formulas else set()
        self.document.clear()
        self.document.setHtml(first + "".join(self._html(number) + text for number, text in enumerate(rest)))

    def _html(self, number: int) -> str:
        formula = self.piece.formulas[number]
        if not (outline := self._drawn.get(formula)):
            return f'<span class="source">{"<br>".join(plain(formula.source).splitlines())}</span>'
        middle = QFontMetricsF(self.document.defaultFont()).xHeight() / 4  # where Qt centres a picture
        ratio = max(screen.devicePixelRatio() for screen in QGuiApplication.screens())
        image = outline.picture(self.pixels * FORMULA_SCALE, middle, theme.colour(self.shade), ratio)
        self.document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"formula:{number}"), image)
        size = image.deviceIndependentSize()
        measures = f'width="{size.width():.0f}" height="{size.height():.0f}"'
        return f'<img src="formula:{number}" {measures} style="vertical-align: middle">'

    def _selected(self, cursor: QTextCursor) -> str:
        """Return the selected text, with each formula's image replaced by its LaTeX source."""
        drawn = [formula.source for formula in self.piece.formulas if formula in self._drawn]
        first, *rest = self._as_lines(cursor).split(SLOT)
        sources = drawn[self._raw(0, cursor.selectionStart()).count(SLOT) :]
        return first + "".join(source + text for source, text in zip(sources, rest, strict=False))

    def _as_lines(self, cursor: QTextCursor) -> str:
        """Return the selected text, with tabs between table cells and line breaks between rows."""
        first, *cells = self._raw(cursor.selectionStart(), cursor.selectionEnd()).split(CELL)
        columns = self.piece.content.count("</th>") or 1
        passed = self._raw(0, cursor.selectionStart()).count(CELL)
        text = first + "".join(
            ("\t" if number % columns else "\n") + cell for number, cell in enumerate(cells, passed)
        )
        return text.replace(TABLE_END, "").replace("\u2028", "\n").replace("\u2029", "\n").strip("\n")

    def _raw(self, start: int, end: int) -> str:
        """Slice the document's raw text by Qt's positions, which count UTF-16 code units."""
        return (
            self.document.toRawText()
            .encode("utf-16-le", "replace")[2 * start : 2 * end]
            .decode("utf-16-le", "replace")
        )


class Wide(Prose):
    """A table or a displayed formula, which scrolls sideways rather than breaking its words."""

    wrap = QTextOption.WrapMode.WordWrap
