"""Getting a model: the first page that a new user sees."""

import time
from functools import partial
from pathlib import Path
from threading import Event as Flag

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QFrame, QWidget

from warmchat.errors import CancelledError
from warmchat.models.catalogue import STARTER, Entry, catalogue
from warmchat.models.header import read_header
from warmchat.progress import Progress
from warmchat.ui.background import Background
from warmchat.ui.session import Session
from warmchat.ui.widgets import STRETCH, Bar, button, centred, column, frame, label, row, say, scrolling
from warmchat.units import format_size
from warmchat.words import tr

REPORT_SECONDS = 0.1


class Card(QFrame):
    def __init__(self, title: str, tag: str, summary: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.button = button("")
        self.button.setMinimumWidth(110)
        self.status, self.bar = label(look="note", wrap=True), Bar()
        text = column(
            row(label(title, "title"), label(tag, "note"), STRETCH),
            label(summary, "muted", wrap=True),
            spacing=4,
        )
        top = row(text, self.button, spacing=20)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.bar, self.status, margins=(18, 16, 18, 16)))
        self.bar.hide()
        self.status.hide()


class DownloadCard(Card):
    ready = Signal(str)

    def __init__(self, entry: Entry, models: Path) -> None:
        tag = tr("Starter") if entry.name == STARTER else tr("Recommended")
        super().__init__(entry.title, f"{tag} · {format_size(entry.download_size)}", tr(entry.summary))
        self._entry, self._models, self._background = entry, models, Background(self)
        self._stop: Flag | None = None
        self._reported_at = 0.0
        self.button.setProperty("look", "" if entry.name == STARTER else "primary")
        self.button.clicked.connect(self._act)
        self._show_idle()

    def showEvent(self, event: QShowEvent) -> None:
        if not self._stop:
            self._show_idle()

    def cancel(self) -> None:
        if self._stop:
            self._stop.set()
            self.button.setEnabled(False)

    def _act(self) -> None:
        if self._stop:
            self.cancel()
            return
        self._stop = Flag()
        self.button.setText(tr("Cancel"))
        self.bar.show_shares()
        self.bar.show()
        say(self.status, tr("Connecting…"), "note")
        self._background.run(partial(self._install, self._stop), self._on_done, self._on_failed)

    def _install(self, stop: Flag) -> Path:
        from warmchat.models.install import install  # slow to import, and seldom needed

        def report(progress: Progress) -> None:
            if stop.is_set():
                raise CancelledError
            if time.monotonic() - self._reported_at >= REPORT_SECONDS:
                self._reported_at = time.monotonic()
                self._background.post(partial(self._show_progress, progress))

        return install(self._entry, self._models, report)

    def _show_progress(self, progress: Progress) -> None:
        self.bar.show_shares((progress.fraction, "accent"))
        say(self.status, progress.describe())

    def _on_done(self, path: Path) -> None:
        self._show_idle()
        say(self.status, "")
        self.ready.emit(str(path))

    def _on_failed(self, error: Exception) -> None:
        self._show_idle()
        if isinstance(error, CancelledError):
            say(self.status, tr("Cancelled. Download goes on from where it stopped."))
        else:
            say(self.status, str(error), "warning")

    def _show_idle(self) -> None:
        self._stop = None
        self.bar.hide()
        self.button.setEnabled(True)
        self.button.setText(tr("Use") if (self._models / self._entry.gguf).exists() else tr("Download"))


class ModelsPage(QWidget):
    chosen = Signal()
    refused = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._background = session, Background(self)
        self.downloads = [
            DownloadCard(e, session.app.paths.models) for e in catalogue().values() if e.offered
        ]
        for card in self.downloads:
            card.ready.connect(self._on_downloaded)
        self.own = Card(
            tr("Your own model"), "", tr("Any chat model in the GGUF format. The file stays where it is.")
        )
        self.own.button.setText(tr("Open a GGUF file"))
        self.own.button.clicked.connect(self.ask_for_file)
        intro = label(tr("It runs on this computer, and your chats never leave it."), "muted", wrap=True)
        content = frame(
            column(label(tr("Choose a model"), "heading"), intro, 10, *self.downloads, self.own, spacing=10)
        )
        page = column(centred(content, (24, 60, 14, 24)), STRETCH)
        self.setLayout(column(scrolling(page)))

    def ask_for_file(self) -> None:
        near = (
            Path(self._session.chat.settings.model).parent
            if self._session.chat.settings.model
            else Path.home()
        )
        path, _ = QFileDialog.getOpenFileName(
            self, tr("Open a GGUF file"), str(near), tr("Models (*.gguf);;All files (*)")
        )
        if path:
            self.open_file(Path(path))

    def open_file(self, path: Path) -> None:
        """A file that is no model is refused here, before any chat takes it on."""
        say(self.own.status, "")
        self._background.run(
            partial(read_header, path), lambda header: self._use(str(header.shards[0])), self._refuse
        )

    def _refuse(self, error: Exception) -> None:
        say(self.own.status, str(error), "warning")
        self.refused.emit()

    def _on_downloaded(self, path: str) -> None:
        # Someone who has gone on chatting meanwhile would not expect the model to change under them.
        if self.isVisible() or not self._session.chat.settings.model:
            self._use(path)
        else:
            self._session.told.emit(tr("{} is ready in the model picker.", Path(path).stem), None)

    def _use(self, path: str) -> None:
        self._session.app.preferences.remember_model(path)
        self._session.change_settings({"model": path})
        self.chosen.emit()
