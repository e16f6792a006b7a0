"""Runs the local API inside the window's process, while the user has it switched on."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from warmchat.base.i18n import joined, tr
from warmchat.engine.client import EngineProcess
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session

if TYPE_CHECKING:
    from warmchat.api.served import Served
    from warmchat.api.server import Server

MOST_LISTED = 100


class ApiHost(QObject):
    """Starts and stops the server, and remembers the latest requests."""

    changed = Signal()
    served = Signal()  # a request has come, or has got further

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._app, self._background = session, session.app, Background(self)
        self._switching = ThreadPoolExecutor(1)  # one switch at a time, in the user's order
        self._server: Server | None = None
        self.is_wanted, self.port = self._app.preferences.serves_api(), self._app.preferences.api_port()
        self.url = self.key = self.problem = ""
        self.requests: dict[int, Served] = {}  # by number, the oldest first

    def resume(self) -> None:
        """Start the server if it was on when the window last closed."""

        def failed(error: Exception) -> None:
            self._fail(error)
            self._session.notice_posted.emit(joined(tr("The local API is off."), str(error)), None)

        if self.is_wanted:
            self._background.run(self._switching.submit(self._switch, self.port).result, self._show, failed)

    def choose(self, port: int, *, serves: bool) -> None:
        self.is_wanted, self.port, self.url, self.problem = serves, port, "", ""
        self._session.writes.run(partial(self._app.preferences.set_api, port, serves=serves))
        switched = self._switching.submit(self._switch, port if serves else None)
        self._background.run(switched.result, self._show, self._fail)
        self.changed.emit()

    def shut_down(self) -> None:
        self._switching.submit(self._switch, None).result()

    def _switch(self, port: int | None) -> tuple[str, str]:
        """Stop the server, and start one if there is a port. Returns its address and key."""
        if self._server:
            self._server.close()
            self._server = None
        if not port:
            return "", ""
        from warmchat.api.access import api_key
        from warmchat.api.answering import Answering
        from warmchat.api.server import Server

        app, key = self._app, api_key(self._app.paths.api_key)
        # With a connection of its own, the API keeps the model loaded when the idle window lets go of it.
        answering = Answering(app, EngineProcess(app.paths), {}, app.preferences.unload_minutes, self._post)
        self._server = Server(answering, key, "127.0.0.1", port)
        return self._server.url, key

    def _show(self, started: tuple[str, str]) -> None:
        (self.url, self.key), self.problem = started, ""
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.is_wanted, self.url, self.problem = False, "", str(error)
        self.changed.emit()

    def _post(self, served: "Served") -> None:
        self._background.post(partial(self._note, served))

    def _note(self, served: "Served") -> None:
        self.requests[served.number] = served
        self.requests = dict(sorted(self.requests.items())[-MOST_LISTED:])
        self.served.emit()
