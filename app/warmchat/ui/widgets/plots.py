"""Two small plots, drawn in the theme's colours."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import tr
from warmchat.ui.widgets import theme

SHADES = ("weights", "accent", "working")
LEFT, RIGHT, CENTRE = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignHCenter)
)
BIN = 32  # token positions averaged into one point of a line
SMALLEST = 1e-6  # the lowest value on a logarithmic axis

Format = Callable[[float], str]


class LinePlot(QWidget):
    """A line plot of one or more series against token position."""

    def __init__(self, name: str, write: Format, *, logarithmic: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFixedHeight(170)
        self._write, self._logarithmic = write, logarithmic
        self.series: dict[str, list[float]] = {}
        self._length = 0

    def show_series(self, series: Mapping[str, Sequence[float]]) -> None:
        self._length = max(map(len, series.values()))
        starts = range(0, self._length - BIN // 2, BIN)
        self.series = {
            name: [fmean(values[at : at + BIN]) for at in starts] for name, values in series.items()
        }
        self.setAccessibleDescription("; ".join(f"{n}: {self._write(fmean(v))}" for n, v in series.items()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.series:
            return
        area, ticks = QRectF(self.rect()).adjusted(58, 8, -56, -22), self._ticks()
        low, high = self._scale(ticks[0]), self._scale(ticks[-1])

        def point(position: float, value: float) -> QPointF:
            height = (self._scale(value) - low) / (high - low) * area.height()
            return QPointF(area.left() + position / self._length * area.width(), area.bottom() - height)

        with QPainter(self) as painter:
            painter.setFont(theme.font(11))
            for tick in ticks:
                painter.setPen(theme.colour("line"))
                painter.drawLine(start := point(0, tick), point(self._length, tick))
                _text(painter, QRectF(0, start.y() - 8, area.left() - 8, 16), RIGHT, self._write(tick))
            for position in range(0, self._length + 1, 250):
                under = QRectF(point(position, ticks[0]).x() - 30, area.bottom() + 4, 60, 16)
                _text(painter, under, CENTRE, f"{position:,}")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, ((name, values), shade) in enumerate(zip(self.series.items(), SHADES, strict=False)):
                painter.setPen(QPen(theme.colour(shade), 2))
                painter.drawPolyline([point(BIN * (at + 0.5), value) for at, value in enumerate(values)])
                _text(
                    painter, QRectF(area.right() + 6, area.top() + 16 * number - 8, 50, 16), LEFT, name, shade
                )

    def _scale(self, value: float) -> float:
        return math.log10(max(value, SMALLEST)) if self._logarithmic else value

    def _ticks(self) -> list[float]:
        scaled = [self._scale(value) for values in self.series.values() for value in values]
        if self._logarithmic:
            return [10.0**power for power in range(math.floor(min(scaled)), math.floor(max(scaled)) + 2)]
        step = next(step for step in (0.025, 0.05, 0.125, 0.25) if min(scaled) >= 1 - 4 * step)
        return [1 - step * count for count in (4, 2, 0)]


class DotPlot(QWidget):
    """A plot with a row of dots for each group of values, and a mark at the group's median."""

    ROW = 40

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.groups: Mapping[str, Sequence[float]] = {}
        self._write: Format = str

    def show_groups(self, groups: Mapping[str, Sequence[float]], write: Format) -> None:
        self.groups, self._write = groups, write
        self.setFixedHeight(self.ROW * len(groups))
        self.setAccessibleDescription("; ".join(f"{n}: {write(median(v))}" for n, v in groups.items()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, dots = self.width() - 8, theme.colour("accent")
        # Cap the axis, or a few slow cold starts would squeeze the other dots into a corner.
        highest = min(
            max(map(max, self.groups.values()), default=1),
            3 * max(map(median, self.groups.values()), default=1),
        )
        dots.setAlphaF(0.35)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.font(12))
            for number, (name, values) in enumerate(self.groups.items()):
                top, line = QRectF(0, number * self.ROW, self.width(), 18), number * self.ROW + 26
                count = tr("1 reply") if len(values) == 1 else tr("{:,} replies", len(values))
                usual = f"{self._write(median(values))} · {count}"
                room = self.width() - painter.fontMetrics().horizontalAdvance(usual) - 10
                _text(
                    painter,
                    top,
                    LEFT,
                    painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room),
                    "text",
                )
                _text(painter, top, RIGHT, usual)
                painter.fillRect(QRectF(0, line - 1, self.width(), 2), theme.colour("line"))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(dots)
                *others, middle = (4 + min(value / highest, 1) * width for value in (*values, median(values)))
                for x in others:
                    painter.drawEllipse(QPointF(x, line), 3.5, 3.5)
                painter.fillRect(QRectF(middle - 1, line - 6, 2, 12), theme.colour("text"))


def _text(
    painter: QPainter, area: QRectF, alignment: Qt.AlignmentFlag, text: str, shade: str = "muted"
) -> None:
    painter.setPen(theme.colour(shade))
    painter.drawText(area, alignment, text)
