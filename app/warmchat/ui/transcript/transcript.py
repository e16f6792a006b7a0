"""Keeps the list of rows in step with the open chat."""

from functools import partial

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent

from warmchat.chat.turns import Turn
from warmchat.engine.protocol import Wait
from warmchat.progress import Progress
from warmchat.ui import theme
from warmchat.ui.session import Session
from warmchat.ui.transcript.editor import Editor
from warmchat.ui.transcript.message_view import MessageView
from warmchat.ui.transcript.rows import (
    EditRow,
    MessageRow,
    Row,
    StatusRow,
    closing_row,
    message_rows,
    streaming_row,
)
from warmchat.ui.transcript.status_view import Remedy, StatusView
from warmchat.ui.transcript.virtual_list import RowView, VirtualList

GREETING = ("What is on your mind?", "Everything stays on this computer, and the model never reads it twice.")


class Transcript(VirtualList):
    models_asked = Signal()
    settings_asked = Signal()
    edit_ended = Signal()

    def __init__(self, session: Session, edits: dict[str, tuple[str, str]]) -> None:
        super().__init__()
        self.setAccessibleName("Transcript")
        self._session = session
        self.edits = edits  # for each chat, the message being edited and its text
        self._unfolded: set[str] = set()
        self._shown_turn: Turn | None = None
        self._shown_tokens = 0
        self._foreseen: tuple[object, int | None] = (None, None)
        session.opened.connect(self.reset)
        session.changed.connect(self.refresh)
        session.replies.grew.connect(self._show_growth)
        session.scheduler.progressed.connect(self._show_turn)

    @property
    def editor(self) -> Editor | None:
        return next((view for view in self.views.values() if isinstance(view, Editor)), None)

    def refresh(self) -> None:
        chat, turn = self._session.chat, self._session.turn
        editing, _ = self.edits.get(chat.id, (None, ""))
        editing = editing if any(message.id == editing for message in chat.branch) else None
        foreseen = self._foreseen if self._foreseen[0] == (chat.settings, chat.branch) else (None, None)
        rows = message_rows(chat, turn, editing, None if turn else foreseen[1])
        last = (
            self._turn_row(turn) if turn else closing_row(chat, self._session.replies.failures.get(chat.id))
        )
        self.show_rows([*rows, last] if last else rows)
        if turn and turn is not self._shown_turn:
            self.follow()
        self._shown_turn = turn
        self.viewport().update()  # the greeting comes and goes

    def show_cutoff(self, cutoff: int) -> None:
        """Where the next turn will drop old ones, which may not be where the last did."""
        chat = self._session.chat
        self._foreseen = ((chat.settings, chat.branch), cutoff)
        self.refresh()

    def edit(self, message_id: str) -> None:
        message = self._session.chat.tree.get(message_id)
        assert message
        self.edits[message.chat_id] = (message_id, message.text)
        self.hold_still()
        self.refresh()
        self.reveal(EditRow(message, False).key)
        if self.editor:
            self.editor.setFocus()

    def make_view(self, row: Row) -> RowView:
        if isinstance(row, MessageRow):
            return MessageView(self._session, row.message, self.edit, self._unfolded)
        if isinstance(row, EditRow):
            return self._make_editor(row)
        remedies: dict[str, Remedy] = {
            "models": ("Choose a model", self.models_asked.emit),
            "settings": ("Settings", self.settings_asked.emit),
            "drop": ("Drop oldest turns", partial(self._retry_with, "drop")),
            "shift": ("Shift", partial(self._retry_with, "shift")),
        }
        return StatusView(self._session.answer, remedies)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.rows:
            return
        middle, width = self.height() * 2 // 5, self.width()
        centre = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        with QPainter(self.viewport()) as painter:
            theme.icon("fire-fill", "accent").paint(painter, width // 2 - 18, middle - 52, 36, 36)
            painter.setFont(theme.font(22, bold=True))
            painter.drawText(QRect(24, middle, width - 48, 40), centre, GREETING[0])
            painter.setFont(theme.font(13))
            painter.setPen(theme.colour("muted"))
            painter.drawText(QRect(24, middle + 38, width - 48, 60), centre, GREETING[1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._session.stop()
        else:
            super().keyPressEvent(event)

    def _make_editor(self, row: EditRow) -> Editor:
        chat_id = row.message.chat_id
        editor = Editor(self._session, row, self.edits[chat_id][1])
        editor.box.textChanged.connect(
            lambda: self.edits.update({chat_id: (row.message.id, editor.box.text())})
        )
        editor.ended.connect(partial(self._end_edit, chat_id))
        return editor

    def _end_edit(self, chat_id: str) -> None:
        self.edits.pop(chat_id, None)
        self.edit_ended.emit()
        self.refresh()

    def _retry_with(self, overflow: str) -> None:
        failure = self._session.replies.failures[self._session.chat.id]
        self._session.change_settings({"overflow": overflow})
        if failure.retry_id:
            self._session.answer(failure.retry_id)
        else:
            self._session.go_on(self._session.chat.branch[-1].id)

    def _turn_row(self, turn: Turn) -> Row:
        self._shown_tokens = turn.token_count
        if turn.reply.token_count:
            return streaming_row(turn)
        status = self._session.replies.status(turn.reply.chat_id)
        if isinstance(status, Progress):
            return StatusRow(status.describe(), status.fraction)
        return StatusRow(status.value, 0 if status is Wait.MOMENT else None)

    def _show_turn(self) -> None:
        if (turn := self._session.turn) and turn is self._shown_turn:
            self.show_last_row(self._turn_row(turn))

    def _show_growth(self) -> None:
        if (turn := self._session.turn) and turn.token_count != self._shown_tokens:
            self._show_turn()
