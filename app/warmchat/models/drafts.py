"""Decides whether one model can draft tokens for another, from the headers of their files alone."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from warmchat.base.errors import ModelError
from warmchat.base.i18n import tr
from warmchat.models.header import ARRAY, LENGTH, STRING, Header
from warmchat.models.kinds import check_can_chat, kind_of
from warmchat.models.names import name_of

REWINDABLE = ("plain", "window")
# Both limits are llama.cpp's. Models of one family pad their vocabularies to different sizes, and some
# rename the first few control tokens.
MOST_PADDING = 128
FIRST_COMPARED = 5
TOKENS = "tokenizer.ggml.tokens"
# What precedes the number of tokens in a file: the key, and the type of its value.
TOKENS_ENTRY = LENGTH.pack(len(TOKENS)) + TOKENS.encode() + struct.pack("<II", ARRAY, STRING)


def draft_problem(main: Header, draft: Header) -> str | None:
    """Say why `draft` cannot draft for `main`, or return None. Headers read with `hurried` suffice."""
    name, main_name = name_of(draft.shards[0]), name_of(main.shards[0])
    try:
        check_can_chat(draft)
        if kind_of(draft) not in REWINDABLE:
            return tr("{} cannot be a draft model, because it cannot take back a wrong guess.", name)
        if not _share_vocabulary(main, draft):
            return tr("{} cannot draft for {}, because their vocabularies differ.", name, main_name)
    except ModelError as error:
        return str(error)
    return None


def _share_vocabulary(main: Header, draft: Header) -> bool:
    """Whether each token id that both models have means the same text."""
    tokenizers = {str(header.metadata.get("tokenizer.ggml.model")) for header in (main, draft)}
    if len(tokenizers) > 1 or TOKENS not in main.metadata or TOKENS not in draft.metadata:
        return False
    with _Vocabulary.of(main.shards[0]) as ours, _Vocabulary.of(draft.shards[0]) as theirs:
        shared = min(ours.size, theirs.size)
        if abs(ours.size - theirs.size) > MOST_PADDING or shared <= FIRST_COMPARED:
            return False
        # Each token is stored with its length, so equal bytes are equal tokens.
        length = ours.end_of(shared) - ours.start
        return ours.first_bytes(length) == theirs.first_bytes(length)


class _Vocabulary:
    """The list of tokens in a memory-mapped GGUF file."""

    def __init__(self, path: Path, data: mmap.mmap) -> None:
        self._path, self._data = path, data
        if (entry := data.find(TOKENS_ENTRY)) < 0:
            raise ValueError
        size_at = entry + len(TOKENS_ENTRY)
        self.size: int = LENGTH.unpack_from(data, size_at)[0]
        self.start = _skip(data, size_at + LENGTH.size, min(FIRST_COMPARED, self.size))

    @classmethod
    @contextmanager
    def of(cls, path: Path) -> Iterator["_Vocabulary"]:
        with _mapped(path) as data:
            yield cls(path, data)

    def first_bytes(self, length: int) -> bytes:
        return self._data[self.start : self.start + length]

    def end_of(self, tokens: int) -> int:
        """The offset after the first `tokens` tokens."""
        stat, unpadded = self._path.stat(), max(self.size - MOST_PADDING, FIRST_COMPARED)
        version = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        offset = _skip_in_file(self._path, version, self.start, unpadded - FIRST_COMPARED)
        return _skip(self._data, offset, tokens - unpadded)


@lru_cache(maxsize=16)
def _skip_in_file(path: Path, _version: tuple[int, ...], offset: int, tokens: int) -> int:
    """Stepping over a whole vocabulary is the slow part, so it is done once for each version of a file."""
    with _mapped(path) as data:
        return _skip(data, offset, tokens)


def _skip(data: mmap.mmap, offset: int, tokens: int) -> int:
    for _ in range(tokens):
        offset += LENGTH.size + LENGTH.unpack_from(data, offset)[0]
    return offset


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data
    except OSError as error:
        raise ModelError("The model file {} cannot be read: {}.", path, error.strerror) from error
    except (struct.error, ValueError, OverflowError):
        raise ModelError("The model file {} has a damaged header; download it again.", path) from None
