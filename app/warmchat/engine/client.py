"""The parent's side of the engine: it starts the child process, sends it requests, and notices its death."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Protocol

from warmchat.base import crash_log
from warmchat.base.errors import EngineDiedError, PromptError, WarmchatError
from warmchat.base.paths import Paths
from warmchat.engine.protocol import (
    TEMPLATE_HUNG,
    Command,
    Done,
    Event,
    Heartbeat,
    Request,
    Saving,
    StandaloneRequest,
    Stop,
    receive,
    send,
)

# Time is counted in ticks, not read from a clock, so that a laptop's sleep is not mistaken for a hang.
TICK_SECONDS = 0.05
SILENT_TICKS = 1200  # the child is killed after this long without even a heartbeat
STOP_TICKS = 200  # or after this long without any event since Stop
NO_CONSOLE = 0x08000000  # Windows would open a console window for the child
ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # exit statuses on POSIX and on Windows

# On Linux, this puts large allocations in huge pages. A context is then made sooner, and a step is 5% faster.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class Engine(Protocol):
    """Anything that can carry out requests: the child process, a remote server, or a wrapper of either."""

    def run(self, request: Request | Command, stop: threading.Event) -> Iterator[Event]:
        """Yield a request's events until it ends or `stop` is set. Several threads may call this at once."""


class _UnheardError(EngineDiedError):
    """The child died before it received the request, so the request can safely be sent again."""


class EngineProcess:
    """The local engine. It starts a child process when first needed, and again if the child has died."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._child: _Child | None = None
        self._lock = Lock()

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    def run(self, request: Request | Command | StandaloneRequest, stop: threading.Event) -> Iterator[Event]:
        if isinstance(request, Command) and not (self._child and self._child.process.poll() is None):
            return
        try:
            done = yield from self._living_child().call(request, stop)
        except _UnheardError:
            if stop.is_set() or isinstance(request, Command):
                raise
            done = yield from self._living_child().call(request, stop)
        if done.error:
            raise done.error

    def close(self) -> None:
        """End the child at once, which frees the model. Any thread may call it."""
        with self._lock:
            child, self._child = self._child, None
        if child:
            child.end()

    def _living_child(self) -> "_Child":
        with self._lock:
            if self._child and self._child.process.poll() is not None:
                self._child.end()
                self._child = None
            self._child = self._child or _Child(self._paths)
            return self._child


@contextmanager
def run_standalone(paths: Paths, request: StandaloneRequest) -> Iterator[Iterator[Event]]:
    """Run a request in an engine of its own, so that no reply waits for it or dies with it.

    Leaving the block kills that engine.
    """
    with closing(EngineProcess(paths)) as engine:
        yield engine.run(request, threading.Event())


def _program() -> list[str]:
    if not getattr(sys, "frozen", False):
        return [sys.executable, "-P", "-m", "warmchat"]
    # On Windows the window's own program has no standard streams.
    return [str(Path(sys.executable).with_name("warmchat.exe")) if os.name == "nt" else sys.executable]


class _Child:
    """One run of the engine's process. A thread sorts its messages into an inbox for each request."""

    def __init__(self, paths: Paths) -> None:
        self._log = paths.logs / "engine.log"
        try:
            with crash_log.opened(paths, "engine") as log:
                self._log_start = log.tell()
                self.process = subprocess.Popen(
                    [*_program(), "--engine", str(paths.cache_db)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=HUGE_PAGES | os.environ,
                    start_new_session=True,  # Ctrl+C is the parent's to handle
                    creationflags=NO_CONSOLE if os.name == "nt" else 0,
                )
        except OSError as error:
            raise EngineDiedError("The engine could not start: {}.", error) from error
        self._numbers = count()
        self._inboxes: dict[int, SimpleQueue[Event | Done | Heartbeat | None]] = {}
        self._sending = Lock()
        self._events_heard = 0
        self._gone = False
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    def call(
        self, request: Request | Command | StandaloneRequest, stop: threading.Event
    ) -> Generator[Event, None, Done]:
        number = next(self._numbers)
        self._inboxes[number] = SimpleQueue()
        if self._gone:
            self._inboxes[number].put(None)
        self._send(number, request)
        try:
            return (yield from self._events(number, stop))
        except EngineDiedError:
            self.end()
            raise
        except BaseException:  # abandoned in mid-request
            self._send(number, Stop())
            raise
        finally:
            del self._inboxes[number]

    def end(self) -> None:
        """Kill the process. That is safe, since the engine writes to cache.db only in transactions."""
        self.process.kill()
        self.process.wait()
        self._listener.join()
        assert self.process.stdin
        with self._sending, suppress(OSError):
            self.process.stdin.close()

    def _events(self, number: int, stop: threading.Event) -> Generator[Event, None, Done]:
        silent, unheeded, events_heard = 0, 0, 0
        heard = stop_sent = saving = False
        while silent < SILENT_TICKS and unheeded < STOP_TICKS:
            if stop.is_set() and not stop_sent:
                self._send(number, Stop())
                stop_sent = True
            try:
                message = self._inboxes[number].get(timeout=TICK_SECONDS)
            except Empty:
                # Saving goes on after Stop, and may have to wait for a lock or for a large model's hash.
                ignored = stop_sent and not saving and events_heard == self._events_heard
                silent = silent + 1
                unheeded = unheeded + 1 if ignored else 0
                events_heard = self._events_heard
                continue
            if message is None:
                raise self._death() if heard else _UnheardError(str(self._death()))
            if isinstance(message, Done):
                return message
            silent, heard = 0, True
            if not isinstance(message, Heartbeat):
                saving |= isinstance(message, Saving)
                yield message
        raise EngineDiedError(
            "The engine stopped responding and was closed; the next message starts a new one."
        )

    def _send(self, number: int, message: Request | Command | StandaloneRequest | Stop) -> None:
        assert self.process.stdin
        with self._sending, suppress(OSError, ValueError):  # a closed pipe shows up in `_events`
            send(self.process.stdin, (number, message))

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            for number, message in receive(pipe):
                self._events_heard += not isinstance(message, Heartbeat)
                if inbox := self._inboxes.get(number):
                    inbox.put(message)
        self._gone = True
        for inbox in list(self._inboxes.values()):
            inbox.put(None)

    def _timed_out(self) -> bool:
        """Whether the log shows that the template watchdog ended the process.

        The exit status is not enough: a Python that cannot start, and a kill on Windows, give the same one.
        """
        with suppress(OSError):
            return b"Timeout (" in self._log.read_bytes()[self._log_start :]
        return True

    def _death(self) -> WarmchatError:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        status = self.process.returncode
        if status == TEMPLATE_HUNG and self._timed_out():
            return PromptError("The chat template did not finish, and was stopped.")
        if status in ILLEGAL_INSTRUCTION:
            return EngineDiedError(
                "This processor is too old, or llama.cpp was built for another; try reinstalling Warmchat."
            )
        if status == -9:
            return EngineDiedError(
                "The engine was killed, perhaps for lack of memory; the next message starts a new one."
            )
        return EngineDiedError("The engine crashed (see {}); the next message starts a new one.", self._log)
