"""The engine's end of the pipe."""

import os
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Event as Flag
from threading import Lock, Thread
from typing import IO

from warmchat.engine.protocol import Done, Heartbeat, Request, Stop, receive, send
from warmchat.engine.turns import Turns
from warmchat.errors import WarmchatError
from warmchat_storage.cache_store import CacheStore

HEARTBEAT_SECONDS = 2


class Server:
    def __init__(self, requests: IO[bytes], events: IO[bytes], cache_db: Path) -> None:
        self._requests, self._events = requests, events
        self._turns = Turns(CacheStore(cache_db))
        self._inbox: SimpleQueue[tuple[Request, Flag]] = SimpleQueue()
        self._sending = Lock()
        self._busy = Flag()

    def serve(self) -> None:
        Thread(target=self._listen, daemon=True).start()
        Thread(target=self._beat, daemon=True).start()
        while True:
            request, stop = self._inbox.get()
            self._busy.set()
            try:
                self._turns.handle(request, self._send, stop)
            except WarmchatError as error:
                self._send(Done(error))
            else:
                self._send(Done())
            self._busy.clear()

    def _listen(self) -> None:
        stop = Flag()
        for message in receive(self._requests):
            if isinstance(message, Stop):
                stop.set()
            else:
                stop = Flag()
                self._inbox.put((message, stop))
        # The pipe closes however the parent ends, so the engine never outlives it.
        os._exit(0)

    def _beat(self) -> None:
        while self._busy.wait():
            self._send(Heartbeat())
            time.sleep(HEARTBEAT_SECONDS)

    def _send(self, message: object) -> None:
        with self._sending:
            try:
                send(self._events, message)
            except OSError:
                os._exit(0)
