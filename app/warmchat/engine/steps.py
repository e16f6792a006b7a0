"""The types and helpers with which the engine's work is written as generators.

All tasks share the dispatcher's thread, so a task must not block. It yields what it needs instead: `Decode`
to run tokens through the model, `Compute` for a turn at other work, or `Until` to wait for a condition. The
dispatcher batches the decodes of several tasks, and resumes each generator with its logits. Stop and failures
are thrown in at the `yield`.

A function that may wait returns `Steps[T]`, and is called with `yield from`.
"""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TypeVar

from warmchat.base.progress import Report
from warmchat.cache.tokens import TokenSequence
from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.saver import Saver
from warmchat.engine.disk.writer_thread import WriterThread
from warmchat.engine.llama.context import Logits
from warmchat.engine.llama.embedding import Embedding
from warmchat.engine.protocol import Emit
from warmchat.engine.slots.lease import SlotLease
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import BusyError

RETRY_SECONDS = 0.005


@dataclass(frozen=True)
class Decode:
    """Asks the dispatcher to decode tokens into the task's slot. The `yield` returns rows of logits."""

    start: int  # how many tokens the slot must hold
    tokens: TokenSequence
    outputs: int = 1  # logits are returned for this many of the last tokens
    # Steps of replies share a batch. A slice of a prompt gets its own, so that Stop can abort it.
    generating: bool = False
    lease: SlotLease | None = None  # whose slot to decode into, if it may not be the task's own
    embedding: Embedding | None = None  # what to decode, if the tokens stand for a picture's cells


@dataclass(frozen=True)
class Compute:
    """Asks for a turn at the processor for a short piece of other work. It is scheduled like a slice."""


@dataclass(frozen=True)
class Until:
    """Wait until `ready` returns True. Stop ends the wait with CancelledError, unless it is `saving`."""

    ready: Callable[[], bool]
    saving: bool = False  # the work is over, and this wait is for its last writes


T = TypeVar("T")
Want = Decode | Compute | Until
Steps = Generator[Want, list[Logits], T]


@dataclass(frozen=True)
class TaskContext:
    """What a running task may use: its slot, the disk cache, and its connection to the client."""

    lease: SlotLease
    store: CacheStore
    writer: WriterThread
    emit: Emit
    report: Report  # sends progress; raises CancelledError once the task is stopped or has to give way
    stop: threading.Event
    is_cancelled: Callable[[], bool]  # it is stopped, or has to give way
    cache_limit: Callable[[], int]  # the job's limit in bytes, unless a command has lowered it since
    branch_writers: list[BranchWriter] = field(default_factory=list)  # one for each save that it has begun


def wait(ready: Callable[[], bool], seconds: float) -> Steps[bool]:
    """Wait until `ready` returns True, for at most `seconds`. Returns False if the time ran out."""
    deadline = time.monotonic() + seconds
    if not ready():
        yield Until(lambda: ready() or time.monotonic() > deadline)
    return ready()


def when_unlocked(read: Callable[[], T]) -> Steps[T]:
    """Call `read` again and again while it finds cache.db locked. Other tasks run in between."""
    while True:
        try:
            return read()
        except BusyError:
            yield from wait(lambda: False, RETRY_SECONDS)


def catch_up(saver: Saver) -> Steps[None]:
    """Before a decode: wait for the disk, if the saver is too far behind to go on."""
    while saver.is_behind:
        yield Until(lambda: saver.has_room)
        saver.copy()


def finish_saving(saver: Saver, *, complete: bool, checkpoint: bool, stoppable: bool = False) -> Steps[None]:
    """Queue the saver's remaining data, waiting whenever the write queue is full."""
    while not saver.finish(complete=complete, checkpoint=checkpoint):
        yield Until(lambda: saver.has_room, saving=not stoppable)
