"""Hiding objects that last as long as the program, such as modules, from Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def frozen_gc() -> Iterator[None]:
    """Pause the collector during the block, then exclude every existing object from later collections.

    Otherwise each full collection would scan every imported module, and stall the window for 100 ms.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
