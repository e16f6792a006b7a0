"""Brings a slot to the longest known beginning of a prompt, from memory or from disk."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from warmchat.cache.misses import Miss
from warmchat.cache.segments import Step, checksum, covered, longest_whole, paths
from warmchat.cache.tokens import Tokens, common_length, count, unpack
from warmchat.engine.disk.writer import Writer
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
    tokens: Tokens
    goal: int  # the most to reuse
    root: bytes | None  # with none, the disk is left alone
    shift_id: bytes


@dataclass(frozen=True)
class Plan:
    length: int
    source: Source
    path: Path  # what to restore, if the source is the disk
    stored: Path  # what saving goes on from
    agreed: int  # how far the tokens are known, whether or not the model can resume there


class _BadSegmentError(Exception):
    def __init__(self, segment: Segment, damaged: str | None) -> None:
        self.segment, self.damaged = segment, damaged


class Restorer:
    """Whenever in doubt it falls back to a shorter beginning, and `fault` says why.

    It never waits for a lock on cache.db. It raises BusyError instead, and the call can be repeated.
    """

    def __init__(self, lease: SlotLease, store: CacheStore, writer: Writer) -> None:
        self._lease, self._slot, self._store, self._writer = lease, lease.slot, store, writer
        self._gives_up_at: float | None = None
        self._avoided: set[bytes] = set()
        self._avoided_checkpoints: set[bytes] = set()
        self.fault: Miss | None = None

    def plan(self, target: Target) -> Plan:
        """What `resume` would do."""
        if target.root:
            with self.forgiving(), self.reading() as reader:
                return self._plan(target, self._paths(reader, target.root, target.tokens))
        return self._plan(target, [[]])

    def resume(self, target: Target) -> Plan:
        from_disk, root = False, target.root
        while root:
            try:
                with self.forgiving(), self.reading() as reader:
                    plan = self._plan(target, self._paths(reader, root, target.tokens))
                    if plan.source != "disk":
                        return self._rewind(plan, target, from_disk)
                    from_disk = True
                    self._restore(reader, plan, target)
                    return plan
                root = None
            except _BadSegmentError as bad:
                self._avoid(bad)
        return self._rewind(self._plan(target, [[]]), target, from_disk)

    @contextmanager
    def reading(self) -> Iterator[CacheReader]:
        with waiting_at_most(0), self._store.reading() as reader:
            yield reader

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """A failure of the disk ends the block and is noted, not raised."""
        try:
            yield
        except StorageError as error:
            if isinstance(error, BusyError):
                self._gives_up_at = self._gives_up_at or time.monotonic() + LOCKED_SECONDS
                if time.monotonic() < self._gives_up_at:
                    raise
            self.fault = Miss.DAMAGED if isinstance(error, DamagedError) else Miss.UNREADABLE

    def _paths(self, reader: CacheReader, root: bytes, tokens: Tokens) -> list[Path]:
        return paths(
            root, tokens, lambda key: [s for s in reader.children(key) if s.key not in self._avoided]
        )

    def _plan(self, target: Target, found: list[Path]) -> Plan:
        slot, goal = self._slot, target.goal
        agreed = min(self._agreed(target), goal)
        in_memory = slot.resumable(agreed)
        usable = [path for path in found if not path or self._can_end_at(path[-1], goal)]
        path = max(usable, key=lambda path: (min(covered(path), goal), -covered(path)))
        length = max(in_memory, min(covered(path), goal))
        # A checkpoint needs a segment that ends where it stands, so what is read again is also cut again.
        stored = longest_whole(found, length if slot.kind.needs_checkpoints else len(target.tokens))
        source: Source = "disk" if length > in_memory else "memory" if length else "none"
        return Plan(length, source, path, stored, max(agreed, *map(covered, found)))

    def _agreed(self, target: Target) -> int:
        return (
            common_length(self._slot.tokens, target.tokens) if self._slot.shift_id == target.shift_id else 0
        )

    def _can_end_at(self, step: Step[Segment], goal: int) -> bool:
        if not self._slot.kind.needs_checkpoints:  # a segment comes in whole, even if only a part is wanted
            return step.start + count(step.segment.tokens) <= cells(self._lease.capacity)
        has_checkpoint = (
            step.segment.checkpoint_size > 0 and step.segment.key not in self._avoided_checkpoints
        )
        return has_checkpoint and step.whole and step.end <= goal

    def _rewind(self, plan: Plan, target: Target, from_disk: bool) -> Plan:
        """This is the invalidation: everything from the first changed token is dropped."""
        self._slot.rewind(plan.length)
        self._slot.shift_id = target.shift_id
        length = len(self._slot.tokens)
        source: Source = "none" if not length else "disk" if from_disk else "memory"
        stored = plan.stored if length == plan.length else []
        return Plan(length, source, [], stored, plan.agreed)

    def _restore(self, reader: CacheReader, plan: Plan, target: Target) -> None:
        slot, last, agreed = self._slot, plan.path[-1].segment, self._agreed(target)
        if not (slot.kind.needs_checkpoints and agreed >= plan.length):
            slot.rewind(max(s.start for s in plan.path if s.start <= agreed and slot.can_rewind(s.start)))
            slot.shift_id = target.shift_id
            for step in plan.path:
                if step.start == len(slot.tokens):
                    self._import(reader, step.segment)
        if slot.kind.needs_checkpoints:
            slot.checkpoints.clear()  # one checkpoint in memory at a time
            saved = reader.checkpoint(last.key)
            sound = saved.checksum == checksum(last.key, saved.data)
            if not (sound and slot.apply_checkpoint(plan.length, saved.data)):
                raise _BadSegmentError(last, "checkpoint")
        elif not slot.rewind(plan.length):
            raise _BadSegmentError(last, None)
        slot.draft_start = None  # all of it is on disk, so none of it is a draft

    def _import(self, reader: CacheReader, segment: Segment) -> None:
        data = reader.data(segment.key)
        sound = segment.checksum == checksum(segment.key, data)
        if not (sound and self._slot.import_segment(unpack(segment.tokens), data)):
            raise _BadSegmentError(segment, "segment")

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
