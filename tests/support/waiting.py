"""Waiting for another process or thread."""

import time
from contextlib import suppress

import psutil


def until(condition, *, every=0.02, seconds=60):
    """Returns the first of its results that is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(every)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
