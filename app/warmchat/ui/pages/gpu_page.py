"""The page that says how to put an unused graphics card to work."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QSizePolicy, QWidget

from warmchat.base.i18n import joined, tr
from warmchat.chat.upkeep.unused_gpu import CAUSES, Step, UnusedGpu
from warmchat.ui.state.session import Session
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import button, column, frame, label, page, row


class GpuPage(QWidget):
    """Shows why the GPU is unused, and a card for each step, whose command can be copied."""

    def __init__(self, session: Session, found: UnusedGpu) -> None:
        super().__init__()
        self._session = session
        cause = joined(tr("Your {} is not being used.", found.name), tr(CAUSES[found.cause]))
        numbered = len(found.steps) > 1
        cards = (self._card(f"{n}. " * numbered, step) for n, step in enumerate(found.steps, 1))
        self.setLayout(page(tr("Use your graphics card"), label(cause, "muted", wrap=True), *cards))

    def _card(self, number: str, step: Step) -> QWidget:
        layout = column(label(number + tr(step.text), wrap=True), margins=(16, 12, 16, 12))
        if step.to_copy:
            command = label(step.to_copy, wrap=True)
            command.setFont(theme.font(12, mono=True))
            command.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            policy = command.sizePolicy()
            policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)  # a long path must not widen the page
            command.setSizePolicy(policy)
            line = row(command, button(tr("Copy"), partial(self._copy, step.to_copy)), spacing=12)
            line.setStretch(0, 1)
            layout.addLayout(line)
        return frame(layout, "card")

    def _copy(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._session.notice_posted.emit(tr("Copied"), None)
