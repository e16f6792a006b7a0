"""The main window, which only wires its parts together."""

from contextlib import suppress

from PySide6.QtCore import QByteArray, QEvent, QSize
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from warmchat.chat.app import App
from warmchat.errors import WarmchatError
from warmchat.ui.composer import Composer
from warmchat.ui.header import Header
from warmchat.ui.models_page import ModelsPage
from warmchat.ui.panel.panel import SettingsPanel
from warmchat.ui.preferences_page import PreferencesPage
from warmchat.ui.quality_page import QualityPage
from warmchat.ui.session import Session
from warmchat.ui.sidebar import Sidebar
from warmchat.ui.toast import Toast
from warmchat.ui.transcript.transcript import Transcript
from warmchat.ui.widgets import centred, column, frame, row

NARROW = 1000  # below this, the sidebar makes way for the settings panel


class Window(QMainWindow):
    def __init__(self, app: App) -> None:
        super().__init__()
        self.setWindowTitle("Warmchat")
        self._state = app.preferences.window_state()
        fell_back = app.fallback.after_crash()  # before anything is loaded
        self.session = session = Session(app, self)
        self.sidebar, self.header, self.toast = Sidebar(session), Header(session), Toast()
        self.transcript = Transcript(session, self._state.get("edits", {}))
        self.composer = Composer(session, self._state.get("draft", ""))
        self.panel = SettingsPanel(session, self.composer.forecaster)
        self.models_page, self.preferences_page = ModelsPage(session), PreferencesPage(session)
        self.quality_page = QualityPage(session, self.panel.proposal, self.panel.plan)
        chat = column(self.header, self.transcript, centred(self.composer, (24, 0, 24, 18)), spacing=0)
        chat.setStretchFactor(self.transcript, 1)
        self.chat_page = frame(chat)
        self.pages = QStackedWidget()
        for page in (self.chat_page, self.models_page, self.preferences_page, self.quality_page):
            self.pages.addWidget(page)
        self.toast.float_over(self.pages, self.composer)
        self.setCentralWidget(frame(row(self.sidebar, self.pages, self.panel, spacing=0), "page"))
        self._connect()
        self._restore()
        if fell_back:
            self.toast.say(str(fell_back))

    def open_chat(self, chat_id: str | None) -> None:
        self.session.open(chat_id)
        self.show_page(self.chat_page if chat_id or self.session.chat.settings.model else self.models_page)

    def show_page(self, page: QWidget) -> None:
        self.pages.setCurrentWidget(page)
        self._arrange()
        if not self.sidebar.list.hasFocus():  # else the arrow keys are going through the chats
            (self.composer if page is self.chat_page else page).setFocus()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        elif event.type() == QEvent.Type.WindowActivate:
            self.sidebar.refresh()
        return super().event(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.composer.keep_draft()
        self.session.app.preferences.set_window_state({
            "geometry": self.saveGeometry().toBase64().toStdString(),
            "chat": self.session.chat.id if self.session.saved else None,
            "panel": self.header.settings_button.isChecked(),
            "draft": self.composer.new_chat_draft,
            "edits": self.transcript.edits,
        })  # fmt: skip

    def _connect(self) -> None:
        self.session.told.connect(self.toast.say)
        self.sidebar.chat_chosen.connect(self.open_chat)
        self.sidebar.preferences_asked.connect(lambda: self.show_page(self.preferences_page))
        for signal in (
            self.sidebar.models_asked,
            self.header.models_asked,
            self.models_page.refused,
            self.transcript.models_asked,
        ):
            signal.connect(lambda: self.show_page(self.models_page))
        self.models_page.chosen.connect(lambda: self.show_page(self.chat_page))
        self.panel.context.types.check.clicked.connect(lambda: self.show_page(self.quality_page))
        self.quality_page.left.connect(lambda: self.show_page(self.chat_page))
        self.header.file_asked.connect(self.models_page.ask_for_file)
        self.header.settings_button.toggled.connect(self._arrange)
        self.transcript.settings_asked.connect(lambda: self.header.settings_button.setChecked(True))
        self.transcript.edit_ended.connect(self.composer.setFocus)
        self.composer.sent.connect(self.transcript.follow)
        self.composer.cutoff_foreseen.connect(self.transcript.show_cutoff)
        QShortcut(QKeySequence.StandardKey.New, self, lambda: self.open_chat(None))
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)
        QShortcut(QKeySequence("Ctrl+,"), self, self.header.settings_button.toggle)

    def _restore(self) -> None:
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 820)))
        self.restoreGeometry(QByteArray.fromBase64(self._state.get("geometry", "").encode()))
        self.header.settings_button.setChecked(self._state.get("panel", self.width() > NARROW))
        with suppress(WarmchatError):  # deleted since
            self.session.open(self._state.get("chat"))
        self.open_chat(self.session.chat.id if self.session.saved else None)

    def _arrange(self) -> None:
        has_settings = self.pages.currentWidget() in (self.chat_page, self.quality_page)
        with_panel = has_settings and self.header.settings_button.isChecked()
        self.sidebar.setVisible(not (with_panel and self.width() < NARROW))
        self.panel.setVisible(with_panel)
