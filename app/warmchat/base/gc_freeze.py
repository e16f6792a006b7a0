"""Keeping Python's garbage collector away from what lasts as long as the program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def frozen_gc() -> Iterator[None]:
    """Each full collection would otherwise go through every module again, and stall the window for 100 ms."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
