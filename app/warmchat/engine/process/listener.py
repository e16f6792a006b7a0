"""The engine's end of the pipe: it receives requests, and sends events and heartbeats."""

import os
import threading
import time
from functools import partial
from pathlib import Path
from threading import Lock, Thread
from typing import IO

from warmchat.engine.llama import native
from warmchat.engine.process.standalone import answer_standalone
from warmchat.engine.protocol import (
    Command,
    Done,
    Heartbeat,
    Request,
    Send,
    StandaloneRequest,
    Stop,
    receive,
    send,
)
from warmchat.engine.schedule.dispatcher import Dispatcher
from warmchat.models.known_shapes import KnownShapes
from warmchat_storage.cache_store import CacheStore

HEARTBEAT_SECONDS = 2


class Listener:
    """Serves the parent. Each message carries its request's number, so many requests can be under way."""

    def __init__(self, requests: IO[bytes], events: IO[bytes], cache_db: Path) -> None:
        self._requests, self._events = requests, events
        self._shapes = KnownShapes(cache_db.parent)
        self._dispatcher = Dispatcher(CacheStore(cache_db))
        self._stops: dict[int, threading.Event] = {}
        self._sending = Lock()
        self._busy = threading.Event()

    def serve(self) -> None:
        native.start()  # must come first: on Windows, loading a library blocks while stdin is being read
        Thread(target=self._listen, daemon=True).start()
        Thread(target=self._beat, daemon=True).start()
        while True:
            self._dispatcher.step()

    def _listen(self) -> None:
        for number, message in receive(self._requests):
            if not isinstance(message, Stop):
                self._stops[number] = stop = threading.Event()
                self._busy.set()
                self._send(number, Heartbeat())  # after this, the client does not retry if the engine dies
                self._begin(message, partial(self._send, number), stop)
            elif running := self._stops.get(number):
                running.set()
                self._dispatcher.wake()
        # The pipe closes however the parent ends, so the engine never outlives it.
        os._exit(0)

    def _begin(
        self, request: Request | Command | StandaloneRequest, reply: Send, stop: threading.Event
    ) -> None:
        if isinstance(request, StandaloneRequest):
            Thread(target=answer_standalone, args=(request, self._shapes, reply), daemon=True).start()
        else:
            self._dispatcher.submit(request, reply, stop)

    def _beat(self) -> None:
        while self._busy.wait():
            time.sleep(HEARTBEAT_SECONDS)
            self._busy.clear()
            for number in list(self._stops):
                self._busy.set()
                self._send(number, Heartbeat())

    def _send(self, number: int, message: object) -> None:
        if isinstance(message, Done):
            del self._stops[number]
        with self._sending:
            try:
                send(self._events, (number, message))
            except OSError:
                os._exit(0)
