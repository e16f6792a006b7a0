"""What the parent and the engine say to each other."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import IO, Any, Literal

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr_noop
from warmchat.base.progress import Progress
from warmchat.cache.misses import Miss
from warmchat.engine.trial_results import Compared, Tuned
from warmchat.messages.parts import History, PromptMessage
from warmchat.models.memory import Device
from warmchat.models.shape import Shape
from warmchat.prompt.reasoning import Convention
from warmchat.settings.values import Settings

Source = Literal["memory", "disk", "server", "none"]
FinishReason = Literal["stop", "length", "cancelled"]

TEMPLATE_HUNG = 1  # the exit status that faulthandler's watchdog leaves


@dataclass(frozen=True)
class ChatRef:
    """What the engine needs to know of the stored chat that a job belongs to."""

    chat_id: str
    reply_id: str  # the snapshot is saved under this id
    earlier_replies: tuple[str, ...] = ()  # on this branch; their snapshots are superseded
    last_reply_id: str | None = None  # the reply that the model wrote or saw last, perhaps on another branch
    cutoff: int = 0  # this many old messages stay dropped
    last_cutoff: int = 0  # the last reply's cutoff; it is higher if the context has been raised since
    is_regeneration: bool = False  # the newest message has been answered before
    model_changed: bool = False  # the last reply on this branch is another model's


@dataclass(frozen=True)
class Job:
    """What to compute: a prompt's messages, and the settings to run them with."""

    history: History
    settings: Settings
    cache_limit: int  # bytes; 0 if nothing is to be saved
    chat: ChatRef | None = None  # None for a trial, or for another program's request

    @property
    def chat_id(self) -> str | None:
        return self.chat.chat_id if self.chat else None

    @property
    def cutoff(self) -> int:
        return self.chat.cutoff if self.chat else 0


@dataclass(frozen=True)
class Generate:
    job: Job
    bypass_cache: bool = False
    logprobs: int = 0
    other_versions: tuple[str, ...] = ()  # ids of more replies to write to the same prompt
    earlier_versions: tuple[PromptMessage, ...] = ()  # to guess from


@dataclass(frozen=True)
class Prepare:
    """Read and save a chat up to where its next message will start."""

    job: Job
    restore_only: bool = False


@dataclass(frozen=True)
class ReadAhead:
    """Read a slice more of a job whose last message is a draft, and save nothing. Ends in DraftRemaining."""

    job: Job
    open_ended: bool  # the draft is an edit of a reply
    closing: bool  # the template's closing markers too, so that a reply only has to be sampled


@dataclass(frozen=True)
class Predict:
    """Say what a turn would reuse, without running it."""

    job: Job
    open_ended: bool  # the next message is not written yet
    applied: Settings | None = None  # if the job's settings are only proposed; these stay loaded


@dataclass(frozen=True)
class Count:
    """Count a text's tokens, as far as it takes to know whether they fit the context."""

    job: Job
    text: str


@dataclass(frozen=True)
class CheckQuality:
    job: Job
    text: str


@dataclass(frozen=True)
class Tune:
    job: Job
    seconds: float


@dataclass(frozen=True)
class Survey:
    """Find the GPUs, and a model's shape without loading it."""

    model: str = ""


@dataclass(frozen=True)
class Quantise:
    source: Path
    target: Path


@dataclass(frozen=True)
class Forget:
    """Stop all work on these chats, clear them from memory, and drop their queued writes."""

    chat_ids: tuple[str, ...]


@dataclass(frozen=True)
class LimitCache:
    """Lower the cache limit of the requests that are under way."""

    limit: int  # bytes; 0 stops them saving


@dataclass(frozen=True)
class Stop:
    pass


StandaloneRequest = Survey | Quantise  # for an engine that has no other work
Command = Forget | LimitCache  # acts on other requests, so it never starts an engine
Trial = CheckQuality | Tune
Query = Predict | Count  # answered at once, beside any other work
Request = Generate | Prepare | ReadAhead | Query | Trial


@dataclass(frozen=True)
class PrefillReport:
    """How a prompt got into the model, or would."""

    prompt_tokens: int
    reused_tokens: int
    read_ahead_tokens: int  # of those reused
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
    report: PrefillReport
    allocated: int  # tokens that the context has room for now
    can_switch_reasoning: bool
    can_shift: bool
    devices: tuple[Device, ...]
    prefill_per_second: float  # with the applied settings; 0 until something has been read


@dataclass(frozen=True)
class Surveyed:
    shape: Shape | None
    devices: tuple[Device, ...]
    features: str  # what llama.cpp was built to use


@dataclass(frozen=True)
class Counted:
    tokens: int  # if beyond the context, perhaps an estimate
    context_size: int


@dataclass(frozen=True)
class DraftRemaining:
    tokens: int


class Wait(Enum):
    MOMENT = tr_noop("Starting…")
    SERVER = tr_noop("Waiting for the server…")
    TURN = tr_noop("Waiting for another reply to finish…")
    MEMORY = tr_noop("Waiting for memory that other replies are using…")
    MODEL = tr_noop("Waiting for a reply that uses another model or cache type…")


@dataclass(frozen=True)
class Queued:
    reason: Wait


@dataclass(frozen=True)
class Accepted:
    """The model has loaded and the prompt fits."""

    tokenizer: str  # empty if the tokens have no ids
    opened: Convention | None
    tokens: tuple[int, ...]  # of the reply so far, when it goes on from a cut
    data: bytes
    model: str = ""  # the id of the one that a server runs


@dataclass(frozen=True)
class Prefilled:
    """Sent again whenever turns are dropped in mid-reply."""

    report: PrefillReport


@dataclass(frozen=True)
class Token:
    id: int
    data: bytes


@dataclass(frozen=True)
class Finished:
    reason: FinishReason
    generated_tokens: int
    guessed_tokens: int  # of those generated
    load_ms: float
    ttft_ms: float
    tokens_per_second: float
    prefill_per_second: float
    peak_bytes: int  # of the engine's resident memory
    first_logprobs: tuple[tuple[int, float], ...] = ()
    context_full: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, though the work goes on."""

    text: str


@dataclass(frozen=True)
class Saving:
    """The request has finished or been stopped, and only saving remains. Stop does not end that."""


@dataclass(frozen=True)
class Done:
    """The request is over, and what it read is on disk."""

    error: WarmchatError | None = None


@dataclass(frozen=True)
class Heartbeat:
    pass


@dataclass(frozen=True)
class OfVersion:
    """An event of one of a request's other versions, counted from 1."""

    number: int
    event: "Event"


Event = (
    Progress | Forecast | DraftRemaining | Queued | Accepted | Prefilled | Token | Finished | Notice
    | OfVersion | Counted | Surveyed | Compared | Tuned | Saving
)  # fmt: skip
Emit = Callable[[Event], None]
Send = Callable[[Event | Done], None]


def loaded_for(request: Request) -> Settings:
    """The settings that the engine takes on for a request."""
    return (isinstance(request, Predict) and request.applied) or request.job.settings


def unwrap(event: Event) -> tuple[int, Event]:
    return (event.number, event.event) if isinstance(event, OfVersion) else (0, event)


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
