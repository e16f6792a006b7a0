"""A message's text: a stack of blocks, with one selection across all of them."""

from bisect import bisect_right
from collections.abc import Sequence
from math import ceil

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QContextMenuEvent,
    QDesktopServices,
    QFocusEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPalette,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from warmchat.ui import theme
from warmchat.ui.transcript.blocks import KINDS, Block, Code
from warmchat.ui.transcript.markdown import Piece
from warmchat.ui.widgets import tooltip

Place = tuple[int, int]  # a block, and a position in its document
NOWHERE = (0, 0)
COPIED_MS = 1500


class Body(QWidget):
    def __init__(self, pixels: int = 15, shade: str = "text") -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._pixels, self._shade = pixels, shade
        self.blocks: list[Block] = []
        self._laid_out_for, self._height = 0, 0
        self._anchor = self._cursor = NOWHERE

    def show_pieces(self, pieces: Sequence[Piece], *, growing: bool = False) -> None:
        changed = len(pieces) if len(pieces) < len(self.blocks) else None
        del self.blocks[len(pieces) :]
        for index, piece in enumerate(pieces):
            if index == len(self.blocks) or type(self.blocks[index]) is not KINDS[piece.kind]:
                self.blocks[index : index + 1] = [KINDS[piece.kind](self._pixels)]
            if self.blocks[index].show(piece, growing=growing and index == len(pieces) - 1):
                changed = index if changed is None else min(changed, index)
        if changed is not None:
            self._redo_from(changed)

    def text(self) -> str:
        return "\n".join(block.document.toPlainText() for block in self.blocks)

    def selected_text(self) -> str:
        cursors = (self._selection_in(index) for index in range(len(self.blocks)))
        return "\n".join(cursor.selection().toPlainText() for cursor in cursors if cursor)

    def select_all(self) -> None:
        self._select(NOWHERE, (len(self.blocks), 0))

    def sizeHint(self) -> QSize:
        return QSize(0, 0)

    def heightForWidth(self, width: int) -> int:
        if width != self._laid_out_for and width > 0:
            self._lay_out(width, 0)
        return self._height

    def paintEvent(self, event: QPaintEvent) -> None:
        self.heightForWidth(self.width())
        exposed = QRectF(event.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index in range(self._index_at(exposed.top()), len(self.blocks)):
                if self.blocks[index].top > exposed.bottom():
                    break
                self._paint_block(painter, index, exposed)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.blocks:
            place = self._place_at(event.position())
            self._select(
                self._anchor if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else place, place
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.blocks:
            return
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._select(self._anchor, self._place_at(event.position()))
        link = self._link_at(event.position())
        clickable = link or self._copy_button_at(event.position())
        self.setCursor(Qt.CursorShape.PointingHandCursor if clickable else Qt.CursorShape.IBeamCursor)
        self.setToolTip(link and tooltip(link))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._anchor != self._cursor or not self.blocks:
            return
        if code := self._copy_button_at(event.position()):
            QGuiApplication.clipboard().setText(code.piece.content)
            self._show_copied(code, True)
            QTimer.singleShot(COPIED_MS, self, lambda: self._show_copied(code, False))
        elif link := self._link_at(event.position()):
            QDesktopServices.openUrl(QUrl(link))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.blocks:
            index, position = self._place_at(event.position())
            cursor = QTextCursor(self.blocks[index].document)
            cursor.setPosition(position)
            cursor.select(QTextCursor.SelectionType.WordUnderCursor)
            self._select((index, cursor.selectionStart()), (index, cursor.selectionEnd()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy_selection()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_all()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", self._copy_selection).setEnabled(self._anchor != self._cursor)
        menu.addAction("Select all", self.select_all)
        menu.popup(event.globalPos())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.MouseFocusReason, Qt.FocusReason.TabFocusReason):
            self._select(NOWHERE, NOWHERE)

    def _redo_from(self, index: int) -> None:
        before = self._height
        if self._laid_out_for:
            self._lay_out(self._laid_out_for, index)
        if self._height != before or not self._laid_out_for:
            self.updateGeometry()
        top = int(self.blocks[index].top) if index < len(self.blocks) else 0
        self.update(QRect(0, top, self.width(), self.height() - top))

    def _lay_out(self, width: int, first: int) -> None:
        bottom = self.blocks[first - 1].top + self.blocks[first - 1].height if first else 0.0
        for index, block in enumerate(self.blocks[first:], first):
            block.lay_out(width)
            block.top = ceil(bottom + (block.gap if index else 0))
            bottom = block.top + block.height
        self._laid_out_for, self._height = width, ceil(bottom)

    def _paint_block(self, painter: QPainter, index: int, exposed: QRectF) -> None:
        block, context = self.blocks[index], QAbstractTextDocumentLayout.PaintContext()
        painter.save()
        painter.translate(0, block.top)
        block.paint_frame(painter)
        painter.translate(block.origin)
        context.clip = exposed.translated(-block.origin.x(), -block.top - block.origin.y())
        context.palette.setColor(QPalette.ColorRole.Text, theme.colour(self._shade))
        if cursor := self._selection_in(index):
            selection, look = QAbstractTextDocumentLayout.Selection(), QTextCharFormat()
            look.setBackground(theme.colour("selection"))
            selection.cursor, selection.format = cursor, look
            context.selections = [selection]
        block.document.documentLayout().draw(painter, context)
        painter.restore()

    def _selection_in(self, index: int) -> QTextCursor | None:
        start, end = sorted((self._anchor, self._cursor))
        if start == end or not start[0] <= index <= end[0]:
            return None
        cursor, last = (
            QTextCursor(self.blocks[index].document),
            self.blocks[index].document.characterCount() - 1,
        )
        cursor.setPosition(min(start[1], last) if index == start[0] else 0)
        cursor.setPosition(min(end[1], last) if index == end[0] else last, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _select(self, anchor: Place, cursor: Place) -> None:
        self._anchor, self._cursor = anchor, cursor
        self.update()

    def _copy_selection(self) -> None:
        if text := self.selected_text():
            QGuiApplication.clipboard().setText(text)

    def _show_copied(self, code: Code, copied: bool) -> None:
        code.copied = copied
        self.update()

    def _index_at(self, y: float) -> int:
        return max(0, bisect_right(self.blocks, y, key=lambda block: block.top) - 1)

    def _locate(self, point: QPointF) -> tuple[Block, QPointF]:
        block = self.blocks[self._index_at(point.y())]
        return block, point - QPointF(0, block.top)

    def _place_at(self, point: QPointF) -> Place:
        block, inside = self._locate(point)
        position = block.document.documentLayout().hitTest(inside - block.origin, Qt.HitTestAccuracy.FuzzyHit)
        return self._index_at(point.y()), max(0, position)

    def _link_at(self, point: QPointF) -> str:
        block, inside = self._locate(point)
        return block.document.documentLayout().anchorAt(inside - block.origin)

    def _copy_button_at(self, point: QPointF) -> Code | None:
        block, inside = self._locate(point)
        return block if isinstance(block, Code) and block.copy_area.contains(inside) else None
