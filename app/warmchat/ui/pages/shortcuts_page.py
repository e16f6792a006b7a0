"""The Keyboard shortcuts page."""

from collections.abc import Iterable

from PySide6.QtWidgets import QGridLayout, QWidget

from warmchat.base.i18n import tr
from warmchat.ui.widgets.basic import label, page, row

WITHOUT_MENU = (
    (tr("Send"), "Enter"),
    (tr("New line"), "Shift+Enter"),
    (tr("Stop the reply, or go back"), "Esc"),
    (tr("Scroll code sideways"), "← →"),
    (tr("Menu of a message's links and code"), "Shift+F10"),
)


class ShortcutsPage(QWidget):
    """Lists, in two columns, the menus' shortcuts and the keys that have no menu item."""

    def __init__(self, shortcuts: Iterable[tuple[str, str]]) -> None:
        super().__init__()
        self.shortcuts = [*WITHOUT_MENU, *shortcuts]
        grid, half = QGridLayout(), (len(self.shortcuts) + 1) // 2
        grid.setHorizontalSpacing(32)
        grid.setVerticalSpacing(8)
        for index, (name, keys) in enumerate(self.shortcuts):
            line = row(label(name, wrap=True), label(keys, "key"))
            line.setStretch(0, 1)
            grid.addLayout(line, index % half, index // half)
            grid.setColumnStretch(index // half, 1)
        self.setLayout(page(tr("Keyboard shortcuts"), 4, grid))
