"""Small parts that the whole window is built from."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QResizeEvent, QTextOption
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from warmchat.ui import theme

COLUMN_WIDTH = 720
LONGEST_RUN = 10_000
STRETCH = None

Item = QWidget | QLayout | int | None  # a number is a gap
Margins = tuple[int, int, int, int]


def label(text: str = "", look: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text, so nothing from a user, a model or a file is taken for markup."""
    made = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    made.setProperty("look", look)
    return made


def say(widget: QLabel, text: str, look: str | None = None) -> None:
    """Set a label's text. An empty one takes no room."""
    widget.setText(text)
    widget.setVisible(bool(text))
    if look and look != widget.property("look"):
        widget.setProperty("look", look)
        widget.style().polish(widget)


def button(
    text: str, action: Callable[[], object] | None = None, look: str = "", icon: str = ""
) -> QPushButton:
    made = QPushButton((" " if icon else "") + literal(text))
    made.setProperty("look", look)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        made.setIcon(theme.icon(icon))
    if action:
        made.clicked.connect(lambda: action())
    return made


def icon_button(icon: str, name: str, action: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    made.setToolTip(name)
    made.setAccessibleName(name)
    made.setIcon(theme.icon(icon))
    made.setIconSize(QSize(16, 16))
    if action:
        made.clicked.connect(lambda: action())
    return made


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def wrapping_for(text: str) -> QTextOption.WrapMode:
    """Looking for a word's end takes Qt time with the square of a run's length."""
    has_run = len(text) > LONGEST_RUN and max(map(len, text.split()), default=0) > LONGEST_RUN
    return QTextOption.WrapMode.WrapAnywhere if has_run else QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere


def literal(text: str) -> str:
    """For buttons and menus, where & would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _fill(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, spacing, margins)


def frame(layout: QLayout, name: str = "") -> QFrame:
    made = QFrame()
    made.setObjectName(name)
    made.setLayout(layout)
    return made


def centred(widget: QWidget, margins: Margins = (24, 0, 24, 0)) -> QBoxLayout:
    """In the same column as the messages."""
    widget.setMaximumWidth(COLUMN_WIDTH)
    layout = row(STRETCH, widget, STRETCH, spacing=0, margins=margins)
    layout.setStretch(1, 10_000)
    return layout


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or the content would jump
    bar = area.verticalScrollBar()
    bar.setEnabled(False)
    bar.rangeChanged.connect(lambda _, highest: bar.setEnabled(highest > 0))
    area.setWidget(frame(layout, "plain"))
    area.viewport().setObjectName("plain")
    return area


def page(heading: str, *items: Item) -> QBoxLayout:
    content = frame(column(label(heading, "heading"), *items, spacing=12))
    return column(scrolling(column(centred(content, (24, 8, 14, 24)), STRETCH)))


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _fill(layout: QBoxLayout, items: Sequence[Item], spacing: int, margins: Margins) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


class ElidedLabel(QLabel):
    """Takes the room that is left, and shortens its text to fit."""

    def __init__(self, look: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.whole = ""

    def show_text(self, text: str) -> None:
        self.whole = text
        self.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_text(self.whole)


class FittedLabel(ElidedLabel):
    """Asks for the room that its whole text needs, and makes do with less."""

    def __init__(self, look: str) -> None:
        super().__init__(look)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setMinimumWidth(1)

    def show_text(self, text: str) -> None:
        super().show_text(text)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.whole) + 2, super().sizeHint().height())


class Glyph(QWidget):
    """An icon alone. It is drawn each time, so it is sharp at any scale and follows the theme."""

    def __init__(self, name: str, shade: str = "muted", size: int = 15) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.name, self.shade = name, shade

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme.icon(self.name, self.shade).paint(painter, self.rect())


class Bar(QWidget):
    """Shares of a whole, side by side."""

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
