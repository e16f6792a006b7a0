"""A download that is under way, or was broken off."""

import time
from functools import partial
from pathlib import Path
from threading import Event as Flag

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from warmchat.chat.downloads import Downloads
from warmchat.errors import CancelledError
from warmchat.models.catalogue import Entry
from warmchat.progress import Progress
from warmchat.ui.background import Background
from warmchat.ui.widgets import Bar, ElidedLabel, button, column, label, row, say
from warmchat.units import format_size
from warmchat.words import tr

REPORT_SECONDS = 0.1


class DownloadCard(QFrame):
    ended = Signal(object)  # the model's path, or None if it was discarded

    def __init__(self, entry: Entry, downloads: Downloads) -> None:
        super().__init__()
        self.setObjectName("card")
        self.entry, self._downloads, self._background = entry, downloads, Background(self)
        self._stop: Flag | None = None
        self._reported_at = 0.0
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
        if not self._stop:
            self._stop = Flag()
            self.button.setText(tr("Cancel"))
            self.discard_button.hide()
            say(self.status, tr("Connecting…"), "note")
            self._background.run(partial(self._get, self._stop), self.ended.emit, self._show_halt)

    def _start_or_cancel(self) -> None:
        if self._stop:
            self._stop.set()
            self.button.setEnabled(False)
        else:
            self.start()

    def _discard(self) -> None:
        discard = partial(self._downloads.store.discard, self.entry)
        self._background.run(discard, self.ended.emit, self._show_halt)

    def _get(self, stop: Flag) -> Path:
        def report(progress: Progress) -> None:
            if stop.is_set():
                raise CancelledError
            if time.monotonic() - self._reported_at >= REPORT_SECONDS:
                self._reported_at = time.monotonic()
                self._background.post(partial(self._show_progress, progress))

        return self._downloads.get(self.entry, report)

    def _show_progress(self, progress: Progress) -> None:
        self._bar.show_shares((progress.fraction, "accent"))
        say(self.status, progress.describe())

    def _show_halt(self, error: Exception) -> None:
        self._stop, whole = None, self.entry.download_size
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
