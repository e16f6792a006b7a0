"""Copies what the model reads out of its slot, as it goes, for the writer to store."""

from functools import partial

from warmchat.cache.segments import covered, cut
from warmchat.engine.chain import Chain
from warmchat.engine.context import Data
from warmchat.engine.cuts import Cuts
from warmchat.engine.model import MemoryKind
from warmchat.engine.seat import Seat
from warmchat.engine.writer import Writer


class Saver:
    def __init__(self, seat: Seat, cuts: Cuts, writer: Writer, chain: Chain | None) -> None:
        """With no `chain` nothing goes to disk."""
        self._slot, self._cuts, self._writer, self._chain = seat.slot, cuts, writer, chain
        self._saved = covered(chain.stored) if chain else 0
        self._checkpointed = {s.end for s in chain.stored if s.segment.checkpoint_size} if chain else set()
        self._lost = False
        # What reading ahead has kept is the message's own, now that it is sent.
        self._held, self._slot.held = {held.start: held for held in self._slot.held}, []
        self._waiting: dict[int, Data] = {}
        for position in self._slot.marks.keys() & (cuts.plan.recent | cuts.plan.lasting):
            self._queue_checkpoint(position)
        self._forget_marks(but=len(self._slot.tokens))
        if chain:
            writer.submit(chain.begin)

    def before_slice(self, *, last: bool) -> None:
        """Call before each slice of a prompt. Near the `last`, saving waits until the reply has begun."""
        slot = self._slot
        if slot.kind.needs_checkpoints and slot.tokens:
            self._forget_marks(but=len(slot.tokens))
            # A slice that Stop breaks off spoils the recurrent state, so it needs a way back.
            breakable = slot.kind is not MemoryKind.WHOLE and not slot.context.model.on_gpu
            if breakable or len(slot.tokens) == self._cuts.kept_in_memory:
                slot.mark()
            if len(slot.tokens) in self._cuts.plan:
                self._queue_checkpoint(len(slot.tokens))
        if not last or slot.kind is MemoryKind.WINDOW:
            self._export(final=False, may_wait=slot.kind is MemoryKind.WINDOW or len(self._waiting) > 1)

    def keep_up(self, *, may_wait: bool = False) -> None:
        """Call between the steps of a reply: a sliding window forgets, and a recurrent state moves on."""
        if len(self._slot.tokens) in self._cuts.plan:
            self._queue_checkpoint(len(self._slot.tokens))
        self._forget_marks()
        self._export(final=False, may_wait=may_wait or self._slot.kind is MemoryKind.WINDOW)

    def next_stop(self, end: int) -> int:
        return self._cuts.next_stop(len(self._slot.tokens), end)

    def finish(self, *, complete: bool, checkpoint: bool) -> None:
        slot, held = self._slot, set(self._cuts.plan.recent)
        checkpoint &= slot.kind.needs_checkpoints and slot.can_rewind(len(slot.tokens))
        if checkpoint:
            held.add(len(slot.tokens))
            self._queue_checkpoint(len(slot.tokens))
        self._export(final=checkpoint or complete or not slot.kind.needs_checkpoints, may_wait=True)
        self._forget_marks()
        if self._chain:
            self._writer.submit(partial(self._chain.finish, held, complete=complete and not self._lost))

    @property
    def _saving(self) -> bool:
        return self._chain is not None and self._chain.open and not self._lost

    def _forget_marks(self, but: int | None = None) -> None:
        slot = self._slot
        slot.marks = {at: data for at, data in slot.marks.items() if at in (but, self._cuts.kept_in_memory)}

    def _queue_checkpoint(self, position: int) -> None:
        """It goes to disk after the segment that ends where it stands."""
        if self._saving and position >= max(self._saved, 1) and position not in self._checkpointed:
            self._waiting[position] = self._slot.marks.get(position) or self._slot.mark()
            self._checkpointed.add(position)

    def _export(self, *, final: bool, may_wait: bool) -> None:
        slot, cuts = self._slot, self._cuts
        while self._chain and self._saving and (may_wait or self._writer.has_room):
            start = self._saved
            if (state := self._waiting.pop(start, None)) is not None:
                add = partial(self._chain.add_checkpoint, state, lasting=start in cuts.plan.lasting)
                self._writer.submit(add, len(state))
                continue
            ranges = cut(start, len(slot.tokens), cuts.boundaries, cuts.stride, final=final)
            if held := self._held.pop(start, None):
                self._submit(self._chain, held.end, held.data)
            elif following := next(ranges, None):
                self._submit(self._chain, following[1], slot.export_segment(*following))
            else:
                return

    def _submit(self, chain: Chain, end: int, data: memoryview | None) -> None:
        if data is None:
            self._lost = True
            return
        self._writer.submit(partial(chain.add_segment, self._slot.tokens[self._saved : end], data), len(data))
        self._saved = end
