"""What the panel's tabs share: controls bound to the open chat's settings."""

from typing import Any, TypeVar

from PySide6.QtWidgets import QWidget

from warmchat.errors import SettingError
from warmchat.ui.panel.controls import Choice, Number
from warmchat.ui.session import Session

C = TypeVar("C", bound=Choice | Number)


class Tab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.controls: dict[str, Choice | Number] = {}
        session.changed.connect(self.refresh)

    def bind(self, name: str, control: C) -> C:
        self.controls[name] = control
        control.chosen.connect(lambda value: self.change(**{name: value}))
        return control

    def change(self, **changes: Any) -> None:
        try:
            self._session.change_settings(changes)
        except SettingError as error:
            self._session.told.emit(str(error), None)
            self.refresh()

    def refresh(self) -> None:
        for name, control in self.controls.items():
            control.show_value(getattr(self._session.chat.settings, name))
