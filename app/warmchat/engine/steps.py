"""How work is written: as a generator of the things it waits for, so that many can share a batch."""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TypeVar

from warmchat.base.progress import Report
from warmchat.cache.tokens import TokenSequence
from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.saver import Saver
from warmchat.engine.disk.writer import Writer
from warmchat.engine.llama.context import Logits
from warmchat.engine.protocol import Emit
from warmchat.engine.slots.lease import SlotLease
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import BusyError

RETRY_SECONDS = 0.005


@dataclass(frozen=True)
class Decode:
    """Append tokens to the slot. Answered with rows of logits, or with CancelledError."""

    start: int  # how many tokens the slot must hold
    tokens: TokenSequence
    outputs: int = 1
    generating: bool = False  # replies share a batch; a prompt's slice goes alone, so that Stop can break it


@dataclass(frozen=True)
class Until:
    """Wait until `ready` returns True. Stop ends the wait with CancelledError, unless it is `saving`."""

    ready: Callable[[], bool]
    saving: bool = False  # the work is over, and this wait is for its last writes


T = TypeVar("T")
Steps = Generator[Decode | Until, list[Logits], T]


@dataclass(frozen=True)
class TaskContext:
    """What a piece of work has to work with."""

    lease: SlotLease
    store: CacheStore
    writer: Writer
    emit: Emit
    report: Report  # raises CancelledError once the work is stopped or has to give way
    stop: threading.Event
    cache_limit: Callable[[], int]  # the job's, unless it has been lowered since
    branch_writers: list[BranchWriter] = field(default_factory=list)  # all that it has begun to save


def wait(ready: Callable[[], bool], seconds: float) -> Steps[bool]:
    """Wait until `ready` returns True, for that long at most. Returns its last answer."""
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
    """Queue all that the saver has left, waiting for room as often as it takes."""
    while not saver.finish(complete=complete, checkpoint=checkpoint):
        yield Until(lambda: saver.has_room, saving=not stoppable)
