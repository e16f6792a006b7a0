"""The list of chats, grouped by date."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QMenu, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from warmchat.ui import theme
from warmchat.ui.widgets import tooltip
from warmchat_storage.records import ChatSummary

Index = QModelIndex | QPersistentModelIndex
TOP = QModelIndex()
ROW_HEIGHT, ICON = 32, 14


@dataclass(frozen=True)
class Entry:
    title: str
    chat_id: str | None = None  # None for a date heading
    warm: bool = False
    replying: bool = False


def entries(chats: Sequence[ChatSummary], warm: set[str], replying: set[str], today: date) -> list[Entry]:
    listed, last = [], None
    for chat in chats:
        if (heading := _heading(date.fromtimestamp(chat.updated_at), today)) != last:
            listed.append(Entry(last := heading))
        listed.append(Entry(chat.title, chat.id, chat.id in warm, chat.id in replying))
    return listed


def _heading(day: date, today: date) -> str:
    age = (today - day).days
    if age < 7:
        return "Today" if age <= 0 else "Yesterday" if age == 1 else "Last 7 days"
    return day.strftime("%B" if day.year == today.year else "%B %Y")


class _Model(QAbstractListModel):
    entries: Sequence[Entry] = ()

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_chat = index.isValid() and self.entries[index.row()].chat_id
        return (
            Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable if is_chat else Qt.ItemFlag.NoItemFlags
        )

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole and entry.chat_id:
            return tooltip(
                entry.title + ("\nWarm: it goes on without being read again." if entry.warm else "")
            )
        return entry.title if role == Qt.ItemDataRole.DisplayRole else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, area = self._model.entries[index.row()], option.rect.adjusted(0, 1, 0, -1)
        selected = option.state & QStyle.StateFlag.State_Selected
        hovered = entry.chat_id and option.state & QStyle.StateFlag.State_MouseOver
        painter.save()
        if selected or hovered:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("chosen" if selected else "hover"))
            painter.drawRoundedRect(area, 8, 8)
        painter.setFont(theme.font(13) if entry.chat_id else theme.font(11, bold=True))
        painter.setPen(theme.colour("text" if entry.chat_id else "muted"))
        text = area.adjusted(10, 0 if entry.chat_id else 8, -52 if hovered else -30, 0)
        title = painter.fontMetrics().elidedText(entry.title, Qt.TextElideMode.ElideRight, text.width())
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, title)
        if entry.warm or entry.replying:
            theme.icon("dots-three-bold" if entry.replying else "fire-fill", "accent").paint(
                painter, _icon_area(area, 0)
            )
        if hovered:
            theme.icon("trash").paint(painter, _icon_area(area, 1))
        painter.restore()


def _icon_area(row: QRect, place: int) -> QRect:
    return QRect(row.right() - 22 - 22 * place, row.center().y() - ICON // 2 + 1, ICON, ICON)


class ChatList(QListView):
    chosen = Signal(str)
    delete_asked = Signal(str)

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True)
        self.setMouseTracking(True)
        self.setAccessibleName("Chats")
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self._model))
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setAutoScroll(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._model.entries

    def show_entries(self, listed: Sequence[Entry]) -> None:
        if listed != self._model.entries:
            self._model.beginResetModel()
            self._model.entries = listed
            self._model.endResetModel()

    def mark(self, chat_id: str | None) -> None:
        rows = (row for row, entry in enumerate(self.entries) if chat_id and entry.chat_id == chat_id)
        self.setCurrentIndex(self._model.index(next(rows, -1)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        if event.button() == Qt.MouseButton.LeftButton and (chat_id := self._chat_at(index)):
            on_trash = _icon_area(self.visualRect(index), 1).adjusted(-4, -6, 4, 6).contains(point)
            (self.delete_asked if on_trash else self.chosen).emit(chat_id)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignored, or its second click would delete the chat that has moved under the pointer."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self._chat_at(self.currentIndex())
        if event.key() == Qt.Key.Key_Delete and before:
            self.delete_asked.emit(before)
            return
        super().keyPressEvent(event)
        if (after := self._chat_at(self.currentIndex())) and after != before:
            self.scrollTo(self.currentIndex())
            self.chosen.emit(after)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if chat_id := self._chat_at(self.indexAt(event.pos())):
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction(theme.icon("trash"), "Delete", lambda: self.delete_asked.emit(chat_id))
            menu.popup(event.globalPos())

    def _chat_at(self, index: Index) -> str | None:
        return self.entries[index.row()].chat_id if index.isValid() else None
