"""The left side of the window."""

from datetime import date
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QLineEdit

from warmchat.ui import theme
from warmchat.ui.background import Background
from warmchat.ui.chat_list import ChatList, Entry, entries
from warmchat.ui.session import Session
from warmchat.ui.widgets import STRETCH, button, column, label, row


class Sidebar(QFrame):
    chat_chosen = Signal(object)  # its id, or None for a new one
    models_asked = Signal()
    preferences_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._session, self._background = session, Background(self)
        self._loading = self._stale = False
        self.new_button = button("New chat", partial(self.chat_chosen.emit, None), "row", "plus")
        self.new_button.setFont(theme.font(13, bold=True))
        keys = QKeySequence(QKeySequence.StandardKey.New).toString(QKeySequence.SequenceFormat.NativeText)
        self.new_button.setLayout(row(STRETCH, label(keys, "note"), margins=(0, 0, 10, 0)))
        self.search = QLineEdit(placeholderText="Search chats", clearButtonEnabled=True)
        self.search.setAccessibleName("Search chats")
        self.search.addAction(theme.icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition)
        self.list = ChatList()
        self.models_button = button("Models", self.models_asked.emit, "row", "cube")
        self.preferences_button = button("Preferences", self.preferences_asked.emit, "row", "gear")
        parts = (self.new_button, 2, self.search, self.list, self.models_button, self.preferences_button)
        self.setLayout(column(*parts, spacing=1, margins=(10, 12, 10, 10)))
        self.setFixedWidth(236)
        self.list.chosen.connect(self.chat_chosen.emit)
        self.list.delete_asked.connect(session.delete_chat)
        self.search.textChanged.connect(self.refresh)
        session.list_changed.connect(self.refresh)
        session.opened.connect(self._mark)
        self.refresh()

    def refresh(self) -> None:
        """Off the window's thread, since cache.db may be busy."""
        self._stale = self._loading
        if not self._loading:
            self._loading = True
            load = partial(self._load, self.search.text().strip(), self._session.replies.chat_ids)
            self._background.run(load, self._show, self._fail)

    def _load(self, words: str, replying: set[str]) -> list[Entry]:
        chats = self._session.app.chats.summaries(words)
        if words and not chats:
            return [Entry("No chat says that")]
        return entries(chats, self._session.app.cache.warm(chats), replying, date.today())

    def _show(self, listed: list[Entry]) -> None:
        self._loading = False
        self.list.show_entries(listed)
        self._mark()
        if self._stale:
            self.refresh()

    def _fail(self, error: Exception) -> None:
        self._loading = False
        self._session.told.emit(str(error), None)

    def _mark(self) -> None:
        self.list.mark(self._session.chat.id)
