"""Gathers what an estimate needs, without loading the model."""

from contextlib import closing
from dataclasses import replace
from threading import Event as Flag

from warmchat.chat.defaults import header_of
from warmchat.engine.client import Engine, EngineProcess
from warmchat.engine.protocol import Survey, Surveyed
from warmchat.errors import EngineDiedError, LoadError
from warmchat.models.estimate import Planner
from warmchat.models.memory import Machine, available_to
from warmchat.models.shape import KnownShapes, Shape
from warmchat.paths import Paths


class Planning:
    def __init__(self, paths: Paths, engine: Engine) -> None:
        self._paths, self._engine = paths, engine

    def planner(self, model: str) -> Planner:
        """Takes about a second the first time for each model, and each time where there is a GPU."""
        header = header_of(model)
        shape, machine = KnownShapes(self._paths.cache).get(header), Machine(0)
        try:
            if not shape or shape.has_gpu:
                survey = self._survey(model)
                shape, machine = survey.shape, Machine(0, survey.devices)
        except (LoadError, EngineDiedError):
            if not (shape := Shape.guessed(header)):
                raise
        return self.refreshed(Planner(header, shape, machine))

    def refreshed(self, planner: Planner) -> Planner:
        """With the RAM that is available now."""
        return replace(planner, machine=replace(planner.machine, available=available_to(self._engine.pid)))

    def _survey(self, model: str) -> Surveyed:
        """In an engine of its own, so that no reply waits for it or dies with it."""
        with closing(EngineProcess(self._paths)) as engine:
            (found,) = engine.run(Survey(model), Flag())
        assert isinstance(found, Surveyed)
        return found
