"""Brings a slot to the longest prefix of a prompt that is known, in memory or on disk."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Literal

from warmchat.cache.misses import Miss
from warmchat.cache.segments import Step, checksum, covered, extended, longest_whole, paths
from warmchat.cache.tokens import TokenSequence, count, unpack
from warmchat.engine.disk.writer_thread import WriterThread
from warmchat.engine.llama.state_format import Data, StateFormat
from warmchat.engine.protocol import Source
from warmchat.engine.slots.lease import SlotLease
from warmchat.models.shape import cells
from warmchat_storage.cache_reader import CacheReader
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.database import waiting_at_most
from warmchat_storage.errors import BusyError, DamagedError, StorageError
from warmchat_storage.records import Segment

LOCKED_SECONDS = 10  # if cache.db cannot be read for this long, the prompt is prefilled without it

Path = list[Step[Segment]]


@dataclass(frozen=True)
class Target:
    """The state that a slot is to be brought towards."""

    tokens: TokenSequence
    goal: int  # the most tokens to reuse
    # The prefix trees to look in: the chat's own, then those of finer cache types.
    # With none, the disk is left alone.
    roots: tuple[bytes, ...]
    namespace: bytes


@dataclass(frozen=True)
class Plan:
    """How much of a target can be reused, and from where."""

    length: int
    source: Source
    path: Path  # the segments to restore, if the source is the disk
    stored: Path  # the segments that saving goes on from
    agreed: int  # how many tokens match the cache, even if the model cannot resume at that point
    # A finer type's segments, to be converted and saved after `stored`.
    to_copy: Path = field(default_factory=list)
    is_finer: bool = False  # `path` is of a finer cache type

    @property
    def saved(self) -> Path:
        return self.stored + self.to_copy


class _BadSegmentError(Exception):
    """A segment cannot be resumed from. `damaged` is None if its data is sound but the window is missing."""

    def __init__(self, segment: Segment, damaged: Literal["segment", "checkpoint"] | None) -> None:
        self.segment, self.damaged = segment, damaged


class Restorer:
    """Falls back to a shorter prefix whenever anything is in doubt. `fault` then says why.

    It never waits for a lock on cache.db. It raises BusyError instead, and the call can be repeated.
    """

    def __init__(self, lease: SlotLease, store: CacheStore, writer: WriterThread) -> None:
        self._lease, self._slot, self._store, self._writer = lease, lease.slot, store, writer
        self._gives_up_at: float | None = None
        self._avoided: set[bytes] = set()
        self._avoided_checkpoints: set[bytes] = set()
        self.fault: Miss | None = None

    def plan(self, target: Target) -> Plan:
        """Say what `resume` would do, and change nothing."""
        if target.roots:
            with self.forgiving(), self.reading() as reader:
                return self._plan(target, *self._paths(reader, target))
        return self._plan(target, [[]], [])

    def converted_by(self, plan: Plan, wanted: StateFormat) -> int:
        """How many tokens `resume` would take from segments that do not have this format."""
        steps = plan.path if plan.source == "disk" else []
        if steps and not plan.is_finer:
            with self.forgiving(), self.reading() as reader:
                steps = [
                    step
                    for step in steps
                    if wanted.has_other_path(
                        reader.data(step.segment.key, wanted.head_bytes(count(step.segment.tokens)))
                    )
                ]
        return sum(max(0, min(step.end, plan.length) - step.start) for step in steps)

    def resume(self, target: Target) -> Plan:
        """Leave the slot holding the longest reusable prefix of the target, and nothing after it."""
        self._slot.enter(target.namespace)
        from_disk, uses_disk = False, bool(target.roots)
        while uses_disk:
            try:
                with self.forgiving(), self.reading() as reader:
                    plan = self._plan(target, *self._paths(reader, target))
                    if plan.source != "disk":
                        return self._invalidate(plan, from_disk)
                    from_disk = True
                    self._restore(reader, plan, target)
                    return plan
                uses_disk = False
            except _BadSegmentError as bad:
                self._avoid(bad)
        return self._invalidate(self._plan(target, [[]], []), from_disk)

    @contextmanager
    def reading(self) -> Iterator[CacheReader]:
        with waiting_at_most(0), self._store.reading() as reader:
            yield reader

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """A failure of the disk ends the block and is noted in `fault`. A lock is raised, for a time."""
        try:
            yield
        except StorageError as error:
            if isinstance(error, BusyError):
                self._gives_up_at = self._gives_up_at or time.monotonic() + LOCKED_SECONDS
                if time.monotonic() < self._gives_up_at:
                    raise
            self.fault = Miss.DAMAGED if isinstance(error, DamagedError) else Miss.UNREADABLE

    def _paths(self, reader: CacheReader, target: Target) -> tuple[list[Path], list[Path]]:
        """The paths that match the target in its own tree, and those in the trees of finer cache types."""

        def children(key: bytes) -> list[Segment]:
            return [segment for segment in reader.children(key) if segment.key not in self._avoided]

        own, *finer = (paths(root, target.tokens, children) for root in target.roots)
        return own, [path for found in finer for path in found if path]

    def _plan(self, target: Target, own: list[Path], finer: list[Path]) -> Plan:
        slot, goal = self._slot, target.goal
        agreed = min(slot.common_length(target.tokens, target.namespace), goal)
        in_memory = slot.resumable(agreed)
        path, other = self._furthest(own, goal), self._furthest(finer, goal)
        is_finer = min(covered(other), goal) > min(covered(path), goal)
        path = other if is_finer else path
        length = max(in_memory, min(covered(path), goal))
        # A checkpoint needs a segment that ends at its position. So with checkpoints, whatever is prefilled
        # again is also saved again, in new segments.
        up_to = length if slot.rules.needs_checkpoints else len(target.tokens)
        stored, to_copy = extended(own, longest_whole([[], *finer], up_to), up_to)
        source: Source = "disk" if length > in_memory else "memory" if length else "none"
        return Plan(length, source, path, stored, max(agreed, *map(covered, own + finer)), to_copy, is_finer)

    def _furthest(self, found: list[Path], goal: int) -> Path:
        usable = (path for path in found if path and self._can_end_at(path[-1], goal))
        return max(usable, key=lambda path: (min(covered(path), goal), -covered(path)), default=[])

    def _can_end_at(self, step: Step[Segment], goal: int) -> bool:
        segment = step.segment
        if not self._slot.rules.needs_checkpoints:  # a segment is restored whole, even if a part is wanted
            return step.start + count(segment.tokens) <= cells(self._lease.capacity)
        has_checkpoint = segment.checkpoint_size > 0 and segment.key not in self._avoided_checkpoints
        return has_checkpoint and step.whole and step.end <= goal

    def _invalidate(self, plan: Plan, from_disk: bool) -> Plan:
        """Drop everything from the first changed token. Returns the plan as it turned out."""
        self._slot.rewind(plan.length)
        length = len(self._slot.tokens)
        source: Source = "none" if not length else "disk" if from_disk else "memory"
        return (
            replace(plan, source=source, path=[])
            if length == plan.length
            else Plan(length, source, [], [], plan.agreed)
        )

    def _restore(self, reader: CacheReader, plan: Plan, target: Target) -> None:
        slot, last = self._slot, plan.path[-1].segment
        agreed = slot.common_length(target.tokens, target.namespace)
        if not (slot.rules.needs_checkpoints and agreed >= plan.length):
            slot.rewind(max(s.start for s in plan.path if s.start <= agreed and slot.can_rewind(s.start)))
            self._restore_segments(reader, [s for s in plan.path if s.start >= len(slot.tokens)], target)
        if slot.rules.needs_checkpoints:
            slot.keep_checkpoints(())  # they are large, so only one is in memory at a time
            saved = reader.checkpoint(last.key)
            sound = saved.checksum == checksum(last.key, saved.data)
            if not (sound and slot.apply_checkpoint(plan.length, saved.data)):
                raise _BadSegmentError(last, "checkpoint")
        elif not slot.rewind(plan.length):
            raise _BadSegmentError(last, None)
        slot.commit_draft()  # all of it is on disk, so none of it is a draft

    def _restore_segments(self, reader: CacheReader, steps: Path, target: Target) -> None:
        """While llama.cpp copies one segment in, another thread reads, checks and converts the next."""
        with ThreadPoolExecutor(1) as thread:
            readings = (thread.submit(self._read, reader, step.segment) for step in steps)
            for step, (reading, _) in zip(steps, pairwise(chain(readings, [None])), strict=True):
                assert reading
                data, was_converted = reading.result()
                # The prompt says where the pictures are. What does not match it is cut off again afterwards.
                unmatched = TokenSequence(unpack(step.segment.tokens)[step.end - step.start :])
                tokens = target.tokens[step.start : step.end] + unmatched
                if not self._slot.restore(tokens, data, was_converted=was_converted):
                    raise _BadSegmentError(step.segment, "segment")

    def _read(self, reader: CacheReader, segment: Segment) -> tuple[Data, bool]:
        """A segment's data in the context's layout, and whether it had to be converted for that."""
        stored = reader.data(segment.key)
        if segment.checksum != checksum(segment.key, stored):
            raise _BadSegmentError(segment, "segment")
        usable = self._slot.context.converted(stored)
        return usable, usable is not stored

    def _avoid(self, bad: _BadSegmentError) -> None:
        (self._avoided_checkpoints if bad.damaged == "checkpoint" else self._avoided).add(bad.segment.key)
        self.fault = Miss.DAMAGED if bad.damaged else self.fault or Miss.CHECKPOINT
        self._writer.submit(lambda: self._discard(bad))

    def _discard(self, bad: _BadSegmentError) -> None:
        with suppress(StorageError):
            if bad.damaged == "checkpoint":
                self._store.discard_checkpoint(bad.segment.key)
            elif bad.damaged:
                self._store.discard_segment(bad.segment)
