"""Copies what the model reads out of its slot, as it goes: for the writer to store, or to hold a draft."""

from functools import partial
from itertools import pairwise

import psutil

from warmchat.cache.checkpoints import CheckpointPlan, plan_checkpoints
from warmchat.cache.segments import STRIDE, covered, cut
from warmchat.engine.chain import Chain
from warmchat.engine.context import Data
from warmchat.engine.model import MemoryKind
from warmchat.engine.seat import Seat
from warmchat.engine.slot import Held
from warmchat.engine.writer import Writer
from warmchat.prompt.builder import Prompt

# A small segment restores through the processor's cache, but each costs a transaction to save.
BEST_SEGMENT_BYTES, MOST_SEGMENT_BYTES, SHORT_SEGMENT = 2**21, 2**24, 64
DRAFT_MARK_SPACING = 16


class Cuts:
    """Where a prompt's segments end and its checkpoints stand."""

    def __init__(self, seat: Seat, prompt: Prompt) -> None:
        kind, context, length = seat.slot.kind, seat.slot.context, len(prompt.tokens)
        self.plan = CheckpointPlan()
        if kind.needs_checkpoints:
            whole = kind is MemoryKind.WHOLE
            self.plan = plan_checkpoints(prompt.turns, prompt.documents, length, seat.limit, whole=whole)
        # Regenerating goes back to this one, and so does a template that rewrites the reply.
        self.kept_in_memory = max((at for at in self.plan.recent if at < length), default=None)
        self.boundaries = sorted({*prompt.boundaries, *self.plan.lasting, *self.plan.recent})
        cell = max(sum(context.cell_sizes), 1)
        by_size = int(min(max(BEST_SEGMENT_BYTES / cell, SHORT_SEGMENT), MOST_SEGMENT_BYTES / cell))
        # A segment longer than the sliding window would be saved with holes.
        self.stride = max(1, min(STRIDE, context.model.window or STRIDE, by_size))

    def next_stop(self, position: int, end: int) -> int:
        """Where a batch has to end, so that a checkpoint can be taken."""
        return min([end, *(at for at in self.boundaries if at > position and at in self.plan)])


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


class Holder:
    """Keeps in memory what saving a draft will need if it is sent, and ways back for when it changes."""

    def __init__(self, seat: Seat, cuts: Cuts, saved: int | None, draft_end: int) -> None:
        """`saved` is how much of the prompt is on disk; None if nothing will be."""
        self._slot, self._cuts, self._saved = seat.slot, cuts, saved
        self._boundaries = [at for at in cuts.boundaries if at != draft_end]  # that one moves with each key
        held = [each for each in self._slot.held if each.start >= (saved or 0)]
        self._slot.held = held if held and held[0].start == saved else []

    @property
    def has_room(self) -> bool:
        slot = self._slot
        size = sum(len(held.data) for held in slot.held) + sum(map(len, slot.marks.values()))
        return size < psutil.virtual_memory().available / 4

    def before_slice(self, *, last: bool) -> None:
        slot, position = self._slot, len(self._slot.tokens)
        self.hold()
        if slot.kind is MemoryKind.PLAIN or not position:
            return
        spacing = max(DRAFT_MARK_SPACING, slot.context.model.window)
        ending = position + 1 in self._cuts.plan  # the next key may change the last token
        due = position == slot.sent_length or position - max(slot.marks, default=0) >= spacing
        if due or ending or position in self._cuts.plan:
            slot.mark()
        # Marks thin out further back, so that a change costs at most a few times the text after it.
        before = slot.sent_length
        for at, after in pairwise(sorted(at for at in slot.marks if at > slot.sent_length)):
            if at not in self._cuts.plan and after - before <= spacing + 3 * (position - after):
                del slot.marks[at]
            else:
                before = at

    def next_stop(self, end: int) -> int:
        return self._cuts.next_stop(len(self._slot.tokens), end)

    def hold(self) -> None:
        slot = self._slot
        if slot.kind is not MemoryKind.WINDOW or self._saved is None:
            return
        start = slot.held[-1].end if slot.held else self._saved
        for low, high in cut(start, len(slot.tokens), self._boundaries, self._cuts.stride, final=False):
            if (data := slot.export_segment(low, high)) is None:
                return
            slot.held.append(Held(low, high, data))
