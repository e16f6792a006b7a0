"""What the stores take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

Role = Literal["system", "user", "assistant"]
Status = Literal[
    "written",  # by a person
    "refused",  # too long for the context: kept, but left out of later prompts
    "unfinished",  # a reply still streaming, or cut off by a crash
    "stop",  # the model ended its reply
    "length",  # the reply reached its length limit or the end of the context
    "cancelled",  # the user stopped the reply
]
PartKind = Literal["document", "passage", "picture", "text", "reasoning", "tool_call", "tool_result"]
LARGEST_NUMBER = 2**34  # as a time, it is still one that every system can write
TEMPORARY = "temporary-"  # begins the id of a chat that is kept in memory only
API_OWNER = "api:"  # begins the `chat_id` of a snapshot that belongs to another program's request


def is_temporary(chat_id: str | None) -> bool:
    return chat_id is not None and chat_id.startswith(TEMPORARY)


@dataclass(frozen=True)
class Chat:
    id: str
    title: str
    created_at: float
    updated_at: float
    prompt_date: str  # ISO date that the template sees, fixed so that the prompt never drifts
    settings: Mapping[str, Any]
    last_reply_id: str | None = None  # where the model's state for this chat last stood
    draft: str = ""
    deleted_at: float | None = None
    pinned: bool = False
    archived: bool = False

    @property
    def temporary(self) -> bool:
        return is_temporary(self.id)


class ChatSummary(NamedTuple):
    id: str
    title: str
    updated_at: float
    last_reply_id: str | None
    pinned: bool
    archived: bool
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    message_id: str
    text: str
    created_at: float


@dataclass(frozen=True)
class StoredPart:
    """A part of a message or a draft. The message's last text and reasoning are kept in its own row."""

    name: str  # of the file or the tool
    text: str  # for a tool call, its arguments as JSON
    tokens: int = 0  # for the model that it was attached to; 0 if they were not counted
    kind: PartKind = "document"
    page: int | None = None  # where a passage was found
    call_id: str = ""  # ties a tool's result to its call
    blob: str | None = None  # the digest of a picture's bytes


@dataclass(frozen=True)
class Message:
    id: str
    chat_id: str
    parent_id: str | None
    role: Role
    text: str
    created_at: float
    updated_at: float
    status: Status = "written"
    reasoning: str = ""
    tokens: bytes = b""  # the ids that the model produced
    tokenizer: str = ""  # hash of the vocabulary that those ids belong to
    stats: Mapping[str, Any] = field(default_factory=dict)
    parts: tuple[StoredPart, ...] = ()  # they come before the reasoning and the text
    pinned: bool = False  # its turn stays in the prompt when older turns are dropped
    picked: int = 0  # among versions, the highest is the visible one
    deleted_at: float | None = None

    @property
    def attachments(self) -> tuple[StoredPart, ...]:
        """The parts that are attached files."""
        return tuple(part for part in self.parts if part.kind in ("document", "picture"))


@dataclass(frozen=True)
class WholeChat:
    chat: Chat
    messages: Sequence[Message]  # every version on every branch, parents first
    draft_parts: Sequence[StoredPart] = ()
    blobs: Mapping[str, bytes] = field(default_factory=dict)  # the bytes that its parts name, by digest


@dataclass(frozen=True)
class Segment:
    key: bytes
    parent: bytes  # the key of the segment before, or a root
    tokens: bytes
    checksum: bytes
    size: int
    checkpoint_size: int = 0  # zero if no checkpoint stands at its end


@dataclass(frozen=True)
class Checkpoint:
    key: bytes  # of the segment at whose end it stands
    checksum: bytes
    data: memoryview
    lasting: bool  # stays as long as its segment; others stay while a snapshot holds them


@dataclass(frozen=True)
class Snapshot:
    chat_id: str
    message_id: str
    stage: Literal["replied", "prepared"]  # as the model wrote it; as the next turn will find it
    root: bytes
    shifted: bool
    origin: Mapping[str, Any]  # the model and settings behind it
    tip: bytes  # key of the last segment
    complete: bool = False  # false while saving, and once its tail is evicted


@dataclass(frozen=True)
class Usage:
    chat_id: str
    origin: Mapping[str, Any]
    size: int  # what chats share counts for each of them


@dataclass(frozen=True)
class KnownModel:
    stamp: str  # device, inode, size and times of its files
    outline: str  # sizes and headers: equal for a moved file
    digest: str


R = TypeVar("R", Chat, Message, StoredPart)


def checked(kind: type[R], values: Mapping[str, Any]) -> R:
    """From values that cannot be trusted. Unknown names are left out; a wrong kind is a TypeError."""
    known = {each.name: each.type for each in fields(kind) if each.name in values}
    if wrong := [name for name, wanted in known.items() if not _is_a(values[name], wanted)]:
        raise TypeError(wrong[0])
    return kind(**{name: values[name] for name in known})


def _is_a(value: object, wanted: Any) -> bool:
    origin = get_origin(wanted)
    if origin is Literal:
        return value in get_args(wanted)
    if origin is UnionType:
        return any(_is_a(value, each) for each in get_args(wanted))
    if wanted in (int, float):
        return (
            isinstance(value, int | wanted) and abs(value) < LARGEST_NUMBER and (wanted is int or value >= 0)
        )
    return isinstance(value, origin or wanted)
