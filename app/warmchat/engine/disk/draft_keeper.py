"""Keeps in memory what saving a draft will need. Nothing of a draft goes to disk until it is sent."""

from itertools import pairwise

import psutil

from warmchat.cache.segments import cut
from warmchat.engine.disk.cut_points import CutPoints
from warmchat.engine.slots.slot import Slot

DRAFT_CHECKPOINT_SPACING = 16


class DraftKeeper:
    """Takes the saver's place while a draft is prefilled.

    It copies out a sliding window's segments before they are overwritten. It also takes checkpoints, so that
    a change to the draft does not prefill all of it again.
    """

    def __init__(self, slot: Slot, cuts: CutPoints, saved: int | None, draft_end: int) -> None:
        """`saved` is how many tokens of the prompt are on disk, or None if saving is off."""
        self._slot, self._cuts, self._saved = slot, cuts, saved
        self._boundaries = [at for at in cuts.boundaries if at != draft_end]  # it moves with each keystroke
        slot.keep_draft_segments(saved)

    @property
    def has_room(self) -> bool:
        """Whether the copies leave enough memory to go on."""
        copies = (*(segment.data for segment in self._slot.draft_segments), *self._slot.checkpoints.values())
        return sum(map(len, copies)) < psutil.virtual_memory().available / 4

    def before_slice(self, *, last: bool) -> None:
        slot, position, plan = self._slot, len(self._slot.tokens), self._cuts.plan
        self.hold()
        if slot.rules.can_rewind_anywhere or not position:
            return
        spacing = max(DRAFT_CHECKPOINT_SPACING, slot.context.model.window)
        ending = position + 1 in plan  # the next keystroke may change the last token
        due = position == slot.sent_length or position - max(slot.checkpoints, default=0) >= spacing
        if due or ending or position in plan:
            slot.checkpoint()
        # Older checkpoints are thinned out. A change then costs at most a few times the text after it.
        kept, before = set(slot.checkpoints), slot.sent_length
        for at, after in pairwise(sorted(at for at in kept if at > slot.sent_length)):
            if at not in plan and after - before <= spacing + 3 * (position - after):
                kept.remove(at)
            else:
                before = at
        slot.keep_checkpoints(kept)

    def next_stop(self, end: int) -> int:
        return self._cuts.next_stop(len(self._slot.tokens), end)

    def hold(self) -> None:
        """Copy out the whole segments that a sliding window may soon overwrite."""
        slot = self._slot
        if not slot.rules.forgets_old_cells or self._saved is None:
            return
        start = slot.draft_segments[-1].end if slot.draft_segments else self._saved
        for low, high in cut(slot.tokens, start, self._boundaries, self._cuts.stride, final=False):
            if not slot.hold_draft_segment(low, high):
                return
