"""The system prompt."""

from PySide6.QtWidgets import QCheckBox, QTextEdit, QWidget

from warmchat.chat.chats import edited
from warmchat.ui.session import Session
from warmchat.ui.transcript.editor import describe_edit
from warmchat.ui.widgets import STRETCH, button, column, label, row, say

EXPLANATION = (
    "Instructions that the model reads before the chat. Changing them adds a version; the old one stays."
)


class PromptTab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: str | None = None
        self.box = QTextEdit(acceptRichText=False, tabChangesFocus=True)
        self.box.setObjectName("field")
        self.box.setAccessibleName("System prompt")
        self.box.setPlaceholderText("For example: Answer briefly, in plain words.")
        self.box.setFixedHeight(240)
        self.box.textChanged.connect(self._on_typed)
        self.note = label(look="note", wrap=True)
        self.for_new_chats = QCheckBox("Use for new chats")
        self.for_new_chats.clicked.connect(self._set_default)
        self.apply_button = button("Apply", self._apply, "primary")
        self._forecaster = session.forecaster(self)
        self._forecaster.answered.connect(lambda forecast: say(self.note, describe_edit(forecast.reading)))
        self._forecaster.failed.connect(lambda error: say(self.note, str(error)))
        top = (label("System prompt", "name"), label(EXPLANATION, "note", wrap=True), self.box)
        buttons = row(self.for_new_chats, STRETCH, self.apply_button)
        self.setLayout(column(*top, buttons, self.note, STRETCH, margins=(0, 16, 12, 8)))
        session.changed.connect(self._refresh)

    @property
    def _is_changed(self) -> bool:
        return self.box.toPlainText() != self._shown

    def _refresh(self) -> None:
        text = self._session.chat.branch[0].text
        if text != self._shown:
            self._shown = text
            self.box.setPlainText(text)
        self.for_new_chats.setChecked(bool(text) and text == self._session.app.preferences.system_prompt())
        self.apply_button.setEnabled(self._is_changed and not self._session.turn)

    def _on_typed(self) -> None:
        chat, text = self._session.chat, self.box.toPlainText()
        self.apply_button.setEnabled(self._is_changed and not self._session.turn)
        if self._is_changed and self._session.saved:
            self._forecaster.ask(chat, lambda: edited(chat, chat.branch[0], text, keep_later=True))
        else:
            self._forecaster.forget()
            say(self.note, "")

    def _apply(self) -> None:
        if self.for_new_chats.isChecked():
            self._session.app.preferences.set_system_prompt(self.box.toPlainText())
        self._session.set_system_prompt(self.box.toPlainText())

    def _set_default(self, on: bool) -> None:
        self._session.app.preferences.set_system_prompt(self.box.toPlainText() if on else "")
        if self.apply_button.isEnabled():
            self._apply()
