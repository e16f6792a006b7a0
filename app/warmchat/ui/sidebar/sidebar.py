"""The sidebar, where the user starts, finds and opens chats."""

from datetime import date
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from warmchat.base.i18n import tr
from warmchat.chat.search import LONGEST_QUERY, pattern
from warmchat.ui.sidebar.chat_list import ChatList
from warmchat.ui.sidebar.entries import Entry, Place, grouped, results
from warmchat.ui.sidebar.place_bar import PlaceBar
from warmchat.ui.state.background import Background
from warmchat.ui.state.organiser import Organiser
from warmchat.ui.state.session import Session
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import button, column, icon_button, popup_menu, row
from warmchat_storage.records import Chat, is_temporary

MOST_RESULTS = 200
EMPTY = {
    Place.CHATS: tr("Your chats will be listed here."),
    Place.ARCHIVE: tr("No archived chats. Archiving hides a chat from the list, but search still finds it."),
    Place.TRASH: tr("The trash is empty."),
}


class Sidebar(QFrame):
    """The left pane: New chat, the search box, the list of chats, and buttons for the other pages."""

    chat_chosen = Signal(object)  # the chat's id, or None for a new chat
    message_chosen = Signal(str, object)  # the message's id, and the search pattern to highlight
    temporary_asked = Signal()
    models_asked = Signal()
    api_asked = Signal()
    preferences_asked = Signal()
    left = Signal()  # the focus should return to the composer

    def __init__(self, session: Session, organiser: Organiser) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._session, self._organiser, self._background = session, organiser, Background(self)
        self._loading = self._stale = False
        self.place, self._to_rename = Place.CHATS, ""
        self.new_button = button(tr("New chat"), partial(self.chat_chosen.emit, None), "row", "plus")
        self.new_button.setFont(theme.font(13, bold=True))
        self.temporary_button = icon_button("ghost", tr("New temporary chat"), self.temporary_asked.emit)
        self.search = QLineEdit(
            placeholderText=tr("Search chats"), clearButtonEnabled=True, maxLength=LONGEST_QUERY
        )
        self.search.setAccessibleName(tr("Search chats"))
        self.search.addAction(theme.icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition)
        self.place_bar = PlaceBar(partial(self.go_to, Place.CHATS), organiser.empty_trash)
        self.list = ChatList()
        self.models_button = button(tr("Models"), self.models_asked.emit, "row", "cube")
        self.api_button = button(tr("Local API"), self.api_asked.emit, "row", "terminal-window")
        self.preferences_button = button(tr("Preferences"), self.preferences_asked.emit, "row", "gear")
        self.archive_button = icon_button("archive", tr("Archive"), partial(self._toggle, Place.ARCHIVE))
        self.trash_button = icon_button("trash", tr("Trash"), partial(self._toggle, Place.TRASH))
        top = row(self.new_button, self.temporary_button, 2, spacing=2)
        bottom = row(self.preferences_button, self.archive_button, self.trash_button, 2, spacing=2)
        for line in (top, bottom):
            line.setStretch(0, 1)
        parts = (top, 2, self.search, self.place_bar, self.list, self.models_button, self.api_button, bottom)
        self.setLayout(column(*parts, spacing=1, margins=(10, 12, 10, 10)))
        self.setFixedWidth(236)
        self._connect()
        self.go_to(Place.CHATS)

    def show_api(self, *, is_on: bool) -> None:
        self.api_button.setText(" " + (tr("Local API is on") if is_on else tr("Local API")))

    def go_to(self, place: Place) -> None:
        self.place = place
        self.search.clear()
        self.place_bar.show_place(place)
        self.refresh()

    def rename(self, chat: Chat) -> None:
        """Switch to the list that holds the chat, and start renaming it once that list has loaded."""
        self._to_rename = chat.id
        self.go_to(Place.ARCHIVE if chat.archived else Place.CHATS)

    def refresh(self) -> None:
        """Reload the list on a worker thread, since cache.db may be busy."""
        self._stale = self._loading
        if not self._loading:
            self._loading, words = True, self.search.text().strip()
            load = partial(self._load, words, self.place, self._session.replies.chat_ids)
            self._background.run(load, partial(self._show, words), self._fail)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handle the keys that the search box and the list ignored."""
        key = event.key()
        if key == Qt.Key.Key_Escape:
            self.go_to(Place.CHATS)
            self.left.emit()
        elif self.search.hasFocus() and key in (
            Qt.Key.Key_Down,
            Qt.Key.Key_Up,
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
        ):
            self.list.step(-1 if key == Qt.Key.Key_Up else 1)
        else:
            super().keyPressEvent(event)

    def _connect(self) -> None:
        self.list.chosen.connect(self._open)
        self.list.entered.connect(self._enter)
        self.list.menu_asked.connect(self._open_menu)
        self.list.delete_asked.connect(
            lambda entry: None if self._in_trash else self._organiser.delete(entry.chat_id)
        )
        self.list.renamed.connect(self._organiser.rename)
        self.list.edit_ended.connect(self.refresh)
        self.list.edit_ended.connect(self.left)
        self.search.textChanged.connect(self.refresh)
        self._session.list_changed.connect(self.refresh)
        self._session.opened.connect(self._mark)
        self._session.stored.connect(lambda: self.go_to(Place.CHATS))

    @property
    def _in_trash(self) -> bool:
        return self.place is Place.TRASH and not self.search.text().strip()

    def _toggle(self, place: Place) -> None:
        self.go_to(Place.CHATS if self.place is place else place)

    def _open(self, entry: Entry) -> None:
        if self._in_trash:
            if not self.list.hasFocus():  # open the menu on a click, but not on arrow keys
                self._enter(entry)
        elif entry.message_id:
            self.message_chosen.emit(entry.message_id, pattern(self.search.text()))
        else:
            self.chat_chosen.emit(entry.chat_id)

    def _enter(self, entry: Entry) -> None:
        if self._in_trash:
            self._open_menu(
                entry, self.list.mapToGlobal(self.list.visualRect(self.list.currentIndex()).bottomLeft())
            )
        else:
            self._open(entry)
            self.left.emit()

    def _open_menu(self, entry: Entry, point: QPoint) -> None:
        chat_id = entry.chat_id or ""
        menu, do = popup_menu(self), self._organiser
        if self._in_trash:
            menu.addAction(theme.icon("arrow-counter-clockwise"), tr("Restore"), partial(do.restore, chat_id))
            sure = menu.addMenu(theme.icon("trash"), tr("Delete for good"))
            sure.addAction(tr("Yes, this cannot be undone"), partial(do.erase, chat_id))
        else:
            record = self._session.app.chats.record(chat_id)
            menu.addAction(theme.icon("pencil-simple"), tr("Rename"), partial(self.list.rename, chat_id))
            if not is_temporary(chat_id):
                pin = tr("Unpin") if record.pinned else tr("Pin")
                archive = tr("Unarchive") if record.archived else tr("Move to the archive")
                menu.addAction(theme.icon("push-pin"), pin, partial(do.toggle_pin, chat_id))
                menu.addAction(theme.icon("archive"), archive, partial(do.toggle_archive, chat_id))
            menu.addAction(theme.icon("trash"), tr("Delete"), partial(do.delete, chat_id))
        menu.popup(point)

    def _load(self, words: str, place: Place, replying: set[str]) -> list[Entry]:
        app = self._session.app
        if words:
            return results(app.search.find(words, MOST_RESULTS))
        chats = app.chats.summaries(deleted=place is Place.TRASH)
        if place is Place.TRASH:
            return [Entry(chat.title, chat.id) for chat in chats]
        chats = [chat for chat in chats if chat.archived == (place is Place.ARCHIVE)]
        return grouped(chats, app.cache.warm(chats), replying, date.today())

    def _show(self, words: str, listed: list[Entry]) -> None:
        self._loading = False
        nothing = tr("No chat has all of those words.") if words else EMPTY[self.place]
        self.list.show_entries(listed, pattern(words) if words else None, nothing)
        self.place_bar.setVisible(self.place is not Place.CHATS and not words)
        self.place_bar.show_count(len(listed))
        self._mark()
        if self._stale:
            self.refresh()
        elif self._to_rename:
            self.list.rename(self._to_rename)
            self._to_rename = ""

    def _fail(self, error: Exception) -> None:
        self._loading = False
        self._session.notice_posted.emit(str(error), None)

    def _mark(self) -> None:
        if not (self.search.text().strip() or self._in_trash):
            self.list.mark(self._session.chat.id)
