"""The memory estimate in the Context tab."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import joined, tr
from warmchat.base.units import format_size
from warmchat.models.estimate import RAM, Estimate, Remedy, Use
from warmchat.ui.widgets.basic import STRETCH, button, column, empty, label, row, say, tooltip
from warmchat.ui.widgets.labels import FittedLabel
from warmchat.ui.widgets.painted import Bar

PARTS = {
    "weights": (tr("Weights"), "weights"),
    "kv": (tr("KV cache"), "accent"),
    "working": (tr("Working memory"), "working"),
}
HOPELESS = tr("Even the shortest context does not fit. Close other programs, or choose a smaller model.")


class UseBar(QWidget):
    """A bar for RAM or one GPU, split into weights, KV cache and working memory."""

    def __init__(self) -> None:
        super().__init__()
        self.name, self.total, self.bar = FittedLabel("name"), label(look="note"), Bar(10)
        self.setLayout(column(row(self.name, STRETCH, self.total), self.bar, spacing=6))

    def show_use(self, use: Use) -> None:
        self.name.show_text(tr("Memory") if use.name == RAM else use.name)
        needs = tr("needs {} of {}", format_size(use.total), format_size(use.available))
        say(self.total, needs, "note" if use.fits else "warning")
        whole = max(use.available, use.total, 1)
        self.bar.show_shares(*((getattr(use, part) / whole, shade) for part, (_, shade) in PARTS.items()))
        self.bar.tick = use.ceiling / whole
        self.setToolTip(
            tooltip(
                tr(
                    "{} is available. The line marks the memory ceiling, {}.",
                    format_size(use.available),
                    format_size(use.ceiling),
                )
            )
        )


class MemoryUse(QWidget):
    """The estimated use of RAM and each GPU. If it is too high, buttons offer ways to reduce it."""

    remedy_chosen = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.bars: list[UseBar] = []
        self.sizes = {part: label(look="muted") for part in PARTS}
        self.note = label(look="note", wrap=True)
        self.warning = label(look="warning", wrap=True)
        self._bars, self._remedies = column(), column(spacing=4)
        self._offered: object = None
        self._names = {part: label(name) for part, (name, _) in PARTS.items()}
        legend = (
            row(_dot(shade), 2, self._names[part], STRETCH, self.sizes[part])
            for part, (_, shade) in PARTS.items()
        )
        self.setLayout(column(self._bars, *legend, self.note, self.warning, self._remedies, spacing=6))

    def show_estimate(self, estimate: Estimate, remedies: Sequence[Remedy]) -> None:
        while len(self.bars) < len(estimate.uses):
            self.bars.append(UseBar())
            self._bars.addWidget(self.bars[-1])
        for index, bar in enumerate(self.bars):
            bar.setVisible(index < len(estimate.uses))
        for bar, use in zip(self.bars, estimate.uses, strict=False):
            bar.show_use(use)
        for part, size in self.sizes.items():
            size.setText(format_size(estimate.sum(part)))
        times = f"{estimate.replies} × " * (estimate.replies > 1)
        self._names["kv"].setText(tr("KV cache, {}{:,} tokens", times, estimate.context))
        say(self.note, joined(*estimate.notes))
        excess = sum(max(0, use.total - use.ceiling) for use in estimate.uses)
        helps = any(remedy.estimate.fits for remedy in remedies)
        say(
            self.warning,
            ""
            if estimate.fits
            else tr("These settings are {} over the memory ceiling.", format_size(excess))
            if helps
            else HOPELESS,
        )
        self._offer(remedies)

    def _offer(self, remedies: Sequence[Remedy]) -> None:
        texts = [
            remedy.text + ("" if remedy.estimate.fits else tr(" (not enough alone)")) for remedy in remedies
        ]
        if self._offered != (offered := (texts, [remedy.changes for remedy in remedies])):
            self._offered = offered
            empty(self._remedies)
            for text, remedy in zip(texts, remedies, strict=True):
                self._remedies.addWidget(
                    button(text, partial(self.remedy_chosen.emit, remedy.changes), "chip")
                )


def _dot(shade: str) -> Bar:
    dot = Bar(8)
    dot.setFixedWidth(8)
    dot.show_shares((1, shade))
    return dot
