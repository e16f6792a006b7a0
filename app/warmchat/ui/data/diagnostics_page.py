"""The Diagnostics page."""

from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from warmchat.base.i18n import tr
from warmchat.chat.upkeep.diagnostics import describe, diagnose
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import button, label, page, row


class DiagnosticsPage(QWidget):
    """Shows the report that `warmchat doctor` prints, with a button to copy it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._background = session, Background(self)
        self.report = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName(tr("Diagnostics"))
        self.report.setFont(theme.font(12, mono=True))
        self.report.setMinimumHeight(480)
        intro = label(
            tr("Copy this into a bug report. It contains no chat text, and is not sent anywhere."),
            "muted",
            wrap=True,
        )
        top = row(intro, button(tr("Copy"), self._copy))
        top.setStretch(0, 1)
        self.setLayout(page(tr("Diagnostics"), top, self.report))

    def showEvent(self, event: QShowEvent) -> None:
        show, paths = self.report.setPlainText, self._session.app.paths
        show(tr("Checking…"))
        self._background.run(lambda: describe(diagnose(paths)), show, lambda error: show(str(error)))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.report.toPlainText())
        self._session.notice_posted.emit(tr("Copied"), None)
