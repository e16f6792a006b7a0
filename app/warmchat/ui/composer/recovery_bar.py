"""The offer to go back to settings that worked, shown in the composer after new ones have failed."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import joined, tr
from warmchat.settings.labels import listed
from warmchat.ui.state.session import Session
from warmchat.ui.widgets.basic import STRETCH, button, column, label, row

PAUSED = tr(
    "Warmchat did not close properly while it was trying new settings, so it has loaded no model. "
    "Sending a message tries them again."
)


class RecoveryBar(QWidget):
    """A note and a button, hidden unless the open chat's settings have failed or the last run crashed."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._recovery = session, session.app.recovery
        self._changes: dict[str, Any] = {}
        self.text = label(look="note", wrap=True)
        self.button = button(tr("Use the last settings that worked"), self._go_back)
        self.setLayout(column(self.text, row(self.button, STRETCH), spacing=6))
        self.hide()
        session.changed.connect(self._refresh)
        session.task_runner.failed.connect(self._refresh)

    def _refresh(self) -> None:
        session = self._session
        self._changes = {} if session.turn else self._recovery.offer(session.chat)
        paused = PAUSED if self._recovery.is_paused and not session.turn else ""
        offer = tr("You can go back to: {}.", listed(self._changes)) if self._changes else ""
        self.text.setText(joined(paused, offer))
        self.button.setVisible(bool(offer))
        self.setVisible(bool(paused or offer))

    def _go_back(self) -> None:
        session, chat, changes = self._session, self._session.chat, self._changes
        session.change_defaults(partial(self._recovery.mend_defaults, chat.settings, changes), changes)
