"""The sidebar's list of chats or search results."""

import re

from PySide6.QtCore import QPoint, QStringListModel, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QListView, QWidget

from warmchat.base.i18n import tr
from warmchat.ui.sidebar.entries import Entry
from warmchat.ui.sidebar.painting import EntryPainter, Index, icon_area
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import tooltip

CHAT = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
Role = Qt.ItemDataRole


class _Model(QStringListModel):
    """A Qt model over `entries`.

    The base class holds blank strings, only to answer `rowCount` in C++. Qt calls that for every row, which
    would be too slow in Python.
    """

    renamed = Signal(str, str)
    entries: list[Entry]

    def flags(self, index: Index) -> Qt.ItemFlag:
        return (
            CHAT
            if 0 <= index.row() < len(self.entries) and self.entries[index.row()].chat_id
            else Qt.ItemFlag.NoItemFlags
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        entry = self.entries[index.row()]
        if role == Role.ToolTipRole and entry.chat_id:
            note = tr("Cached, so this chat resumes at once.") if entry.warm else entry.snippet
            return tooltip(f"{entry.title}\n{note}".strip())
        if role == Role.AccessibleDescriptionRole:
            return entry.snippet
        return entry.title if role in (Role.DisplayRole, Role.EditRole) else None

    def setData(self, index: Index, value: object, role: int = Role.EditRole) -> bool:
        if str(value).strip() not in ("", (entry := self.entries[index.row()]).title):
            self.renamed.emit(entry.chat_id, str(value))
        return True


class ChatList(QListView):
    """The list view, with its mouse and keyboard handling. It reports the user's actions as signals."""

    chosen = Signal(object)  # an Entry
    entered = Signal(object)  # Enter was pressed on an Entry
    delete_asked = Signal(object)
    menu_asked = Signal(object, QPoint)
    edit_ended = Signal()

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True)
        self.setMouseTracking(True)
        self.setAccessibleName(tr("Chats"))
        self._model, self._painter = _Model(self), EntryPainter(self)
        self._model.entries = self._painter.entries = []
        self.renamed, self.empty_text = self._model.renamed, ""
        self.setModel(self._model)
        self.setItemDelegate(self._painter)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setAutoScroll(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    @property
    def current(self) -> Entry | None:
        return self._chat_at(self.currentIndex())

    def show_entries(self, listed: list[Entry], sought: re.Pattern[str] | None, empty_text: str) -> None:
        self.empty_text = empty_text
        self.viewport().update()
        if self.state() == QListView.State.EditingState:  # the list is refreshed on `edit_ended`
            return
        same_rows = len(listed) == len(self.entries) and sought == self._painter.sought
        self._model.entries = self._painter.entries = listed
        self._painter.sought = sought
        if not same_rows:
            self._model.setStringList([""] * len(listed))

    def mark(self, chat_id: str | None) -> None:
        """Highlight a chat's row without opening the chat."""
        if not (self.current and self.current.chat_id == chat_id):
            rows = (row for row, entry in enumerate(self.entries) if chat_id and entry.chat_id == chat_id)
            self.setCurrentIndex(self._model.index(next(rows, -1)))

    def rename(self, chat_id: str) -> None:
        self.mark(chat_id)
        if self.current:
            self.scrollTo(self.currentIndex())
            self.edit(self.currentIndex())

    def step(self, by: int) -> None:
        """Choose the next chat (1) or the previous one (-1), skipping headings."""
        start = self.currentIndex().row()
        rows = range(start + by, len(self.entries) if by > 0 else -1, by)
        if (row := next((row for row in rows if self.entries[row].chat_id), None)) is not None:
            self.setCurrentIndex(self._model.index(row))
            self.scrollTo(self.currentIndex())
            self.chosen.emit(self.entries[row])

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)
        self.edit_ended.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.entries:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("muted"))
                centre = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 28, -12, 0), centre, self.empty_text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        if event.button() != Qt.MouseButton.LeftButton or not (entry := self._chat_at(index)):
            return
        dots = icon_area(self.visualRect(index)).adjusted(-6, -8, 8, 8)
        if not self._painter.sought and dots.contains(point):
            self.menu_asked.emit(entry, event.globalPosition().toPoint())
        else:
            self.setCurrentIndex(index)
            self.chosen.emit(entry)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Ignore drags, which would move the highlight without opening a chat."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore double clicks, since the first click has already opened the chat."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, before = event.key(), self.current
        if self.state() == QListView.State.EditingState:
            event.ignore()
        elif key == Qt.Key.Key_Delete and before:
            self.delete_asked.emit(before)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and before:
            self.entered.emit(before)
        else:
            super().keyPressEvent(event)
            if self.current and self.current != before:
                self.scrollTo(self.currentIndex())
                self.chosen.emit(self.current)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        if entry := self.current if by_key else self._chat_at(self.indexAt(event.pos())):
            self.menu_asked.emit(entry, event.globalPos())

    def _chat_at(self, index: Index) -> Entry | None:
        """The entry at an index, or None for a heading or empty space."""
        entry = self.entries[index.row()] if 0 <= index.row() < len(self.entries) else None
        return entry if entry and entry.chat_id else None
