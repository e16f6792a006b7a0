"""The memory planner and engine forecast that the panel's tabs share."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from warmchat.engine.protocol import Forecast
from warmchat.models.estimate import Draft, Planner
from warmchat.models.projectors import usable_projector
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session

NOTICEABLE = 0.02  # a fraction of available memory; smaller changes are ignored, to avoid flicker


class Plan(QObject):
    """Holds the planner for the open chat's model, and keeps its figure for free memory up to date.

    `planner` is None while it is being made, or if that failed; `problem` then says why.
    """

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._background = session, Background(self)
        self._model: str | None = None
        self._draft = ""  # the draft model that the planner has, or is about to get
        self._mmproj = ""  # the setting that the planner's projector is for
        self.planner: Planner | None = None
        self.forecast: Forecast | None = None
        self.problem = ""
        session.changed.connect(self._follow_model)
        session.opened.connect(lambda: setattr(self, "forecast", None))

    def take(self, forecast: Forecast) -> None:
        self.forecast = forecast
        if self.planner:  # use the engine's GPU figures, which it measured before loading the model
            self.planner = replace(
                self.planner, machine=replace(self.planner.machine, devices=forecast.devices)
            )
        self.refresh()
        self.changed.emit()

    def refresh(self) -> None:
        if before := self.planner:
            now = self._session.app.planning.refreshed(before)
            if abs(now.machine.available - before.machine.available) > before.machine.available * NOTICEABLE:
                self.planner = now
                self.changed.emit()

    def _follow_model(self) -> None:
        if (model := self._session.chat.settings.model) != self._model:
            self._model, self.planner, self.forecast, self.problem = model, None, None, ""
            self.changed.emit()
            work = partial(self._session.app.planning.planner, model)
            self._background.run(work, partial(self._on_answer, model), partial(self._on_answer, model))
        self._follow_draft()
        self._follow_projector()

    def _follow_projector(self) -> None:
        settings = self._session.chat.settings
        if self.planner and settings.mmproj != self._mmproj:
            self._mmproj, self.planner = (
                settings.mmproj,
                replace(self.planner, projector=usable_projector(settings)),
            )
            self.changed.emit()

    def _follow_draft(self) -> None:
        if self.planner and (path := self._session.chat.settings.model_draft) not in ("", self._draft):
            self._draft = path
            work = partial(self._session.app.planning.draft, self.planner.header, path)
            self._background.run(work, partial(self._on_draft, self._model, path))

    def _on_draft(self, model: str | None, path: str, draft: Draft | None) -> None:
        if self.planner and (model, path) == (self._model, self._draft):
            self.planner = replace(self.planner, draft=draft)
            self.changed.emit()

    def _on_answer(self, model: str, answer: Planner | Exception) -> None:
        if model == self._model:
            self.planner, self.problem = (answer, "") if isinstance(answer, Planner) else (None, str(answer))
            self._draft = self._mmproj = ""
            self._follow_draft()
            self._follow_projector()
            self.changed.emit()
