"""The engine's process: `warmchat --engine CACHE_DB`, with requests on standard input."""

import os
import sys
import threading
from pathlib import Path

from warmchat import crash_log
from warmchat.heap import lasting

CRASHED = 70


def crash(error: BaseException) -> None:
    """A bug on any thread ends the process, or the parent would wait for an answer that never comes."""
    sys.stderr.write(crash_log.without_text(error))
    sys.stderr.flush()
    os._exit(CRASHED)


def main() -> None:
    threading.excepthook = lambda failure: crash(failure.exc_value or RuntimeError())
    # Events get a descriptor of their own, so that nothing a library prints can garble them.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        with lasting():
            from warmchat.engine.server import Server

        Server(sys.stdin.buffer, events, Path(sys.argv[2])).serve()
    except BaseException as error:
        crash(error)
