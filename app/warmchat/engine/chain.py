"""One branch on its way into cache.db. Everything here runs on the writer's thread."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from warmchat.cache.segments import Step, checksum, covered, segment_key
from warmchat.cache.tokens import Tokens, pack
from warmchat.engine.protocol import Job
from warmchat_storage.cache_store import EMPTY_SIZE, CacheStore
from warmchat_storage.errors import StorageError
from warmchat_storage.records import Checkpoint, Segment, Snapshot

OVERSHOOT = 1.25  # evicting after every segment of a long prompt would be slow
PAGE_OVERHEAD = 2**15  # what a value wastes of its last page, on average


class Chain:
    def __init__(
        self,
        store: CacheStore,
        job: Job,
        stored: Sequence[Step[Segment]],
        snapshot: Callable[[], Snapshot | None],
    ) -> None:
        """`snapshot` may wait for the model's hash, and gives None when that cannot be trusted."""
        self._store, self._job, self.stored, self._snapshot = store, job, stored, snapshot
        self._tip = stored[-1].segment.key if stored else None
        self._checkpoints = {step.end: step.segment.key for step in stored if step.segment.checkpoint_size}
        sizes = [size for step in stored for size in (step.segment.size, step.segment.checkpoint_size)]
        self._room = job.cache_limit - EMPTY_SIZE - sum(map(_on_disk, sizes))
        self._length = covered(stored)
        self.open = True  # until something could not be stored; what follows would have no parent
        self.error: StorageError | None = None

    def begin(self) -> None:
        """Marks the stored beginning as used, so that eviction takes it last."""
        if tip := self._tip:
            self._attempt(lambda _: self._store.touch(tip))

    def add_segment(self, tokens: Tokens, data: memoryview) -> None:
        def add(snapshot: Snapshot) -> None:
            parent, packed = self._tip or snapshot.root, pack(tokens)
            key = segment_key(parent, packed)
            segment = Segment(key, parent, packed, checksum(key, data), len(data))
            self.open = self._store.add_segment(segment, data, snapshot)
            if self.open:
                self._tip, self._length = key, self._length + len(tokens)

        self._add(add, len(data))

    def add_checkpoint(self, data: bytes | memoryview, *, lasting: bool) -> None:
        def add(snapshot: Snapshot) -> None:
            checkpoint = Checkpoint(snapshot.tip, checksum(snapshot.tip, data), memoryview(data), lasting)
            self.open = self._store.add_checkpoint(checkpoint, snapshot)
            self._checkpoints[self._length] = snapshot.tip

        self._add(add, len(data))

    def finish(self, held: Collection[int], *, complete: bool) -> None:
        def finish(snapshot: Snapshot) -> None:
            # The last checkpoint stays in any case: without it, a chat cut off by the budget has nothing.
            last = max(self._checkpoints, default=None)
            keys = [key for at, key in sorted(self._checkpoints.items()) if at in held or at == last]
            if self._tip:
                self._store.finish(
                    replace(snapshot, complete=complete and self.open), keys, self._job.earlier_replies
                )
            self._store.evict(self._job.cache_limit)

        self._attempt(finish)

    def _add(self, add: Callable[[Snapshot], None], size: int) -> None:
        self._room -= _on_disk(size)
        self.open &= self._room >= 0  # a chat larger than the budget keeps its beginning
        if self.open:
            self._attempt(add)
        if self.open and self._tip and self._store.size() > self._job.cache_limit * OVERSHOOT:
            self.begin()
            self._attempt(lambda _: self._store.evict(self._job.cache_limit))

    def _attempt(self, write: Callable[[Snapshot], None]) -> None:
        try:
            if snapshot := self._snapshot():
                write(replace(snapshot, tip=self._tip or snapshot.root))
            else:
                self.open = False
        except StorageError as error:
            self.open, self.error = False, self.error or error


def _on_disk(size: int) -> int:
    return size + min(size, PAGE_OVERHEAD)
