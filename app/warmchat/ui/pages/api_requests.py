"""The live list of other programs' requests."""

import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from warmchat.api.served import Served, State
from warmchat.base.i18n import tr
from warmchat.ui.state.api_host import ApiHost

STATES = {
    State.WAITING: tr("Waiting"),
    State.READING: tr("Reading"),
    State.WRITING: tr("Writing"),
    State.FINISHED: tr("Finished"),
    State.ENDED_EARLY: tr("Ended early"),
}
COUNTS = range(3, 6)  # the columns with numbers
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ApiRequests(QTreeWidget):
    """One row for each request, the newest first. It shows counts of tokens, and never any text."""

    def __init__(self, host: ApiHost) -> None:
        super().__init__()
        self._host = host
        self.setRootIsDecorated(False)
        self.setAccessibleName(tr("Requests"))
        self.setHeaderLabels(
            [tr("Time"), tr("Model"), tr("State"), tr("Tokens reused"), tr("Read"), tr("Written")]
        )
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        _align_counts(self.headerItem())
        self.setMinimumHeight(180)
        host.served.connect(self._fill)

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def _fill(self) -> None:
        """Rows are rewritten in place, so that the list keeps its scroll position."""
        if not self.isVisible():
            return
        for place, served in enumerate(reversed(self._host.requests.values())):
            item = self.topLevelItem(place) or _align_counts(QTreeWidgetItem(self))
            for column, text in enumerate(_cells(served)):
                item.setText(column, text)


def _cells(served: Served) -> list[str]:
    return [
        time.strftime("%H:%M:%S  ", time.localtime(served.began)),
        served.model,
        STATES[served.state],
        *(f"{count:,}" for count in (served.reused, served.read)),
        f"{served.written:,}" if served.has_ended else "",
    ]


def _align_counts(item: QTreeWidgetItem) -> QTreeWidgetItem:
    for column in COUNTS:
        item.setTextAlignment(column, RIGHT)
    return item
