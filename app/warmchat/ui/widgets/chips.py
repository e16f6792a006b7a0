"""The chip that stands for an attachment, in the composer and in messages."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget, QWidgetAction

from warmchat.base.i18n import tr
from warmchat.base.units import tokens
from warmchat.ui.widgets.basic import icon_button, label, popup_menu, row, tooltip
from warmchat.ui.widgets.painted import Glyph
from warmchat_storage.records import StoredPart

NAME_WIDTH, CHIP_HEIGHT = 150, 30
PREVIEWED = 20_000  # characters


class Chip(QFrame):
    """A small box with an attachment's name and token count. Clicking it previews the text."""

    def __init__(
        self, name: str, file: StoredPart | None, status: str = "", remove: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self.setObjectName("chip")
        self.setAccessibleName(name)
        self.setToolTip(tooltip(f"{name}\n{tr('Click to see the text that the model is given.')}"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._file = file
        self.note = label(status or (tokens(file.tokens) if file and file.tokens else ""), "note")
        title = label(elided(self, name))
        layout = row(Glyph("file-text"), title, self.note, spacing=6, margins=(8, 2, 2 if remove else 10, 2))
        if remove:
            self.remove_button = icon_button("x", tr("Remove this attachment"), remove)
            layout.addWidget(self.remove_button)
        self.setLayout(layout)
        self.setFixedHeight(CHIP_HEIGHT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._preview()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self._preview()
        else:
            super().keyPressEvent(event)

    def _preview(self) -> None:
        if not self._file:
            return
        text, menu = self._file.text, popup_menu(self.window())
        view = QPlainTextEdit(text[:PREVIEWED] + "…" * (len(text) > PREVIEWED), readOnly=True)
        view.setAccessibleName(self._file.name)
        view.setFixedSize(480, 300)
        action = QWidgetAction(menu)
        action.setDefaultWidget(view)
        menu.addAction(action)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
        view.setFocus()


def elided(chip: QWidget, name: str) -> str:
    return chip.fontMetrics().elidedText(" ".join(name.split()), Qt.TextElideMode.ElideMiddle, NAME_WIDTH)
