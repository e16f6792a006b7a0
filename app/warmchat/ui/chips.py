"""Attachments, drawn small."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from warmchat.ui.widgets import Glyph, icon_button, label, row, tooltip
from warmchat.units import tokens
from warmchat.words import tr

NAME_WIDTH = 150


class Chip(QFrame):
    def __init__(
        self, name: str, count: int, status: str = "", remove: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self.setObjectName("chip")
        self.setAccessibleName(name)
        self.setToolTip(tooltip(name))
        self.note = label(status or (tokens(count) if count else ""), "note")
        title = label(
            self.fontMetrics().elidedText(" ".join(name.split()), Qt.TextElideMode.ElideMiddle, NAME_WIDTH)
        )
        layout = row(Glyph("file-text"), title, self.note, spacing=6, margins=(8, 2, 2 if remove else 10, 2))
        if remove:
            self.remove_button = icon_button("x", tr("Remove this attachment"), remove)
            layout.addWidget(self.remove_button)
        self.setLayout(layout)
        self.setFixedHeight(30)
