"""Widgets that paint themselves in the theme's colours."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import (
    QWidget,
)

from warmchat.ui.widgets import theme


class Glyph(QWidget):
    """A widget that shows one icon. It draws on each paint, so it stays sharp and follows the theme."""

    def __init__(self, name: str, shade: str = "muted", size: int = 15) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.name, self.shade = name, shade

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme.icon(self.name, self.shade).paint(painter, self.rect())


class Bar(QWidget):
    """A horizontal bar of coloured segments, each a fraction of its width."""

    def __init__(self, height: int = 6) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self.shares: Sequence[tuple[float, str]] = ()
        self.tick: float | None = None  # a limit, marked across the bar

    def show_shares(self, *shares: tuple[float, str]) -> None:
        self.shares = shares
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        outline, start = QPainterPath(), 0.0
        outline.addRoundedRect(QRectF(self.rect()), self.height() / 2, self.height() / 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(outline, theme.colour("line"))
            for share, shade in self.shares:
                painter.setClipRect(QRectF(start, 0, share * self.width(), self.height()))
                painter.fillPath(outline, theme.colour(shade))
                start += share * self.width()
            if self.tick:
                painter.setClipping(False)
                painter.fillRect(
                    QRectF(self.tick * self.width() - 1, 0, 2, self.height()), theme.colour("muted")
                )
