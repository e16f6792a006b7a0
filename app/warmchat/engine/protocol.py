"""What the parent and the engine say to each other."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

from warmchat.cache.misses import Miss
from warmchat.errors import WarmchatError
from warmchat.progress import Progress
from warmchat.prompt.messages import History
from warmchat.prompt.reasoning import Convention
from warmchat.settings import Settings

Source = Literal["memory", "disk", "none"]
FinishReason = Literal["stop", "length", "cancelled"]

TEMPLATE_HUNG = 1  # the exit status that faulthandler's watchdog leaves


@dataclass(frozen=True)
class Job:
    chat_id: str
    reply_id: str  # names the snapshot
    history: History
    settings: Settings
    cache_limit: int  # bytes; 0 if nothing is to be saved
    cutoff: int = 0  # where an earlier turn dropped old messages
    earlier_replies: tuple[str, ...] = ()  # on this branch
    last_reply_id: str | None = None  # where the chat's state last stood, perhaps on another branch
    repeated: bool = False  # the newest message has been read before


@dataclass(frozen=True)
class Generate:
    job: Job
    bypass_cache: bool = False
    logprobs: int = 0


@dataclass(frozen=True)
class Prepare:
    """Read and save a chat up to where its next message will start."""

    job: Job


@dataclass(frozen=True)
class Predict:
    """Say what a turn would reuse, without running it."""

    job: Job
    open_ended: bool  # the next message is not written yet


@dataclass(frozen=True)
class Stop:
    pass


Request = Generate | Prepare | Predict


@dataclass(frozen=True)
class Reading:
    """How a prompt got into the model, or would."""

    prompt_tokens: int
    reused_tokens: int
    prefilled_tokens: int
    invalidated_tokens: int
    cache_source: Source
    miss: Miss | None
    context_size: int
    cutoff: int
    dropped_messages: int
    approximate: bool
    restore_ms: float = 0.0


@dataclass(frozen=True)
class Forecast:
    reading: Reading
    allocated: int  # tokens that the context has room for now
    can_switch_reasoning: bool
    can_shift: bool
    has_gpu: bool


@dataclass(frozen=True)
class Accepted:
    """The model has loaded and the prompt fits."""

    tokenizer: str
    opened: Convention | None
    tokens: tuple[int, ...]  # of the reply so far, when it goes on from a cut
    data: bytes


@dataclass(frozen=True)
class Prefilled:
    """Sent again whenever turns are dropped in mid-reply."""

    reading: Reading


@dataclass(frozen=True)
class Token:
    id: int
    data: bytes


@dataclass(frozen=True)
class Finished:
    reason: FinishReason
    generated_tokens: int
    load_ms: float
    ttft_ms: float
    tokens_per_second: float
    first_logprobs: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, though the work goes on."""

    text: str


@dataclass(frozen=True)
class Done:
    """The request is over, and what it read is on disk."""

    error: WarmchatError | None = None


@dataclass(frozen=True)
class Heartbeat:
    pass


Event = Progress | Forecast | Accepted | Prefilled | Token | Finished | Notice


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Messages until the other side is gone. Both ends of the pipe are this program."""
    while True:
        try:
            yield pickle.load(pipe)
        except (EOFError, OSError, pickle.UnpicklingError):
            return
