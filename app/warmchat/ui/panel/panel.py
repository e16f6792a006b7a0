"""The panel's tabs, and what the settings mean for the cache."""

from PySide6.QtWidgets import QFrame, QTabWidget

from warmchat.cache.misses import Miss
from warmchat.engine.protocol import Forecast
from warmchat.ui.forecaster import Forecaster
from warmchat.ui.panel.context_tab import ContextTab
from warmchat.ui.panel.prompt_tab import PromptTab
from warmchat.ui.panel.sampling_tab import SamplingTab
from warmchat.ui.session import Session
from warmchat.ui.widgets import column, label, say


class SettingsPanel(QFrame):
    def __init__(self, session: Session, forecaster: Forecaster) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._session = session
        self.context, self.sampling, self.prompt = (
            ContextTab(session),
            SamplingTab(session),
            PromptTab(session),
        )
        self.tabs = QTabWidget()
        for tab, name in ((self.context, "Context"), (self.sampling, "Sampling"), (self.prompt, "Prompt")):
            self.tabs.addTab(tab, name)
        self.outlook = label(look="note", wrap=True)
        self.outlook.setContentsMargins(0, 6, 12, 0)
        self.setLayout(column(self.tabs, self.outlook, margins=(18, 14, 6, 18)))
        self.setFixedWidth(320)
        forecaster.answered.connect(self._show_forecast)
        forecaster.failed.connect(lambda: say(self.outlook, ""))
        self._about: object = None
        session.changed.connect(self._drop_stale_outlook)

    def _drop_stale_outlook(self) -> None:
        chat = self._session.chat
        if self._about != (about := (chat.settings, [message.id for message in chat.branch])):
            self._about = about
            say(self.outlook, "")

    def _show_forecast(self, forecast: Forecast) -> None:
        self.context.show_forecast(forecast)
        self.sampling.show_forecast(forecast)
        reading = forecast.reading
        if not self._session.chat.record.last_reply_id or reading.miss is Miss.NEW_CHAT:
            say(self.outlook, "")
        elif reading.miss:
            say(
                self.outlook,
                f"The next reply first reads {reading.prefilled_tokens:,} tokens. {reading.miss.sentence}",
            )
        else:
            say(
                self.outlook,
                f"With these settings the chat is warm: {reading.reused_tokens:,} tokens are ready.",
            )
