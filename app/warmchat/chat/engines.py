"""Gives each request to the engine that its model runs on."""

from collections.abc import Iterator
from threading import Event as Flag

from warmchat.engine.client import Engine
from warmchat.engine.protocol import Event, Request


class Engines:
    def __init__(self, local: Engine, remote: Engine) -> None:
        self._local, self._remote = local, remote

    @property
    def pid(self) -> int | None:
        return self._local.pid

    def run(self, request: Request, stop: Flag) -> Iterator[Event]:
        return (self._remote if request.job.settings.server else self._local).run(request, stop)

    def close(self) -> None:
        self._local.close()
        self._remote.close()
