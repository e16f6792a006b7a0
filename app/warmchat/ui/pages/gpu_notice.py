"""The notice above the transcript that a graphics card is going unused."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from warmchat.base.i18n import tr
from warmchat.chat.upkeep import unused_gpu
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session
from warmchat.ui.widgets.basic import button, icon_button, label, row


class GpuNotice(QFrame):
    """One sentence and two buttons, hidden until `check` finds an unused GPU."""

    help_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._session, self._background = session, Background(self)
        self.found: unused_gpu.UnusedGpu | None = None
        self.text = label(look="note", wrap=True)
        how = button(tr("Show me how"), self.help_asked.emit, "link")
        self.dismiss_button = icon_button("x", tr("Don't show again"), self._dismiss)
        layout = row(self.text, how, self.dismiss_button, spacing=10, margins=(18, 4, 14, 4))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def check(self) -> None:
        """Look for an unused GPU on another thread, unless the user has dismissed the notice."""
        app = self._session.app
        if not app.preferences.gpu_notice_dismissed():
            self._background.run(partial(unused_gpu.check, app.paths), self._show)

    def _show(self, found: unused_gpu.UnusedGpu | None) -> None:
        self.found = found
        if found:
            self.text.setText(tr("Replies could be faster if Warmchat used your {}.", found.name))
            self.show()

    def _dismiss(self) -> None:
        self.hide()
        self._session.writes.run(self._session.app.preferences.dismiss_gpu_notice)
