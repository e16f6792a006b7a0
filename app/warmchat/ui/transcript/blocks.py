"""One piece of a message, laid out in a text document of its own."""

from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name
from pygments.token import _TokenType
from pygments.util import ClassNotFound
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTextCharFormat, QTextCursor, QTextDocument, QTextOption

from warmchat.ui import theme
from warmchat.ui.transcript.markdown import Piece


class Block:
    """Positions are relative to the block's own top left corner."""

    gap = 12  # to the block before

    def __init__(self, pixels: int) -> None:
        self.document = QTextDocument(undoRedoEnabled=False, documentMargin=0, indentWidth=26)
        self.document.setDefaultFont(theme.font(pixels))
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document.setDefaultTextOption(option)
        self.piece = Piece("plain", "")
        self.origin = QPointF()  # of the text
        self.top = self.width = self.height = 0.0

    def show(self, piece: Piece, *, growing: bool) -> bool:
        """Whether anything changed."""
        changed = piece != self.piece
        if changed:
            self._fill(piece)
        self.piece = piece
        return changed

    def lay_out(self, width: float) -> None:
        self.width, self.height = width, self._text_height(width)

    def paint_frame(self, painter: QPainter) -> None:
        """What lies behind the text."""

    def _fill(self, piece: Piece) -> None:
        self.document.setPlainText(piece.content)

    def _text_height(self, width: float) -> float:
        if self.document.textWidth() != width:
            self.document.setTextWidth(width)
        return self.document.size().height()


class Prose(Block):
    def __init__(self, pixels: int) -> None:
        super().__init__(pixels)
        self.document.setDefaultStyleSheet(theme.sheet("prose.css"))

    def _fill(self, piece: Piece) -> None:
        self.gap = 4 if piece.kind == "item" else 16 if piece.content.startswith("<h") else 9
        self.document.setHtml(piece.content)


class Bubble(Block):
    """The user's own text, exactly as typed."""

    PADDING = QPointF(14, 10)

    def lay_out(self, width: float) -> None:
        self.width = width
        self.height = self._text_height(round(width * 0.85) - 2 * self.PADDING.x()) + 2 * self.PADDING.y()
        # Right-to-left text hugs the far edge of the document, so its bubble cannot shrink.
        backwards = self.document.firstBlock().textDirection() == Qt.LayoutDirection.RightToLeft
        used = self.document.textWidth() if backwards else self.document.idealWidth()
        self.origin = QPointF(width - int(used) - 1 - self.PADDING.x(), self.PADDING.y())

    def paint_frame(self, painter: QPainter) -> None:
        left = self.origin.x() - self.PADDING.x()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("bubble"))
        painter.drawRoundedRect(QRectF(left, 0, self.width - left, self.height), 14, 14)


class Code(Block):
    HEADING = 30

    def __init__(self, pixels: int) -> None:
        super().__init__(pixels)
        self.document.setDefaultFont(theme.font(13, mono=True))
        self.origin = QPointF(14, self.HEADING + 2)
        self.copied = False
        self._coloured_in_parts = False

    @property
    def copy_area(self) -> QRectF:
        return QRectF(self.width - 84, 2, 76, self.HEADING - 2)

    def show(self, piece: Piece, *, growing: bool) -> bool:
        """While it grows only its last line is redone; the whole is coloured again once it is complete."""
        if piece == self.piece and (growing or not self._coloured_in_parts):
            return False
        old = self.piece.content
        grew = growing and piece.language == self.piece.language and piece.content.startswith(old)
        kept = old[: old.rfind("\n") + 1] if grew else ""
        cursor = QTextCursor(self.document.findBlockByNumber(kept.count("\n")))
        cursor.beginEditBlock()
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        for _, kind, text in _lexer(piece.language).get_tokens_unprocessed(piece.content[len(kept) :] + "\n"):
            cursor.insertText(text, _format(kind, theme.values["syntax"]))
        cursor.deletePreviousChar()  # the newline that lexers need at the end
        cursor.endEditBlock()
        self.piece, self._coloured_in_parts = piece, bool(kept)
        return True

    def lay_out(self, width: float) -> None:
        self.width, self.height = width, self._text_height(width - 28) + self.origin.y() + 12

    def paint_frame(self, painter: QPainter) -> None:
        painter.setPen(theme.colour("line"))
        painter.setBrush(theme.colour("code"))
        painter.drawRoundedRect(QRectF(0.5, 0.5, self.width - 1, self.height - 1), 10, 10)
        painter.setPen(theme.colour("muted"))
        painter.setFont(theme.font(12))
        middle, area = Qt.AlignmentFlag.AlignVCenter, self.copy_area
        painter.drawText(QRectF(14, 2, self.width - 110, area.height()), middle, self.piece.language)
        word = "Copied" if self.copied else "Copy"
        left = area.right() - 6 - painter.fontMetrics().horizontalAdvance(word)
        painter.drawText(QRectF(left, 2, 60, area.height()), middle, word)
        theme.icon("check" if self.copied else "copy").paint(painter, int(left) - 19, 9, 14, 14)


KINDS: dict[str, type[Block]] = {
    "prose": Prose,
    "item": Prose,
    "code": Code,
    "plain": Block,
    "bubble": Bubble,
}


@cache
def _lexer(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language or "text")
    except ClassNotFound:
        return get_lexer_by_name("text")


@cache
def _format(kind: _TokenType, style_name: str) -> QTextCharFormat:
    style = get_style_by_name(style_name)
    while not style.styles_token(kind) and kind.parent is not None:
        kind = kind.parent
    made = QTextCharFormat()
    if shade := style.style_for_token(kind)["color"]:
        made.setForeground(QColor(f"#{shade}"))
    return made
