"""The prefix tree of segments: how they are cut, how their keys are made, and how a prompt finds them.

A segment is a run of tokens with its KV data. Its key hashes its parent's key and its own tokens, so the key
stands for the whole prefix.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import xxhash

from warmchat.cache.tokens import TokenSequence, common_length, pack, unpack

STRIDE = 256  # the most tokens in a segment


class Node(Protocol):
    """What searching the tree needs of a stored segment: its key and its packed tokens."""

    @property
    def key(self) -> bytes: ...
    @property
    def tokens(self) -> bytes: ...


N = TypeVar("N", bound=Node)


@dataclass(frozen=True)
class Step(Generic[N]):
    """One stored segment on a path that matches a prompt. `start` and `end` are indexes in the prompt."""

    segment: N
    start: int
    end: int  # where it stops agreeing with the prompt
    whole: bool  # all of the segment's tokens match


def segment_key(parent: bytes, packed_tokens: bytes) -> bytes:
    return hashlib.sha256(parent + packed_tokens).digest()


def checksum(key: bytes, data: bytes | memoryview) -> bytes:
    """Hash a segment's or checkpoint's data with its key, so that data under the wrong key also fails."""
    digest = xxhash.xxh3_128(key)
    digest.update(data)
    return digest.digest()


def paths(
    root: bytes, prompt: TokenSequence, children: Callable[[bytes], Iterable[N]]
) -> list[list[Step[N]]]:
    """Every path from the root that matches a prefix of the prompt. Only a last step can match partly.

    There can be several, since the same tokens may have been cut in different places.
    """
    found: list[list[Step[N]]] = [[]]
    pending: list[tuple[bytes, list[Step[N]]]] = [(root, [])]
    while pending:
        parent, path = pending.pop()
        start = covered(path)
        first = pack(prompt.ids[start : start + 1])  # a system prompt can have thousands of children
        for segment in (child for child in children(parent) if child.tokens.startswith(first)):
            run = unpack(segment.tokens)
            agreed = prompt.boundary_before(start + common_length(run, prompt.ids[start:])) - start
            if agreed and segment.key == segment_key(parent, segment.tokens):
                found.append([*path, Step(segment, start, start + agreed, agreed == len(run))])
                if agreed == len(run):
                    pending.append((segment.key, found[-1]))
    return found


def covered(path: Sequence[Step[N]]) -> int:
    """How many tokens of the prompt a path matches."""
    return path[-1].end if path else 0


def longest_whole(found: Iterable[list[Step[N]]], up_to: int) -> list[Step[N]]:
    """The longest path of fully matching segments that ends by `up_to`. New segments are saved after it."""
    return max(
        (path for path in found if not path or (path[-1].whole and path[-1].end <= up_to)), key=covered
    )


def extended(
    own: Sequence[list[Step[N]]], other: list[Step[N]], up_to: int
) -> tuple[list[Step[N]], list[Step[N]]]:
    """The longest whole path that the `own` paths give, with steps of a path in another tree after it.

    Returns the two parts. The second is empty unless the other path goes further.
    """
    longest = longest_whole(own, up_to)
    if covered(other) <= covered(longest):
        return longest, []
    starts = {step.start for step in other}
    first = longest_whole((path for path in own if covered(path) in starts), up_to)
    return first, [step for step in other if step.start >= covered(first)]


def cut(
    tokens: TokenSequence, start: int, boundaries: Sequence[int], stride: int, *, final: bool
) -> Iterator[tuple[int, int]]:
    """Yield the ranges to store as segments. Each ends at a boundary or after `stride` tokens.

    None ends inside a picture's span. The remainder at the end is yielded only if `final`.
    """
    while start < (end := len(tokens)):
        following = bisect_right(boundaries, start)
        stop = tokens.whole_run(start, min([start + stride, *boundaries[following : following + 1]]))
        if stop > end and not final:
            return
        yield start, min(stop, end)
        start = stop
