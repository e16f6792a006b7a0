"""Brings a context to the longest known beginning of a prompt, from memory or from disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from warmchat.cache.misses import Miss
from warmchat.cache.segments import Step, checksum, covered, longest_whole, paths
from warmchat.cache.tokens import Tokens, common_length, unpack
from warmchat.engine.protocol import Source
from warmchat.engine.runtime import Runtime
from warmchat_storage.cache_reader import CacheReader
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import DamagedError, StorageError
from warmchat_storage.records import Segment

Path = list[Step[Segment]]


@dataclass(frozen=True)
class Plan:
    length: int
    source: Source
    path: Path  # what to restore, if the source is the disk
    stored: Path  # what saving goes on from
    agreed: int  # how far the tokens are known, whether or not the model can resume there


class _DoubtError(Exception):
    def __init__(self, segment: Segment, damaged: str | None) -> None:
        self.segment, self.damaged = segment, damaged


class Restorer:
    """Whenever in doubt it falls back to a shorter beginning, and `fault` says why."""

    def __init__(self, runtime: Runtime, store: CacheStore) -> None:
        self._runtime, self._store = runtime, store
        self._avoided: set[bytes] = set()
        self._avoided_checkpoints: set[bytes] = set()
        self.fault: Miss | None = None

    def plan(self, tokens: Tokens, goal: int, root: bytes | None, lineage: bytes) -> Plan:
        """What `resume` would do. `goal` is the most to reuse; with no `root` the disk is left alone."""
        if root:
            with self.forgiving(), self._store.reading() as reader:
                return self._plan(tokens, goal, lineage, self._paths(reader, root, tokens))
        return self._plan(tokens, goal, lineage, [[]])

    def resume(self, tokens: Tokens, goal: int, root: bytes | None, lineage: bytes) -> Plan:
        from_disk = False
        while root:
            try:
                with self.forgiving(), self._store.reading() as reader:
                    plan = self._plan(tokens, goal, lineage, self._paths(reader, root, tokens))
                    if plan.source != "disk":
                        return self._rewind(plan, lineage, from_disk)
                    from_disk = True
                    self._restore(reader, plan, tokens, lineage)
                    return plan
                root = None
            except _DoubtError as doubt:
                self._avoid(doubt)
        return self._rewind(self._plan(tokens, goal, lineage, [[]]), lineage, from_disk)

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """A failure of the disk ends the block and is noted, not raised."""
        try:
            yield
        except StorageError as error:
            self.fault = Miss.DAMAGED if isinstance(error, DamagedError) else Miss.UNREADABLE

    def _paths(self, reader: CacheReader, root: bytes, tokens: Tokens) -> list[Path]:
        return paths(
            root, tokens, lambda key: [s for s in reader.children(key) if s.key not in self._avoided]
        )

    def _plan(self, tokens: Tokens, goal: int, lineage: bytes, found: list[Path]) -> Plan:
        context = self._runtime.context
        agreed = min(self._agreed(tokens, lineage), goal)
        in_memory = agreed if context.can_rewind(agreed) else self._checkpoint_within(agreed)
        usable = [path for path in found if not path or self._can_end_at(path[-1], goal)]
        path = max(usable, key=lambda path: (min(covered(path), goal), -covered(path)))
        length = max(in_memory, min(covered(path), goal))
        # A checkpoint needs a segment that ends where it stands, so what is read again is also cut again.
        stored = longest_whole(found, length if context.kind.needs_checkpoints else len(tokens))
        source: Source = "disk" if length > in_memory else "memory" if length else "none"
        return Plan(length, source, path, stored, max(agreed, *map(covered, found)))

    def _agreed(self, tokens: Tokens, lineage: bytes) -> int:
        context = self._runtime.context
        return common_length(context.tokens, tokens) if context.lineage == lineage else 0

    def _checkpoint_within(self, agreed: int) -> int:
        tokens = self._runtime.checkpoint[0] if self._runtime.checkpoint else []
        return (
            len(tokens)
            if len(tokens) <= agreed and tokens == self._runtime.context.tokens[: len(tokens)]
            else 0
        )

    def _can_end_at(self, step: Step[Segment], goal: int) -> bool:
        if not self._runtime.context.kind.needs_checkpoints:
            return True
        has_checkpoint = (
            step.segment.checkpoint_size > 0 and step.segment.key not in self._avoided_checkpoints
        )
        return has_checkpoint and step.whole and step.end <= goal

    def _rewind(self, plan: Plan, lineage: bytes, from_disk: bool) -> Plan:
        """This is the invalidation: everything from the first changed token is dropped."""
        context, checkpoint = self._runtime.context, self._runtime.checkpoint
        if checkpoint and not context.can_rewind(plan.length):
            context.apply_checkpoint(plan.length, checkpoint[1])
        else:
            context.rewind(plan.length)
        context.lineage = lineage
        length = len(context.tokens)
        source: Source = "none" if not length else "disk" if from_disk else "memory"
        stored = plan.stored if length == plan.length else []
        return Plan(length, source, [], stored, plan.agreed)

    def _restore(self, reader: CacheReader, plan: Plan, tokens: Tokens, lineage: bytes) -> None:
        context, last = self._runtime.context, plan.path[-1].segment
        agreed = self._agreed(tokens, lineage)
        if not (context.kind.needs_checkpoints and agreed >= plan.length):
            starts = (
                step.start for step in plan.path if step.start <= agreed and context.can_rewind(step.start)
            )
            context.rewind(max(starts))
            context.lineage = lineage
            for step in plan.path:
                if step.start == len(context.tokens):
                    self._import(reader, step.segment)
        if context.kind.needs_checkpoints:
            self._runtime.checkpoint = None
            saved = reader.checkpoint(last.key)
            sound = saved.checksum == checksum(last.key, saved.data)
            if not (sound and context.apply_checkpoint(plan.length, saved.data)):
                raise _DoubtError(last, "checkpoint")
        elif not context.rewind(plan.length):
            raise _DoubtError(last, None)

    def _import(self, reader: CacheReader, segment: Segment) -> None:
        data = reader.data(segment.key)
        sound = segment.checksum == checksum(segment.key, data)
        if not (sound and self._runtime.context.import_segment(unpack(segment.tokens), data)):
            raise _DoubtError(segment, "segment")

    def _avoid(self, doubt: _DoubtError) -> None:
        (self._avoided_checkpoints if doubt.damaged == "checkpoint" else self._avoided).add(doubt.segment.key)
        self.fault = Miss.DAMAGED if doubt.damaged else self.fault or Miss.CHECKPOINT
        with suppress(StorageError):
            if doubt.damaged == "checkpoint":
                self._store.discard_checkpoint(doubt.segment.key)
            elif doubt.damaged:
                self._store.discard_segment(doubt.segment)
