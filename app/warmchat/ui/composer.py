"""Writing the next message."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QFrame

from warmchat.chat.app import FAULTS
from warmchat.chat.chats import written
from warmchat.engine.protocol import Forecast, Reading
from warmchat.exchange.attachments import read_attachment
from warmchat.ui import theme
from warmchat.ui.session import Session
from warmchat.ui.text_box import TextBox
from warmchat.ui.widgets import STRETCH, Bar, ElidedLabel, button, column, empty, icon_button, label, row, say
from warmchat.units import tokens
from warmchat_storage.records import Attachment, Message


class Composer(QFrame):
    sent = Signal()
    cutoff_foreseen = Signal(int)

    def __init__(self, session: Session, new_chat_draft: str) -> None:
        super().__init__()
        self.setObjectName("composer")
        self._session, self.new_chat_draft = session, new_chat_draft
        self._attached: dict[str, list[Attachment]] = {}
        self.box = TextBox("Message", tallest=260)
        self.send_button = icon_button("arrow-up-bold", "Send", self._send_or_stop)
        self.send_button.setObjectName("send")
        self.send_button.setFixedSize(QSize(32, 32))
        self.problem = label(look="warning", wrap=True)
        self.count, self.reread = label(look="note"), label(look="note", wrap=True)
        self._activity, self._meter, self._chips = ElidedLabel("note"), Bar(), row(spacing=6)
        self._meter.setFixedWidth(110)
        attach = icon_button("paperclip", "Attach a text file", self._choose_files)
        footer = row(attach, self._activity, self._meter, self.count, 6, self.send_button)
        footer.setStretch(1, 1)
        parts = (row(self._chips, STRETCH), self.box, self.problem, self.reread, footer)
        self.setLayout(column(*parts, spacing=6, margins=(12, 10, 10, 10)))
        self.setFocusProxy(self.box)
        self.forecaster = session.forecaster(self)
        self.forecaster.answered.connect(self._show_forecast)
        self.forecaster.failed.connect(self._show_problem)
        self.box.submitted.connect(self._send)
        self.box.escaped.connect(session.stop)
        self.box.files_dropped.connect(self.attach)
        self.box.textChanged.connect(self._refresh)
        session.leaving.connect(self.keep_draft)
        session.opened.connect(self._load_draft)
        session.changed.connect(self._refresh)
        session.scheduler.progressed.connect(self._show_activity)
        session.warmer.read.connect(self._on_warmed)
        self._asked: object = None
        self._load_draft()

    def attach(self, paths: list[str]) -> None:
        for path in paths:
            try:
                self._attachments.append(read_attachment(Path(path)))
            except FAULTS as error:
                self._session.told.emit(str(error), None)
        self._show_attachments()

    def keep_draft(self) -> None:
        if not self._session.saved:
            self.new_chat_draft = self.box.text()
        elif self.box.text() != self._session.chat.record.draft:
            self._session.app.chats.keep_draft(self._session.chat.id, self.box.text())

    @property
    def _attachments(self) -> list[Attachment]:
        return self._attached.setdefault(self._session.chat.id if self._session.saved else "", [])

    @property
    def _has_message(self) -> bool:
        return bool(self.box.text().strip() or self._attachments)

    def _load_draft(self) -> None:
        self._meter.hide()
        for each in (self.count, self.problem, self.reread):
            say(each, "")
        self.box.show_text(self._session.chat.record.draft if self._session.saved else self.new_chat_draft)
        self._show_attachments()

    def _send_or_stop(self) -> None:
        if self._session.turn:
            self._session.stop()
        else:
            self._send()

    def _send(self) -> None:
        if self._session.turn and self._has_message:
            say(self.problem, "A reply is still being written. Wait for it, or stop it with Esc.")
        if self._session.turn or not self.send_button.isEnabled():
            return
        try:
            self._session.send(self.box.text(), tuple(self._attachments), self._clear)
        except FAULTS as error:
            say(self.problem, str(error))

    def _clear(self) -> None:
        """Only once the message is safely stored."""
        self._attachments.clear()
        self.box.clear()
        self.keep_draft()
        self._show_attachments()
        say(self.problem, "")
        self.sent.emit()

    def _choose_files(self) -> None:
        self.attach(QFileDialog.getOpenFileNames(self, "Attach text files")[0])

    def _detach(self, file: Attachment) -> None:
        self._attachments.remove(file)
        self._show_attachments()

    def _show_attachments(self) -> None:
        empty(self._chips)
        for file in self._attachments:
            name = self.fontMetrics().elidedText(file.name, Qt.TextElideMode.ElideMiddle, 160)
            chip = button(f"{name}  ×", partial(self._detach, file), "chip", "file-text")
            chip.setToolTip("Remove this attachment")
            self._chips.addWidget(chip)
        self._refresh()

    def _refresh(self) -> None:
        chat, busy = self._session.chat, self._session.turn is not None
        self.box.setPlaceholderText("Message" if chat.settings.model else "Choose a model to start")
        self.send_button.setIcon(theme.icon("stop-fill" if busy else "arrow-up-bold", "on_accent"))
        self.send_button.setToolTip("Stop (Esc)" if busy else "Send (Enter)")
        self.send_button.setAccessibleName("Stop" if busy else "Send")
        self.send_button.setEnabled(busy or (self._has_message and bool(chat.settings.model)))
        question = (busy, chat.settings, chat.branch, self.box.text(), tuple(self._attachments))
        if question == self._asked:
            return
        self._asked = question
        if busy:
            say(self.reread, "")
            self.forecaster.forget()
        else:
            self.forecaster.ask(chat, self._branch_with_draft)
        if self._has_message and chat.settings.model and not busy:
            self._session.draft_reader.offer(chat, self._branch_with_draft, self.box.text())
        else:
            self._session.draft_reader.withdraw()

    def _branch_with_draft(self) -> list[Message]:
        branch = self._session.chat.branch
        return (
            [*branch, written(branch[-1], "user", self.box.text(), self._attachments)]
            if self._has_message
            else branch
        )

    def _show_forecast(self, forecast: Forecast) -> None:
        reading = forecast.reading
        shares = [part / reading.context_size for part in (reading.reused_tokens, reading.prefilled_tokens)]
        self._meter.show_shares((shares[0], "accent"), (shares[1], "faint"))
        self._meter.setToolTip(
            f"{reading.reused_tokens:,} tokens cached, {reading.prefilled_tokens:,} still to read"
        )
        self._meter.show()
        say(self.count, f"{reading.prompt_tokens:,} / {reading.context_size:,}")
        say(self.problem, "")
        if not self._has_message:
            self.cutoff_foreseen.emit(reading.cutoff)

    def _show_problem(self, error: Exception) -> None:
        failure = self._session.replies.failures.get(self._session.chat.id)
        said_already = failure is not None and not self._has_message
        say(self.problem, "" if said_already else str(error))

    def _on_warmed(self, reading: Reading) -> None:
        if reading.miss:
            say(self.reread, f"Read {tokens(reading.prefilled_tokens)} in advance. {reading.miss.sentence}")
        self.forecaster.ask_again()

    def _show_activity(self) -> None:
        """Work in the background. A reply shows its own progress, in the transcript."""
        session = self._session
        progress = None if session.turn else session.scheduler.progress(session.chat.id)
        self._activity.show_text(progress.describe() if progress and progress.total > 64 else "")
