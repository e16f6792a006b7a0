"""The two ways to an engine: the pipes of the program that started it, and a socket for any other."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Protocol


class Channel(Protocol):
    """Carries pickled messages both ways. It is the part of `multiprocessing`'s connection that we use."""

    def send(self, message: Any, /) -> None:
        """Raises OSError or ValueError once either end is closed."""

    def recv(self) -> Any:
        """Wait for the next message."""

    def close(self) -> None:
        """Call this only from the thread that receives."""


class Pipes:
    """A `Channel` over a child's standard input and output."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: Any, /) -> None:
        self._outgoing.write(pickle.dumps(message))
        self._outgoing.flush()

    def recv(self) -> Any:
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        with suppress(OSError):
            self._outgoing.close()


def received(channel: Channel) -> Iterator[Any]:
    """Yield messages until the other side is gone. Unpickling is safe, since both ends are this program."""
    while True:
        try:
            yield channel.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            return
