"""Starting llama.cpp, and listening to its log."""

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import llama_cpp as ll
import psutil

WARNING, ERROR = 3, 4  # ggml's levels; the binding's own constants are out of date
TEMPLATE_SECONDS = 10
# These change what the KV cache holds without showing in the fingerprint.
STATE_CHANGING_VARIABLES = ("LLAMA_ATTN_ROT_DISABLE", "LLAMA_MOE_RANDOM_ROUTING", "LLAMA_DSV41_SPARSE")


class Log:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.errors: list[str] = []

    def cause(self) -> str:
        """llama.cpp's first complaint, without the name of the function that made it."""
        first = self.errors[0] if self.errors else "no reason given"
        return " ".join(first.split(": ", 1)[-1].removeprefix("error loading model: ").split()).rstrip(".")


_listeners: list[Log] = []


def _on_log(level: int, text: bytes, _: object) -> None:
    line = text.decode(errors="replace")
    for log in _listeners:
        (log.errors if level == ERROR else log.lines).append(line)
    if level in (WARNING, ERROR):
        sys.stderr.write(line)


_log_callback = ll.llama_log_callback(_on_log)


@cache
def start() -> None:
    for name in STATE_CHANGING_VARIABLES:
        os.environ.pop(name, None)
    ll.llama_log_set(_log_callback, None)
    ll.llama_backend_init()


@contextmanager
def listening() -> Iterator[Log]:
    _listeners.append(Log())
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@contextmanager
def watchdog() -> Iterator[None]:
    """Ends the process if the block does not. A C thread, so it works while Python itself is stuck."""
    faulthandler.dump_traceback_later(TEMPLATE_SECONDS, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def physical_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(psutil.cpu_count(logical=False) or allowed, allowed)
