"""Where the engine of a data folder listens, and the key that lets a program in.

Both are in a file that only the user can read. Each side proves that it has the key before anything is
unpickled.
"""

import json
import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from threading import Thread

from warmchat.engine.sharing.channels import Channel

PATIENCE_SECONDS = 10  # for the other side's answer, and for another program's engine to start
NO_ANSWER = (OSError, EOFError, AuthenticationError)


class Address:
    """The address file of one data folder. An engine that has ended leaves it behind, harmlessly."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def lock(self) -> ExitStack:
        """Keep other programs from starting an engine, until any thread closes the result.

        If the lock cannot be had, the caller goes on. Two engines on one cache cost only memory.
        """
        from filelock import FileLock  # slow to import

        stack = ExitStack()
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            lock = FileLock(self._file.with_suffix(".lock"), PATIENCE_SECONDS, mode=0o600, thread_local=False)
            stack.enter_context(lock)
        return stack

    def connect(self) -> Channel | None:
        """Returns None unless an engine of this very build answers."""
        with suppress(*NO_ANSWER, ValueError, TypeError), ExitStack() as stack:
            address, key, build = map(str, json.loads(self._file.read_bytes()))
            if build == _build():
                connection = stack.enter_context(Client(address))
                _wait_for_peer(connection)
                answer_challenge(connection, f"client {key}".encode())
                deliver_challenge(connection, f"engine {key}".encode())
                stack.pop_all()
                return connection
        return None

    def listen(self, serve: Callable[[Channel], None]) -> Callable[[], None]:
        """Call `serve` on a thread of its own for each program that has the key. Returns how to stop.

        On a disk that is full or read-only, nobody learns the address, and the engine has only one client.
        """
        key = secrets.token_hex(32)
        try:
            listener = Listener(address := _new_address(), backlog=64)
            self._file.touch(0o600)
            self._file.write_text(json.dumps([address, key, _build()]))
        except OSError:
            return lambda: None
        Thread(target=_accept, args=(listener, key, serve), daemon=True).start()
        return listener.close


def _accept(listener: Listener, key: str, serve: Callable[[Channel], None]) -> None:
    """The key is checked on each connection's own thread, so that a silent peer holds up no other."""

    def admit(connection: Connection) -> None:
        with connection:
            try:
                # The two directions have different keys, so that a challenge cannot be sent back.
                deliver_challenge(connection, f"client {key}".encode())
                _wait_for_peer(connection)
                answer_challenge(connection, f"engine {key}".encode())
            except (*NO_ANSWER, AssertionError):  # Python 3.11 asserts that a challenge is well formed
                return
            serve(connection)

    with suppress(OSError):
        while True:
            Thread(target=admit, args=(listener.accept(),), daemon=True).start()


def _wait_for_peer(connection: Connection) -> None:
    if not connection.poll(PATIENCE_SECONDS):
        raise TimeoutError


def _new_address() -> str:
    """A data folder's path can be too long for a socket. On Linux and Windows, the address needs no file."""
    name = f"warmchat-{secrets.token_hex(8)}"
    if os.name == "nt":
        return rf"\\.\pipe\{name}"
    return f"\0{name}" if sys.platform == "linux" else str(Path(tempfile.gettempdir(), name))


def _build() -> str:
    """Differs between installations, and after an upgrade, since their messages may differ too."""
    package = Path(__file__).parents[2]
    files = [Path(sys.executable)] if getattr(sys, "frozen", False) else package.rglob("*.py")
    return f"{sys.prefix} {package} {max(file.stat().st_mtime_ns for file in files)}"
