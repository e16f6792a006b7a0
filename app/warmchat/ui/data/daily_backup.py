"""Makes the day's backup while the window is open."""

from PySide6.QtCore import QTimer

from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session

FIRST_MS, EVERY_MS = 20_000, 3_600_000


class DailyBackup(QTimer):
    """A timer that makes the daily backup if it is due, after launch and only while the engine is idle."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, interval=FIRST_MS)
        self._session, self._background = session, Background(self)
        self.timeout.connect(self._make)
        self.start()

    def _make(self) -> None:
        if self._session.task_runner.idle:
            self.setInterval(EVERY_MS)
            self._background.run(self._session.app.backup_service.do_daily, lambda _: None)
