"""The real engine on a thread of the test's own process, where its calls to llama.cpp can be watched."""

import threading
from queue import SimpleQueue
from threading import Thread

from warmchat.engine.protocol import Done
from warmchat.engine.schedule.dispatcher import Dispatcher
from warmchat_storage.cache_store import CacheStore


class ThreadedEngine:
    def __init__(self, paths):
        self._paths, self.dispatcher = paths, None
        self._start()

    def run(self, request, stop):
        if not self.dispatcher:
            self._start()
        events = SimpleQueue()
        self.dispatcher.submit(request, events.put, stop)
        while not isinstance(event := events.get(), Done):
            yield event
        if event.error:
            raise event.error

    def close(self):
        if self.dispatcher:
            self._closed.set()
            while self._thread.is_alive():
                self.dispatcher.wake()
                self._thread.join(0.005)
            self.dispatcher.close()
        self.dispatcher = None

    def _start(self):
        self.dispatcher, self._closed = Dispatcher(CacheStore(self._paths.cache_db)), threading.Event()
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while not self._closed.is_set():
            self.dispatcher.step()
