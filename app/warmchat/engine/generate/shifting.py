"""The "shift" policy: old turns leave the context, and the rest moves up without being read again."""

import hashlib
from itertools import pairwise

from warmchat.cache.tokens import common_length
from warmchat.engine.slots.slot import Slot
from warmchat.prompt.fitting import Fitter


def shift_id(chat_id: str, fitter: Fitter, cutoff: int) -> bytes:
    """Names a shifted state. It still bears traces of what was dropped, so that is part of its name."""
    dropped = [(message.role, message.parts(), message.reasoning) for message in fitter.dropped(cutoff)]
    return hashlib.sha256(repr([chat_id, dropped]).encode()).digest() if dropped else b""


def shift(slot: Slot, fitter: Fitter, start: int, end: int) -> None:
    """Take the slot from a beginning of the prompt at one cutoff to a beginning of that at a later one."""
    shifted = False
    for before, after in pairwise(cutoff for cutoff in fitter.cutoffs if start <= cutoff <= end):
        old, new = fitter.prompt(before).tokens, fitter.prompt(after).tokens
        gap, count = common_length(old, new), len(old) - len(new)
        if count > 0 and old[gap + count :] == new[gap:] and len(slot.tokens) > gap + count:
            slot.shift_out(gap, count)
            shifted = True
        elif old != new:  # the template did more than leave the turn out, or it was not read yet
            slot.rewind(min(gap, len(slot.tokens)))
    if shifted:
        slot.context.carry_out_shifts()
