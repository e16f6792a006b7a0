"""The state of the window that is kept between launches."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Self

from PySide6.QtCore import QByteArray, QSize
from PySide6.QtWidgets import QWidget

from warmchat.chat.app import App
from warmchat.chat.preferences import Preferences
from warmchat.ui.state.session import Session
from warmchat_storage.records import is_temporary


@dataclass
class WindowState:
    """The window's geometry, open chat, visible panes and unfinished edits, stored as a preference."""

    geometry: str = ""
    chat: str = ""
    sidebar: bool = True
    panel: bool = True
    edits: dict[str, tuple[str, str]] = field(default_factory=dict)  # chat id: (message id, edited text)
    prompts: dict[str, str] = field(default_factory=dict)  # chat id: system prompt typed but not applied

    @classmethod
    def load(cls, preferences: Preferences) -> Self:
        """Read the stored state. A value of the wrong type is replaced by its default."""
        state, stored = cls(), preferences.window_state()
        for name, usual in asdict(state).items():
            if isinstance(stored.get(name), type(usual)):
                setattr(state, name, stored[name])
        pairs = {
            chat: edit for chat, edit in state.edits.items() if isinstance(edit, list) and len(edit) == 2
        }
        state.edits = {chat: (str(edit[0]), str(edit[1])) for chat, edit in pairs.items()}
        state.prompts = {chat: str(text) for chat, text in state.prompts.items()}
        return state

    def place(self, window: QWidget) -> None:
        window.resize(window.screen().availableSize().boundedTo(QSize(1360, 820)))
        window.restoreGeometry(QByteArray.fromBase64(self.geometry.encode()))

    def remember(self, window: QWidget, session: Session) -> None:
        self.geometry = window.saveGeometry().toBase64().toStdString()
        if not session.chat.record.temporary:
            self.chat = session.chat.id if session.saved else ""
        # A failure is not reported, since this state is only a convenience.
        session.writes.run(partial(deepcopy(self)._save, session.app), failed=lambda error: None)

    def _save(self, app: App) -> None:
        """Store the state, leaving out text typed in chats that are temporary or have been erased."""

        def lasts(chat_id: str) -> bool:
            return not chat_id or (not is_temporary(chat_id) and app.chats.exists(chat_id))

        edits = {chat: list(edit) for chat, edit in self.edits.items() if lasts(chat)}
        prompts = {chat: text for chat, text in self.prompts.items() if lasts(chat)}
        stored = app.preferences.window_state()
        if (state := stored | asdict(self) | {"edits": edits, "prompts": prompts}) != stored:
            app.preferences.set_window_state(state)
