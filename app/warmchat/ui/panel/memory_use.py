"""What the model and its KV cache take of this computer's memory."""

import psutil
from PySide6.QtWidgets import QFrame

from warmchat.ui.widgets import STRETCH, Bar, column, label, row, say
from warmchat.units import format_size


class MemoryUse(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.total, self.weights, self.cache = label(look="note"), label(look="muted"), label(look="muted")
        self._bar = Bar(10)
        rows = []
        for name, shade, value in (("Weights", "weights", self.weights), ("KV cache", "accent", self.cache)):
            dot = Bar(8)
            dot.setFixedWidth(8)
            dot.show_shares((1, shade))
            rows.append(row(dot, 2, label(name), STRETCH, value))
        self.setLayout(column(row(label("Memory", "name"), STRETCH, self.total), self._bar, *rows))

    def show_use(self, weights: int, cache: int) -> None:
        installed = psutil.virtual_memory().total
        needs = f"{format_size(weights + cache)} of {format_size(installed)}"
        say(self.total, needs, "warning" if weights + cache > installed * 0.85 else "note")
        self._bar.show_shares((weights / installed, "weights"), (cache / installed, "accent"))
        self.weights.setText(format_size(weights))
        self.cache.setText(format_size(cache))
