"""The Hugging Face search box on the Download tab."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from warmchat.base.i18n import tr
from warmchat.chat.models.downloads import Downloads, choose
from warmchat.models.catalogue import Entry
from warmchat.ui.state.background import Background
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import button, column, empty, label, row, say

if TYPE_CHECKING:
    from warmchat.models.hub import Repository

T = TypeVar("T")


class HubSearch(QWidget):
    """Searches Hugging Face, or opens a repository by its name or link.

    Nothing is sent while the user types, only on Enter or the Search button.
    """

    opened = Signal(object, object)  # a repository's entries, and the one to offer first
    cleared = Signal()

    def __init__(self, downloads: Downloads) -> None:
        super().__init__()
        self._downloads, self._background, self._questions = downloads, Background(self), 0
        hint = tr("Search Hugging Face, or paste a repository's name or link")
        self.box = QLineEdit(placeholderText=hint, clearButtonEnabled=True, maxLength=500)
        self.box.setAccessibleName(hint)
        self.box.addAction(theme.icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition)
        self.box.returnPressed.connect(self._submit)
        self.box.textChanged.connect(lambda text: None if text else self._clear())
        self.status, self.place, self._results = label(look="note", wrap=True), column(), column(spacing=0)
        self.setLayout(
            column(row(self.box, button(tr("Search"), self._submit)), self.status, self.place, self._results)
        )
        self.status.hide()

    def _submit(self) -> None:
        self._clear()
        if words := self.box.text().strip():
            self._open(words)

    def _clear(self) -> None:
        self._questions += 1
        empty(self._results)
        say(self.status, "")
        self.cleared.emit()

    def _open(self, text: str) -> None:
        """Open the repository that the text names. If it names none, search for the text."""

        def look_up() -> tuple[list[Entry], Entry] | None:
            offers = self._downloads.offers(text)
            return offers and (offers[0], choose(*offers) or offers[0][0])

        def show(found: tuple[list[Entry], Entry] | None) -> None:
            if found:
                self.opened.emit(*found)
            else:
                self._ask(partial(self._downloads.search, text), self._list)

        self._ask(look_up, show)

    def _list(self, found: list["Repository"]) -> None:
        say(self.status, "" if found else tr("No repository with GGUF files has those words in its name."))
        for each in found:
            text = tr("{}  ·  downloads: {:,}", each.name, each.downloads)
            self._results.addWidget(line := button(text, partial(self._open, each.name), "row", "cube"))
            line.setMinimumWidth(1)

    def _ask(self, work: Callable[[], T], show: Callable[[T], None]) -> None:
        """Run a request in the background. Its result is dropped if the user has since made another."""

        def done(found: T) -> None:
            if number == self._questions:
                say(self.status, "")
                show(found)

        def failed(error: Exception) -> None:
            if number == self._questions:
                say(self.status, str(error), "warning")

        number = self._questions = self._questions + 1
        say(self.status, tr("Searching Hugging Face…"), "note")
        self._background.run(work, done, failed)
