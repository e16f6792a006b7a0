"""A conversation as another app had it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from warmchat.words import later
from warmchat_storage.records import Attachment, WholeChat

# What cannot be carried over.
IMAGES, FILES, TOOLS = later("images"), later("files without their text"), later("tool calls and results")
LATE_SYSTEM, OTHER = later("system messages in mid-chat"), later("other parts")


@dataclass
class Node:
    id: str
    parent: str | None
    role: str  # any but system, user and assistant is passed over, and its children take its place
    time: float | None = None
    model: str = ""
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    cut: bool = False
    preferred: bool = False  # among its siblings


@dataclass
class Conversation:
    source: str
    id: str  # empty if it has none
    title: str
    nodes: list[Node]
    created: float | None = None
    updated: float | None = None
    current: str | None = None  # the end of the visible branch
    pinned: bool = False
    archived: bool = False


class Read(NamedTuple):
    source: str
    whole: WholeChat
    left_out: Counter[str]
