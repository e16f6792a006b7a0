"""The Local API page: the switch, what other programs need to connect, and their requests."""

from collections.abc import Callable

from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QAbstractSpinBox, QBoxLayout, QLabel, QPlainTextEdit, QSpinBox, QWidget

from warmchat.api.setups import SETUPS, Endpoint
from warmchat.base.i18n import joined, tr
from warmchat.models.names import name_of
from warmchat.ui.pages.api_requests import ApiRequests
from warmchat.ui.panel.controls import Choice, setting
from warmchat.ui.state.api_host import ApiHost
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session
from warmchat.ui.widgets import theme
from warmchat.ui.widgets.basic import STRETCH, button, column, frame, label, page, row, say

AGENT_CONTEXT = 32768  # tokens; an agent's instructions alone take up to 13,000
HIDDEN_KEY = "•" * 16
INTRO = tr(
    "Let coding agents, editors and your own scripts use your models. Their long instructions are read once, "
    "and kept in the disk cache. Your own chats always go first."
)
SWITCH_NOTE = tr(
    "Only programs on this computer that have the key can connect, and only while Warmchat is open."
)


class ApiPage(QWidget):
    """Everything below the port is shown only while the server runs."""

    def __init__(self, session: Session, host: ApiHost) -> None:
        super().__init__()
        self._session, self._host, self._background = session, host, Background(self)
        self._model, self._context = "local", 0
        self.switch = Choice(tr("Serve other programs"), {False: tr("Off"), True: tr("On")})
        self.port = QSpinBox(minimum=1, maximum=2**16 - 1)
        self.port.setKeyboardTracking(False)
        self.port.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.port.setAccessibleName(tr("Port"))
        self.port.setValue(host.port)
        for control in (self.switch, self.port):
            control.setFixedWidth(110)
        self.problem, self.address = label(look="warning", wrap=True), label()
        self.client = Choice(tr("Set up a program"), {name: name for name in SETUPS})
        self.place, self.warning = label(look="note", wrap=True), label(look="warning", wrap=True)
        self.setup = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.setup.setAccessibleName(tr("Set up a program"))
        self.setup.setFont(theme.font(12, mono=True))
        self.setup.setFixedHeight(170)
        self.copy_setup = button(tr("Copy with the key"), lambda: self._copy(self._setup_with(host.key)))
        self.requests = ApiRequests(host)
        self._while_on = frame(self._details())
        port = setting(self.port, tr("Change it if another program uses this one."))
        intro, switch = label(INTRO, "muted", wrap=True), setting(self.switch, SWITCH_NOTE)
        self.setLayout(page(tr("Local API"), intro, switch, port, self.problem, self._while_on))
        self.switch.chosen.connect(lambda serves: host.choose(self.port.value(), serves=serves))
        self.port.valueChanged.connect(lambda port: host.choose(port, serves=host.is_wanted))
        self.client.chosen.connect(self._show)
        host.changed.connect(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        self._show()
        self._background.run(self._usual_model, self._show_model, lambda _: None)

    def _details(self) -> QBoxLayout:
        host = self._host
        return column(
            self._to_copy(tr("Address"), self.address, lambda: f"{host.url}/v1"),
            self._to_copy(tr("API key"), label(HIDDEN_KEY), lambda: host.key),
            6,
            row(label(tr("Set up a program"), "title"), STRETCH, self.client, self.copy_setup),
            self.place,
            self.setup,
            self.warning,
            6,
            label(tr("Requests"), "title"),
            self.requests,
        )

    def _to_copy(self, name: str, shown: QLabel, value: Callable[[], str]) -> QBoxLayout:
        copy = button(tr("Copy"), lambda: self._copy(value()))
        copy.setAccessibleDescription(name)
        shown.setFont(theme.font(12, mono=True))
        return row(label(name, "name"), STRETCH, shown, 6, copy)

    def _usual_model(self) -> tuple[str, int]:
        """The model that answers for unknown names, and the most that its context holds."""
        app = self._session.app
        settings = app.defaults.of(model := app.defaults.last_model())
        return name_of(model), settings.ctx_size or app.planning.planner(model).auto_limit(settings)

    def _show_model(self, found: tuple[str, int]) -> None:
        self._model, self._context = found
        self._show()

    def _show(self) -> None:
        host, context = self._host, self._context
        self.switch.show_value(host.is_wanted)
        say(self.problem, host.problem)
        self._while_on.setVisible(bool(host.url))
        self.address.setText(f"{host.url}/v1")
        self.place.setText(tr(SETUPS[self.client.currentData()].place))
        self.setup.setPlainText(self._setup_with(HIDDEN_KEY))
        short = joined(
            tr(
                "{} has room for {:,} tokens, and coding agents need about {:,}.",
                self._model,
                context,
                AGENT_CONTEXT,
            ),
            tr("Choose another model, or make a larger context size its default."),
        )
        say(self.warning, short if 0 < context < AGENT_CONTEXT else "")

    def _setup_with(self, key: str) -> str:
        endpoint = Endpoint(self._host.url, key, self._model, self._context or AGENT_CONTEXT)
        return SETUPS[self.client.currentData()].write(endpoint)

    def _copy(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._session.notice_posted.emit(tr("Copied"), None)
