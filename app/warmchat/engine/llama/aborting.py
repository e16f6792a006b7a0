"""Aborting a batch that is being decoded, without calling Python from inside it.

llama.cpp asks after each of a batch's many hundred operations whether to abort. A Python callback would wait
for the GIL each time, for as long as 5 ms while another thread is saving. So the callback is the C library's
`strlen`, and its argument is a string that stays empty until the batch has to end.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

import llama_cpp as ll

_libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
_IS_NOT_EMPTY = ctypes.cast(_libc.strlen, ll.ggml_abort_callback)
_NEVER = ll.ggml_abort_callback()

_lock = Lock()
_watched: list[tuple[Callable[[], bool], "ctypes.Array[ctypes.c_char]"]] = []


@contextmanager
def when(context: ll.llama_context_p, condition: Callable[[], bool]) -> Iterator[None]:
    """Abort the context's batch if the condition is true now, or at any call of `check` during the block."""
    flag = ctypes.create_string_buffer(2)
    with _lock:
        _watched.append(watch := (condition, flag))
    check()
    ll.llama_set_abort_callback(context, _IS_NOT_EMPTY, ctypes.cast(flag, ctypes.c_void_p))
    try:
        yield
    finally:
        ll.llama_set_abort_callback(context, _NEVER, None)
        with _lock:
            _watched.remove(watch)


def check() -> None:
    """Call this, from any thread, when a condition may have become true."""
    with _lock:
        for condition, flag in _watched:
            if condition():
                flag[0] = b"1"
