"""The Tuning tab of the settings panel."""

from PySide6.QtWidgets import QWidget

from warmchat.ui.panel.history_view import HistoryView
from warmchat.ui.panel.proposal import Proposal
from warmchat.ui.panel.tuner import Tuner
from warmchat.ui.state.session import Session
from warmchat.ui.widgets.basic import STRETCH, column, scrolling


class TuningTab(QWidget):
    """The speed tuner, above the statistics of past replies."""

    def __init__(self, session: Session, proposal: Proposal) -> None:
        super().__init__()
        self.tuner, self.history = Tuner(session, proposal), HistoryView(session)
        self.setLayout(
            column(scrolling(column(self.tuner, self.history, STRETCH, spacing=22, margins=(0, 16, 2, 8))))
        )
