"""Draws the rows of the sidebar's list."""

import re

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from warmchat.base.i18n import tr
from warmchat.ui.sidebar.entries import Entry
from warmchat.ui.widgets import theme

Index = QModelIndex | QPersistentModelIndex
ROW_HEIGHT, RESULT_HEIGHT, ICON = 32, 48, 14
MIDDLE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine


class EntryPainter(QStyledItemDelegate):
    """The item delegate that draws headings, chats and search results."""

    entries: list[Entry]
    sought: re.Pattern[str] | None = None  # the search pattern, or None outside a search

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, RESULT_HEIGHT if self.sought else ROW_HEIGHT)

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setAccessibleName(tr("Title"))
        editor.setGeometry(option.rect)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, area, state = self.entries[index.row()], option.rect.adjusted(0, 1, 0, -1), option.state
        selected, focused = state & QStyle.StateFlag.State_Selected, state & QStyle.StateFlag.State_HasFocus
        hovered = bool(entry.chat_id and state & QStyle.StateFlag.State_MouseOver)
        painter.save()
        if selected or hovered:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("accent") if focused else Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("chosen" if selected else "hover"))
            painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        if self.sought:
            self._paint_result(painter, entry, area.adjusted(10, 4, -8, -4))
        else:
            _paint_entry(painter, entry, area, hovered)
        painter.restore()

    def _paint_result(self, painter: QPainter, entry: Entry, area: QRect) -> None:
        half = area.height() // 2 if entry.snippet else 0
        _write(painter, area.adjusted(0, 0, 0, -half), entry.title, 13, "text", self.sought)
        _write(painter, area.adjusted(0, half, 0, 0), entry.snippet, 12, "muted", self.sought)


def icon_area(row: QRect) -> QRect:
    return QRect(row.right() - 22, row.center().y() - ICON // 2 + 1, ICON, ICON)


def _paint_entry(painter: QPainter, entry: Entry, area: QRect, hovered: bool) -> None:
    if not entry.chat_id:
        _write(painter, area.adjusted(10, 8, -8, 0), entry.title, 11, "muted", bold=True)
        return
    _write(painter, area.adjusted(10, 0, -30, 0), entry.title, 13, "text")
    if hovered:
        theme.icon("dots-three-bold").paint(painter, icon_area(area))
    elif entry.warm or entry.replying:
        theme.icon("chat-dots" if entry.replying else "fire-fill", "accent").paint(painter, icon_area(area))
    elif entry.on_server:
        theme.icon("cloud").paint(painter, icon_area(area))


def _write(
    painter: QPainter,
    area: QRect,
    text: str,
    pixels: int,
    shade: str,
    sought: re.Pattern[str] | None = None,
    *,
    bold: bool = False,
) -> None:
    painter.setFont(theme.font(pixels, bold=bold))
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    for match in sought.finditer(text) if sought else ():
        left = area.left() + metrics.horizontalAdvance(text[: match.start()])
        width = metrics.horizontalAdvance(match[0])
        painter.fillRect(QRect(left, area.center().y() - 7, width, 16), theme.colour("found"))
    painter.setPen(theme.colour(shade))
    painter.drawText(area, MIDDLE, text)
