"""One message."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsOpacityEffect, QPushButton

from warmchat.ui import theme
from warmchat.ui.session import Session
from warmchat.ui.transcript.body import Body
from warmchat.ui.transcript.footer import Footer
from warmchat.ui.transcript.markdown import Parsed, Piece
from warmchat.ui.transcript.rows import MessageRow, Row
from warmchat.ui.transcript.virtual_list import RowView
from warmchat.ui.widgets import STRETCH, button, column, label, row
from warmchat_storage.records import Message

FOLDED_CHARACTERS, FOLDED_LINES = 900, 12


class MessageView(RowView):
    def __init__(
        self, session: Session, message: Message, edit: Callable[[str], None], unfolded: set[str]
    ) -> None:
        """`unfolded` names the messages whose reasoning or whole text is shown, and outlives the view."""
        super().__init__()
        self.setAccessibleName(f"{message.role} message")
        self._unfolded, self._parsed, self._parsed_reasoning = unfolded, Parsed(), Parsed()
        self._row: MessageRow | None = None
        self.body = Body(13, "muted") if message.role == "system" else Body()
        self.reasoning = Body(13, "muted")
        self.fold = button("", self._toggle, "fold")
        self.footer = Footer(session, message.role, edit)
        if message.role == "assistant":
            layout = column(row(self.fold, STRETCH), self.reasoning, self.body, self.footer, spacing=4)
        elif message.role == "user":
            files = [row(STRETCH, _chip(file.name)) for file in message.attachments]
            layout = column(*files, self.body, row(STRETCH, self.fold), self.footer, spacing=4)
        else:
            layout = column(
                label("System prompt", "note"), self.body, row(self.fold, STRETCH), self.footer, spacing=4
            )
        self.setLayout(layout)

    def show_row(self, row: Row) -> None:
        assert isinstance(row, MessageRow)
        self._row, message = row, row.message
        if message.role == "assistant":
            self._show_reply(row)
        else:
            self._show_typed(message)
        self.body.setVisible(bool(message.text))
        self.footer.show_row(row)
        if (row.dimmed or row.dropped) != bool(self.graphicsEffect()):
            effect = QGraphicsOpacityEffect(self, opacity=0.45) if row.dimmed or row.dropped else None
            self.setGraphicsEffect(effect)  # type: ignore[arg-type]

    def _show_reply(self, row: MessageRow) -> None:
        message, unfolded = row.message, row.key in self._unfolded
        self.fold.setVisible(bool(message.reasoning))
        self.reasoning.setVisible(unfolded and bool(message.reasoning))
        if message.reasoning:
            self.fold.setText(" Thinking…" if row.streaming and not message.text else " Reasoning")
            self.fold.setIcon(theme.icon("caret-down" if unfolded else "caret-right"))
        if unfolded:
            pieces = self._parsed_reasoning.of(message.reasoning, growing=row.streaming)
            self.reasoning.show_pieces(pieces, growing=row.streaming)
        self.body.show_pieces(self._parsed.of(message.text, growing=row.streaming), growing=row.streaming)

    def _show_typed(self, message: Message) -> None:
        """A long paste is folded, which also keeps it quick to lay out."""
        beginning = "\n".join(message.text[:FOLDED_CHARACTERS].split("\n")[:FOLDED_LINES])
        folded = beginning != message.text and message.id not in self._unfolded
        self.fold.setVisible(beginning != message.text)
        self.fold.setText(f"Show all {len(message.text):,} characters" if folded else "Show less")
        text = beginning + "…" if folded else message.text
        self.body.show_pieces([Piece("bubble" if message.role == "user" else "plain", text)])

    def _toggle(self) -> None:
        assert self._row
        self._unfolded ^= {self._row.key}
        self.show_row(self._row)


def _chip(name: str) -> QPushButton:
    chip = button(name[:80], look="chip", icon="file-text")
    chip.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    chip.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return chip
