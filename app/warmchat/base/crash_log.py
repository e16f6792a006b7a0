"""Logging of unexpected exceptions. An exception's message is left out, since it may quote a chat."""

import os
import sys
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr
from warmchat.base.paths import Paths

LARGEST_LOG = 2**20


def record(paths: Paths, name: str, error: BaseException) -> str:
    """Append the traceback to the log called `name`, and return the sentence to show the user."""
    with suppress(OSError), opened(paths, name) as log:
        log.write(without_text(error).encode(errors="replace"))
    return tr(
        "Something went wrong ({}). The details are in {}.", type(error).__name__, paths.logs / f"{name}.log"
    )


def record_in_engine(error: BaseException) -> WarmchatError:
    """Log a bug to standard error, which in the engine is its log. Returns the error to show."""
    with suppress(OSError):
        print(without_text(error), end="", file=sys.stderr, flush=True)
    return WarmchatError(
        "Something went wrong ({}). The details are in {}.", type(error).__name__, "engine.log"
    )


def without_text(error: BaseException) -> str:
    """Format the tracebacks and type names of an exception and its cause, without their messages."""
    lines = [f"{datetime.now():%Y-%m-%d %H:%M:%S}\n"]
    for each in filter(None, (error.__cause__ or error.__context__, error)):
        lines += [*traceback.format_tb(each.__traceback__), f"{type(each).__name__}\n"]
    return "".join(lines) + "\n"


def opened(paths: Paths, name: str) -> IO[bytes]:
    """Open a log for appending. Only the user can read it, and it is emptied once it grows large.

    If the log cannot be written, return the null device, so that the caller can carry on.
    """
    try:
        paths.logs.mkdir(mode=0o700, parents=True, exist_ok=True)
        (file := paths.logs / f"{name}.log").touch(0o600)
        if file.stat().st_size > LARGEST_LOG:
            file.write_bytes(b"")
        return file.open("ab")
    except OSError:
        return Path(os.devnull).open("ab")
