"""How work is written: as a generator of the things it waits for, so that many can share a batch."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from threading import Event as Flag
from typing import TypeVar

from warmchat.cache.tokens import Tokens
from warmchat.engine.chain import Chain
from warmchat.engine.context import Logits
from warmchat.engine.protocol import Emit
from warmchat.engine.seat import Seat
from warmchat.engine.writer import Writer
from warmchat.progress import Report
from warmchat_storage.cache_store import CacheStore


@dataclass(frozen=True)
class Decode:
    """Append tokens to the slot. Answered with rows of logits, or with CancelledError."""

    start: int  # how many tokens the slot must hold
    tokens: Tokens
    outputs: int = 1
    generating: bool = False  # replies share a batch; a prompt's slice goes alone, so that Stop can break it


@dataclass(frozen=True)
class Until:
    ready: Callable[[], bool]


T = TypeVar("T")
Steps = Generator[Decode | Until, list[Logits], T]


@dataclass(frozen=True)
class Tools:
    """What a piece of work has to work with."""

    seat: Seat
    store: CacheStore
    writer: Writer
    emit: Emit
    report: Report  # raises CancelledError once the work is stopped or has to give way
    stop: Flag
    chains: list[Chain] = field(default_factory=list)  # all that it has begun to save

    def saved(self) -> Steps[None]:
        """Wait for what has been handed to the writer, so that a lookup finds it."""
        yield Until(self.writer.barrier())
