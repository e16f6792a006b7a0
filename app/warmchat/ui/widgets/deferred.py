"""A placeholder that delays building a widget, which keeps the launch quick."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from warmchat.ui.widgets.basic import column

W = TypeVar("W", bound=QWidget)


class Deferred(QWidget, Generic[W]):
    """Builds its child widget when it is first shown, or when `made` is first read."""

    def __init__(self, make: Callable[[], W]) -> None:
        super().__init__()
        self._make, self._layout = make, column()
        self.setLayout(self._layout)

    @cached_property
    def made(self) -> W:
        self._layout.addWidget(widget := self._make())
        widget.show()
        return widget

    def showEvent(self, event: QShowEvent) -> None:
        self.made.show()
