"""The engine's process: `warmchat --engine CACHE_DB`, with requests on standard input."""

import os
import sys
import threading
from pathlib import Path

from warmchat.base import crash_log
from warmchat.base.gc_freeze import frozen_gc

CRASHED = 70


def crash(error: BaseException) -> None:
    """End the process on a bug outside any one request. Otherwise the parent would wait for ever."""
    crash_log.record_in_engine(error)
    os._exit(CRASHED)


def main() -> None:
    threading.excepthook = lambda failure: crash(failure.exc_value or RuntimeError())
    # Events get a descriptor of their own, so that nothing a library prints can garble them.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's threads would spin on the cores that llama.cpp needs
    try:
        with frozen_gc():
            from warmchat.engine.process.listener import Listener

        Listener(sys.stdin.buffer, events, Path(sys.argv[2])).serve()
    except BaseException as error:
        crash(error)
