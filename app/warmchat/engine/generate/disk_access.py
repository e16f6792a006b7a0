"""One task's access to cache.db: which prefix trees it looks in, and where it saves."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Literal, NamedTuple

from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.restorer import Plan, Restorer
from warmchat.engine.steps import Steps, TaskContext, wait
from warmchat.settings.values import Settings
from warmchat_storage.records import Snapshot

# Segments that other requests have queued may be of use here. If the disk stalls, prefill goes ahead.
QUEUED_WRITES_SECONDS = 1
PROGRESS_SECONDS = 0.2

SnapshotStage = Literal["replied", "prepared"]


class SnapshotName(NamedTuple):
    """What a task's state is saved as."""

    chat_id: str
    reply_id: str
    stage: SnapshotStage
    namespace: bytes
    is_shifted: bool
    superseded: Sequence[str] | None  # the earlier replies of the branch; None for a job without a chat


class DiskAccess:
    """Unless it `saves`, it leaves the disk alone. So it does until the model has been identified."""

    def __init__(self, task: TaskContext, settings: Settings, *, saves: bool) -> None:
        self._task, self._runtime, self._path, self.saves = task, task.lease.runtime, settings.model, saves
        self.restorer = Restorer(task.lease, task.store, task.writer)
        self.fingerprint = self._runtime.fingerprint("", settings)

    def wait_for_cache(self, in_memory: int) -> Steps[None]:
        """Wait for queued writes and the model's hash. The slot holds `in_memory` tokens of the prompt."""
        if self.saves:
            # A sliding window has overwritten the start of a long prefix. Only the queue may have a copy.
            model = self._runtime.model
            needs_them = model.rules.forgets_old_cells and in_memory > model.window
            yield from wait(self._task.writer.barrier(), math.inf if needs_them else QUEUED_WRITES_SECONDS)
        yield from self.identify_model()

    def identify_model(self) -> Steps[None]:
        """Put the model's hash into the fingerprint. A model that is new to the cache is not waited for."""
        if self.saves:
            model_hash = self._runtime.model_hash
            while not (yield from wait(lambda: model_hash.is_ready_for_lookup, PROGRESS_SECONDS)):
                self._task.report(model_hash.progress)
            self.fingerprint = replace(self.fingerprint, model=model_hash.digest or "")

    def roots(self, namespace: bytes) -> tuple[bytes, ...]:
        """The roots to look under: that of the task's own cache type, and then those of finer types."""
        trees = (self.fingerprint, *self.fingerprint.finer()) if self.fingerprint.model else ()
        return tuple(tree.root(namespace) for tree in trees)

    def branch_writer(self, plan: Plan, name: SnapshotName) -> BranchWriter | None:
        if not self.saves:
            return None
        task, stored_format = self._task, self._task.lease.speed.stored_format
        branch = BranchWriter(
            task.store,
            task.writer,
            plan,
            stored_format,
            lambda: self._snapshot(name),
            task.cache_limit,
            name.superseded,
        )
        task.branch_writers.append(branch)
        return branch

    def _snapshot(self, name: SnapshotName) -> Snapshot | None:
        """Runs on the writer's thread, where it may wait for the model's hash."""
        if not (digest := self._runtime.model_hash.for_saving()):
            return None
        fingerprint = replace(self.fingerprint, model=digest)
        origin, root = (
            {"fingerprint": asdict(fingerprint), "path": self._path},
            fingerprint.root(name.namespace),
        )
        return Snapshot(name.chat_id, name.reply_id, name.stage, root, name.is_shifted, origin, tip=root)
