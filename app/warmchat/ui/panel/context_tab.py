"""Context size and cache type, with what they cost."""

from bisect import bisect_left
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from warmchat.chat.disk_cache import CacheStats
from warmchat.engine.protocol import Forecast
from warmchat.models import memory
from warmchat.models.header import Header, read_header
from warmchat.settings import CACHE_TYPES, RANGES, Settings
from warmchat.ui import theme
from warmchat.ui.background import Background
from warmchat.ui.panel.controls import Choice, Number, Slider, setting
from warmchat.ui.panel.memory_use import MemoryUse
from warmchat.ui.panel.tab import Tab
from warmchat.ui.session import Session
from warmchat.ui.widgets import STRETCH, Bar, button, column, frame, label, row, say, scrolling
from warmchat.units import format_size

CARDS = {"f16": "exact", "q8_0": "about half", "q4_0": "about a third"}
OVERFLOW = {"drop": "Drop oldest turns", "shift": "Shift (approximate)", "stop": "Stop and ask"}
OVERFLOW_NOTES = {
    "drop": "Old turns go in large steps. The system prompt and pinned turns stay.",
    "shift": "Old turns slide out and nothing is read again, so answers can differ from a fresh reading.",
    "stop": "Nothing is dropped. You are told, and can choose.",
}
CANNOT_SHIFT = "This kind of model cannot shift, so old turns are dropped."
USUAL_TRAINED_LENGTH = 32768


class TypeCard(QPushButton):
    def __init__(self, cache_type: str) -> None:
        super().__init__()
        self.setCheckable(True)
        self.setAccessibleName(f"Cache type {cache_type}")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setProperty("look", "card")
        self.cost = label(look="note")
        self.setLayout(column(label(cache_type, "name"), self.cost, spacing=0, margins=(10, 8, 2, 8)))


class ContextTab(Tab):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._background = Background(self)
        self._model = ""
        self._header: Header | None = None
        self._forecast: Forecast | None = None
        size = self.bind("ctx_size", Number("Context size", RANGES["ctx_size"], auto="Auto"))
        self.slider = Slider("Context size")
        self.slider.valueChanged.connect(lambda stop: self.change(ctx_size=self._stops()[stop]))
        self.slider.sliderMoved.connect(
            lambda stop: self._show(replace(session.chat.settings, ctx_size=self._stops()[stop]))
        )
        self.size_note, self.overflow_note = label(look="note", wrap=True), label(look="note", wrap=True)
        self.cards = {name: TypeCard(name) for name in CARDS}
        for name, card in self.cards.items():
            card.clicked.connect(lambda _=False, name=name: self.change(cache_type_k=name, cache_type_v=name))
        self.memory = MemoryUse()
        self._disk, self._disk_bar = label(look="note"), Bar()
        self.advanced = self._advanced()
        self.fold = button("Advanced", self._toggle_advanced, "fold", "caret-right")
        overflow = self.bind("overflow", Choice("When the context is full", OVERFLOW))
        type_note = label(
            "Smaller types save memory, but cost some quality and, without a GPU, speed.", "note", wrap=True
        )
        sections = column(
            column(row(label("Context size", "name"), STRETCH, size), self.slider, self.size_note, spacing=6),
            column(label("Cache type", "name"), row(*self.cards.values(), spacing=6), type_note),
            self.memory,
            column(label("When the context is full", "name"), overflow, self.overflow_note),
            column(row(label("Saved on disk", "name"), STRETCH, self._disk), self._disk_bar),
            column(self.fold, self.advanced),
            STRETCH,
            spacing=18,
            margins=(0, 14, 2, 8),
        )
        self.setLayout(column(scrolling(sections)))
        self.advanced.hide()

    def refresh(self) -> None:
        super().refresh()
        settings = self._session.chat.settings
        if settings.model != self._model:
            self._model, self._header, self._forecast = settings.model, None, None
            read = partial(read_header, Path(settings.model))
            self._background.run(read, partial(self._on_header, settings.model), lambda error: None)
        self.slider.show_value(bisect_left(self._stops(), settings.ctx_size), len(self._stops()) - 1)
        self._show(settings)

    def show_forecast(self, forecast: Forecast) -> None:
        self._forecast = forecast
        self.controls["n_gpu_layers"].setEnabled(forecast.has_gpu)
        self.controls["n_gpu_layers"].setToolTip(
            "" if forecast.has_gpu else "This build of llama.cpp has no GPU."
        )
        self._background.run(self._session.app.cache.stats, self._show_disk, lambda error: None)
        self._show(self._session.chat.settings)

    def _advanced(self) -> QFrame:
        types = {name: name for name in CACHE_TYPES}
        switch = {"auto": "Auto", "on": "On", "off": "Off"}
        controls: list[tuple[str, Choice | Number, str]] = [
            (
                "cache_type_k",
                Choice("K cache type", types),
                "Keys suffer more from a small type than values.",
            ),
            ("cache_type_v", Choice("V cache type", types), "A quantised type needs flash attention."),
            ("flash_attn", Choice("Flash attention", switch), "Reads long chats faster, in less memory."),
            ("threads", Number("Threads", RANGES["threads"], auto="Auto"), "Auto uses all physical cores."),
            (
                "n_gpu_layers",
                Number("GPU layers", RANGES["n_gpu_layers"], auto="All"),
                "Fewer, if the GPU's memory runs out.",
            ),
        ]
        for _, control, _ in controls:
            control.setFixedWidth(88)
        return frame(
            column(*(setting(self.bind(name, control), note) for name, control, note in controls), spacing=12)
        )

    def _toggle_advanced(self) -> None:
        self.advanced.setVisible(self.advanced.isHidden())
        self.fold.setIcon(theme.icon("caret-right" if self.advanced.isHidden() else "caret-down"))

    def _on_header(self, model: str, header: Header) -> None:
        if model == self._model:
            self._header = header
            self.refresh()

    def _stops(self) -> list[int]:
        """Auto, then sizes that grow by half a doubling, up to the training length."""
        trained = (self._header and self._header.trained_length) or USUAL_TRAINED_LENGTH
        sizes = (size for power in range(9, 21) for size in (2**power, 3 * 2 ** (power - 1)))
        return [0, *(size for size in sizes if size < trained), min(trained, int(RANGES["ctx_size"].high))]

    def _show(self, settings: Settings) -> None:
        header, forecast = self._header, self._forecast
        self.controls["ctx_size"].show_value(settings.ctx_size)
        self._show_size_note(settings)
        cannot_shift = settings.overflow == "shift" and forecast and not forecast.can_shift
        self.overflow_note.setText(CANNOT_SHIFT if cannot_shift else OVERFLOW_NOTES[settings.overflow])
        context = settings.ctx_size or (forecast.allocated if forecast else settings.first_context(0))
        for name, card in self.cards.items():
            with_type = replace(settings, cache_type_k=name, cache_type_v=name)
            size = memory.kv_bytes(header, with_type, context) if header else None
            problem = memory.cache_type_problem(header, with_type) if header else None
            card.cost.setText(format_size(size) if size else CARDS[name])
            card.setChecked(with_type == settings)
            card.setEnabled(not problem)
            card.setToolTip(problem or "")
        size = memory.kv_bytes(header, settings, context) if header else None
        self.memory.setVisible(size is not None)
        if header and size:
            self.memory.show_use(header.size, size)

    def _show_size_note(self, settings: Settings) -> None:
        trained = self._header.trained_length if self._header else 0
        if trained and settings.ctx_size > trained:
            say(
                self.size_note, f"Trained for {trained:,} tokens. Beyond that, replies fall apart.", "warning"
            )
            return
        note = f"Trained for {trained:,} tokens. " if trained else ""
        note += "Resizing keeps the cache." if settings.ctx_size else "Auto grows to fit."
        say(self.size_note, note, "note")

    def _show_disk(self, stats: CacheStats) -> None:
        self._disk.setText(stats.describe())
        self._disk_bar.show_shares((stats.share, "accent"))
