"""The parent's handle on the engine."""

import signal
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event as Flag
from threading import Thread
from typing import Protocol

from warmchat.engine.protocol import (
    TEMPLATE_HUNG,
    Done,
    Event,
    Finished,
    Heartbeat,
    Request,
    Stop,
    receive,
    send,
)
from warmchat.errors import EngineDiedError, PromptError, WarmchatError
from warmchat.paths import Paths

# Time is counted in ticks, not read from a clock, so that a laptop's sleep is no hang.
TICK_SECONDS = 0.05
SILENT_TICKS = 1200  # without even a heartbeat
STOP_TICKS = 200  # without any answer to Stop


class Engine(Protocol):
    def run(self, request: Request, stop: Flag) -> Iterator[Event]:
        """Carry out one request at a time, until done or until `stop` is set. Raises WarmchatError."""

    def close(self) -> None:
        """End the engine at once. May be called from any thread."""


class EngineProcess:
    """Starts its child when first needed, and again after the child has died."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._child: _Child | None = None

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    def run(self, request: Request, stop: Flag) -> Iterator[Event]:
        if self._child is None or self._child.process.poll() is not None:
            self.close()
            self._child = _Child(self._paths)
        child = self._child
        child.send(request)
        try:
            done = yield from child.events(stop)
        except BaseException:
            # Dead, hung, or abandoned in mid-request: its next events would answer the wrong request.
            self.close()
            raise
        if done.error:
            raise done.error

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.end()


class _Child:
    def __init__(self, paths: Paths) -> None:
        try:
            self._log = paths.log("engine")
            with self._log.open("ab") as log:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "warmchat.engine", str(paths.cache_db)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,  # Ctrl+C is the parent's to handle
                )
        except OSError as error:
            raise EngineDiedError(f"The engine could not start: {error}.") from error
        self._inbox: SimpleQueue[Event | Done | Heartbeat | None] = SimpleQueue()
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    def send(self, message: Request | Stop) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # a closed pipe shows up in `events`
            send(self.process.stdin, message)

    def events(self, stop: Flag) -> Generator[Event, None, Done]:
        silent, unheeded = 0, 0
        stop_sent = replied = False
        while silent < SILENT_TICKS and unheeded < STOP_TICKS:
            if stop.is_set() and not stop_sent:
                self.send(Stop())
                stop_sent = True
            try:
                message = self._inbox.get(timeout=TICK_SECONDS)
            except Empty:
                # After a reply only saving remains, which may have to wait for a large model's hash.
                silent, unheeded = silent + 1, unheeded + (stop_sent and not replied)
                continue
            silent, replied = 0, replied or isinstance(message, Finished)
            if message is None:
                raise self._death()
            if isinstance(message, Done):
                return message
            if not isinstance(message, Heartbeat):
                yield message
        raise EngineDiedError(
            "The engine stopped responding and was closed; the next message starts a new one."
        )

    def end(self) -> None:
        """Killing is safe: the engine keeps nothing that a transaction has not made whole."""
        self.process.kill()
        self.process.wait()
        self._listener.join()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            for message in receive(pipe):
                self._inbox.put(message)
        self._inbox.put(None)

    def _death(self) -> WarmchatError:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        status = self.process.returncode
        if status == TEMPLATE_HUNG:
            return PromptError("The chat template did not finish, and was stopped.")
        if status == -signal.SIGILL:
            return EngineDiedError(
                "llama.cpp was built for another processor; install Warmchat anew on this one."
            )
        cause = "was killed, perhaps for lack of memory" if status == -9 else f"crashed (see {self._log})"
        return EngineDiedError(f"The engine {cause}; the next message starts a new one.")
