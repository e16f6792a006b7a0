"""The composer's context meter."""

from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import tr
from warmchat.ui.widgets.basic import label, row
from warmchat.ui.widgets.painted import Bar


class Meter(QWidget):
    """A bar and a count of the context in use, split into cached tokens and tokens still to prefill."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Context in use"))
        self._bar, self.count = Bar(), label(look="note")
        self._bar.setFixedWidth(90)
        self.setLayout(row(self._bar, self.count))
        self._use = (0, 1)
        self.hide()

    def show_unread(self, unread: int) -> None:
        """Update how many tokens are still to prefill, keeping the total the same."""
        used, size = self._use
        if self.isVisible() and unread <= used:
            self.show_use(used - unread, unread, size)

    def show_use(self, cached: int, unread: int, size: int) -> None:
        self._use = (cached + unread, size)
        self._bar.show_shares((cached / size, "accent"), (unread / size, "faint"))
        self.count.setText(f"{cached + unread:,} / {size:,}")
        self.setToolTip(tr("{:,} tokens cached, {:,} still to read", cached, unread))
        self.show()
