"""Takes the saver's place while a draft is read, of which nothing may go to disk."""

from itertools import pairwise

import psutil

from warmchat.cache.segments import cut
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.llama.model import MemoryKind
from warmchat.engine.slots.lease import SlotLease
from warmchat.engine.slots.slot import DraftSegment

DRAFT_CHECKPOINT_SPACING = 16


class DraftKeeper:
    """Keeps in memory what saving a draft will need if it is sent, and ways back for when it changes."""

    def __init__(self, lease: SlotLease, cuts: CutPoints, saved: int | None, draft_end: int) -> None:
        """`saved` is how much of the prompt is on disk; None if nothing will be."""
        self._slot, self._cuts, self._saved = lease.slot, cuts, saved
        self._boundaries = [at for at in cuts.boundaries if at != draft_end]  # that one moves with each key
        held = [each for each in self._slot.held if each.start >= (saved or 0)]
        self._slot.held = held if held and held[0].start == saved else []

    @property
    def has_room(self) -> bool:
        slot = self._slot
        size = sum(len(held.data) for held in slot.held) + sum(map(len, slot.checkpoints.values()))
        return size < psutil.virtual_memory().available / 4

    def before_slice(self, *, last: bool) -> None:
        slot, position = self._slot, len(self._slot.tokens)
        self.hold()
        if slot.kind is MemoryKind.PLAIN or not position:
            return
        spacing = max(DRAFT_CHECKPOINT_SPACING, slot.context.model.window)
        ending = position + 1 in self._cuts.plan  # the next key may change the last token
        due = position == slot.sent_length or position - max(slot.checkpoints, default=0) >= spacing
        if due or ending or position in self._cuts.plan:
            slot.checkpoint()
        # Marks thin out further back, so that a change costs at most a few times the text after it.
        before = slot.sent_length
        for at, after in pairwise(sorted(at for at in slot.checkpoints if at > slot.sent_length)):
            if at not in self._cuts.plan and after - before <= spacing + 3 * (position - after):
                del slot.checkpoints[at]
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
            slot.held.append(DraftSegment(low, high, data))
