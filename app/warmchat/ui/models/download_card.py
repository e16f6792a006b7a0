"""The card for a download that is running or was interrupted."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from warmchat.base.errors import CancelledError
from warmchat.base.i18n import tr
from warmchat.base.progress import Progress
from warmchat.base.units import format_size
from warmchat.chat.models.downloads import Downloads
from warmchat.models.catalogue import Entry
from warmchat.ui.state.background import LongWork
from warmchat.ui.widgets.basic import button, column, label, row, say
from warmchat.ui.widgets.labels import ElidedLabel
from warmchat.ui.widgets.painted import Bar


class DownloadCard(QFrame):
    """Shows one download's progress, with buttons to cancel, resume or discard it."""

    ended = Signal(object)  # the model's path, or None if it was discarded

    def __init__(self, entry: Entry, downloads: Downloads) -> None:
        super().__init__()
        self.setObjectName("card")
        self.entry, self._downloads, self._work = entry, downloads, LongWork(self)
        self._work.progressed.connect(self._show_progress)
        name = ElidedLabel("name")
        name.show_text(entry.title)
        self.status, self._bar = label(look="note", wrap=True), Bar()
        self.button = button("", self._start_or_cancel)
        self.discard_button = button(tr("Discard"), self._discard, "quiet")
        top = row(column(name, self.status, spacing=2), self.discard_button, self.button)
        top.setStretch(0, 1)
        self.setLayout(column(top, self._bar, margins=(18, 12, 18, 14)))
        self._show_halt(CancelledError())

    def start(self) -> None:
        if not self._work.running:
            self.button.setText(tr("Cancel"))
            self.discard_button.hide()
            say(self.status, tr("Connecting…"), "note")
            self._work.start(partial(self._downloads.get, self.entry), self.ended.emit, self._show_halt)

    def _start_or_cancel(self) -> None:
        if self._work.running:
            self._work.cancel()
            self.button.setEnabled(False)
        else:
            self.start()

    def _discard(self) -> None:
        discard = partial(self._downloads.store.discard, self.entry)
        self._work.run(discard, self.ended.emit, self._show_halt)

    def _show_progress(self, progress: Progress) -> None:
        self._bar.show_shares((progress.fraction, "accent"))
        say(self.status, progress.describe())

    def _show_halt(self, error: Exception) -> None:
        whole = self.entry.download_size
        fetched = min(self._downloads.store.fetched(self.entry), whole)
        self._bar.show_shares((fetched / whole, "faint"))
        self.button.setEnabled(True)
        self.discard_button.show()
        if isinstance(error, CancelledError):
            self.button.setText(tr("Resume"))
            say(self.status, tr("Stopped at {} of {}.", format_size(fetched), format_size(whole)), "note")
        else:
            self.button.setText(tr("Try again"))
            say(self.status, str(error), "warning")
