"""How each token is chosen."""

from warmchat.engine.protocol import Forecast
from warmchat.settings import RANGES
from warmchat.ui.panel.controls import Choice, Number, setting
from warmchat.ui.panel.tab import Tab
from warmchat.ui.session import Session
from warmchat.ui.widgets import STRETCH, column, frame, scrolling

# Name, title, decimals, the word for its automatic value, and what it does.
NUMBERS = (
    ("temp", "Temperature", 2, "", "Higher is more varied. 0 always takes the likeliest token."),
    ("top_k", "Top-k", 0, "Off", "Chooses among this many likeliest tokens."),
    ("top_p", "Top-p", 2, "", "Keeps the likeliest tokens that add up to this share."),
    ("min_p", "Min-p", 2, "", "Drops tokens under this share of the likeliest one's chance."),
    ("repeat_penalty", "Repeat penalty", 2, "", "Above 1, the last 64 tokens are less likely to recur."),
    (
        "max_tokens",
        "Reply length",
        0,
        "No limit",
        "The most tokens in one reply. A cut reply can be continued.",
    ),
    ("seed", "Seed", 0, "Random", "A fixed seed makes the same choices each time."),
)


class SamplingTab(Tab):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        numbers = [
            setting(self.bind(name, Number(title, RANGES[name], decimals=decimals, auto=auto)), note)
            for name, title, decimals, auto, note in NUMBERS
        ]
        switch = self.bind("reasoning", Choice("Reasoning", {"auto": "Default", "on": "On", "off": "Off"}))
        self._reasoning = frame(setting(switch, "Whether the model thinks before it answers."))
        guessing = self.bind("spec_type", Choice("Guess ahead", {"ngram": "On", "none": "Off"}))
        numbers.append(
            setting(guessing, "Speeds up replies that repeat the chat's text, without changing them.")
        )
        self.setLayout(
            column(scrolling(column(self._reasoning, *numbers, STRETCH, spacing=14, margins=(0, 16, 2, 8))))
        )
        self._reasoning.hide()

    def show_forecast(self, forecast: Forecast) -> None:
        self._reasoning.setVisible(forecast.can_switch_reasoning)
