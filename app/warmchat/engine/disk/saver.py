"""Copies what the model reads out of its slot, as it goes, for the writer to store."""

from collections.abc import Sequence

from warmchat.cache.segments import covered, cut
from warmchat.engine.disk.branch_writer import BranchWriter
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.llama.context import Data
from warmchat.engine.llama.model import MemoryKind
from warmchat.engine.slots.lease import SlotLease


class Saver:
    """It never waits for the disk. It copies only while the write queue has room, and catches up later.

    A sliding window's cells are the exception: any decode may overwrite them, so they are copied at once.
    """

    def __init__(
        self, lease: SlotLease, cuts: CutPoints, branch_writer: BranchWriter | None, superseded: Sequence[str]
    ) -> None:
        """With no `chain` nothing goes to disk."""
        self._slot, self._cuts, self._branch_writer, self._superseded = (
            lease.slot,
            cuts,
            branch_writer,
            superseded,
        )
        self._saved = covered(branch_writer.stored) if branch_writer else 0
        self._checkpointed = (
            {s.end for s in branch_writer.stored if s.segment.checkpoint_size} if branch_writer else set()
        )
        self._lost = False
        # What reading ahead has kept is the message's own, now that it is sent.
        self._held, self._slot.held = {held.start: held for held in self._slot.held}, []
        self._waiting: dict[int, Data] = {}
        for position in self._slot.checkpoints.keys() & (cuts.plan.recent | cuts.plan.lasting):
            self._queue_checkpoint(position)
        self._forget_checkpoints(but=len(self._slot.tokens))

    @property
    def has_room(self) -> bool:
        """Whether the write queue takes more."""
        return self._branch_writer is None or self._branch_writer.has_room or not self._saving

    @property
    def is_behind(self) -> bool:
        """Whether the next decode has to wait for the disk, because copies would pile up in memory."""
        return not self.has_room and (self._slot.kind is MemoryKind.WINDOW or len(self._waiting) > 1)

    def before_slice(self, *, last: bool) -> None:
        """Call before each slice of a prompt. Near the `last`, saving waits until the reply has begun."""
        slot = self._slot
        if slot.kind.needs_checkpoints and slot.tokens:
            self._forget_checkpoints(but=len(slot.tokens))
            # A slice that Stop breaks off spoils the recurrent state, so it needs a way back.
            breakable = slot.kind is not MemoryKind.WHOLE and not slot.context.model.on_gpu
            if breakable or len(slot.tokens) == self._cuts.kept_in_memory:
                slot.checkpoint()
            if len(slot.tokens) in self._cuts.plan:
                self._queue_checkpoint(len(slot.tokens))
        if not last or slot.kind is MemoryKind.WINDOW:
            self.copy()

    def keep_up(self) -> None:
        """Call between the steps of a reply: a sliding window forgets, and a recurrent state moves on."""
        if len(self._slot.tokens) in self._cuts.plan:
            self._queue_checkpoint(len(self._slot.tokens))
        self._forget_checkpoints()
        self.copy()

    def copy(self, *, final: bool = False) -> bool:
        """Queue the whole segments that are new; if `final`, a last short one too.

        Returns False if the queue ran out of room first.
        """
        slot, cuts = self._slot, self._cuts
        while self._branch_writer and self._saving:
            start = self._saved
            following = next(cut(start, len(slot.tokens), cuts.boundaries, cuts.stride, final=final), None)
            if not (following or start in self._waiting or start in self._held):
                break
            if not (self.has_room or slot.kind is MemoryKind.WINDOW):
                return False
            if (state := self._waiting.pop(start, None)) is not None:
                self._branch_writer.add_checkpoint(state, lasting=start in cuts.plan.lasting)
            elif held := self._held.pop(start, None):
                self._submit(self._branch_writer, held.end, held.data)
            elif following:
                self._submit(self._branch_writer, following[1], slot.export_segment(*following))
        return True

    def next_stop(self, end: int) -> int:
        return self._cuts.next_stop(len(self._slot.tokens), end)

    def finish(self, *, complete: bool, checkpoint: bool) -> bool:
        """Queue all that remains. Returns False if the queue ran out of room; call it again then."""
        slot, held = self._slot, set(self._cuts.plan.recent)
        checkpoint &= slot.kind.needs_checkpoints and slot.can_rewind(len(slot.tokens))
        if checkpoint:
            held.add(len(slot.tokens))
            self._queue_checkpoint(len(slot.tokens))
        if not self.copy(final=checkpoint or complete or not slot.kind.needs_checkpoints):
            return False
        self._forget_checkpoints()
        if self._branch_writer:
            self._branch_writer.finish(held, self._superseded, complete=complete and not self._lost)
        return True

    @property
    def _saving(self) -> bool:
        return self._branch_writer is not None and self._branch_writer.is_open and not self._lost

    def _forget_checkpoints(self, but: int | None = None) -> None:
        slot = self._slot
        slot.checkpoints = {
            at: data for at, data in slot.checkpoints.items() if at in (but, self._cuts.kept_in_memory)
        }

    def _queue_checkpoint(self, position: int) -> None:
        """It goes to disk after the segment that ends where it stands."""
        if self._saving and position >= max(self._saved, 1) and position not in self._checkpointed:
            self._waiting[position] = self._slot.checkpoints.get(position) or self._slot.checkpoint()
            self._checkpointed.add(position)

    def _submit(self, branch_writer: BranchWriter, end: int, data: memoryview | None) -> None:
        if data is None:
            self._lost = True
            return
        branch_writer.add_segment(self._slot.tokens[self._saved : end], data)
        self._saved = end
