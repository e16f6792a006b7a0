"""The controls that settings are made of."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QLocale, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QBoxLayout, QComboBox, QDoubleSpinBox, QSlider, QWidget

from warmchat.settings import Range
from warmchat.ui.widgets import STRETCH, column, label, row


class _NoWheel:
    """Scrolling the panel must not change whatever passes under the pointer."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Choice(_NoWheel, QComboBox):
    chosen = Signal(object)

    def __init__(self, name: str, options: Mapping[Any, str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        for value, text in options.items():
            self.addItem(text, value)
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(max(0, self.findData(value)))


class Number(_NoWheel, QDoubleSpinBox):
    """Where the range has an automatic value, that is its lowest step, shown as a word."""

    chosen = Signal(object)

    def __init__(self, name: str, allowed: Range, *, decimals: int = 0, auto: str = "") -> None:
        super().__init__()
        self._allowed = allowed
        self.setAccessibleName(name)
        self.setToolTip(
            f"From {allowed.low:,} to {allowed.high:,}" + (f"; {allowed.auto} is {auto}" if auto else "")
        )
        self.setLocale(QLocale(QLocale.Language.English))
        self.setDecimals(decimals)
        self.setSingleStep(0.05 if decimals else 1)
        self.setRange(allowed.low if allowed.auto is None else allowed.auto, allowed.high)
        self.setSpecialValueText(auto)
        self.setGroupSeparatorShown(True)
        self.setKeyboardTracking(False)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedWidth(88)
        self.valueChanged.connect(self._choose)
        self._shown: float | None = None

    def show_value(self, value: float) -> None:
        if value != self._shown or not self.hasFocus():  # else the user may be typing
            with QSignalBlocker(self):
                self.setValue(value)
        self._shown = value

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)  # after the click, so that typing replaces the value

    def _choose(self, value: float) -> None:
        value = value if value in self._allowed else self._allowed.low
        self._shown = None
        self.chosen.emit(round(value, self.decimals()) if self.decimals() else int(value))


class Slider(_NoWheel, QSlider):
    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setTracking(False)
        self.setPageStep(1)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_value(self, value: int, highest: int) -> None:
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setRange(0, highest)
                self.setValue(value)


def setting(control: QWidget, note: str) -> QBoxLayout:
    """A control beside its name, with a sentence on what it does."""
    control.setAccessibleDescription(note)
    name = label(control.accessibleName(), "name")
    return column(row(name, STRETCH, control), label(note, "note", wrap=True), spacing=2)
