"""The "shift" policy: old turns are cut out of the KV state, and the rest moves up without a new prefill."""

import hashlib
from itertools import pairwise

from warmchat.engine.slots.slot import Slot
from warmchat.prompt.fitting import Fitter


def shift_id(chat_id: str, fitter: Fitter, cutoff: int) -> bytes:
    """The namespace of a shifted state; empty if nothing has been dropped.

    The state still depends on the turns that were cut out, so they are part of the name.
    """
    dropped = [(message.role, message.parts) for message in fitter.dropped(cutoff)]
    return hashlib.sha256(repr([chat_id, dropped]).encode()).digest() if dropped else b""


def shift(slot: Slot, fitter: Fitter, start: int, end: int, namespace: bytes) -> None:
    """Turn a prefix of the prompt at the `start` cutoff into a prefix of the prompt at the `end` cutoff."""
    moved = False
    for before, after in pairwise(cutoff for cutoff in fitter.cutoffs if start <= cutoff <= end):
        old, new = fitter.prompt(before).tokens, fitter.prompt(after).tokens
        gap, count = old.common_length(new), len(old) - len(new)
        if count > 0 and old[gap + count :] == new[gap:] and len(slot.tokens) > gap + count:
            slot.shift_out(gap, count)
            moved = True
        elif old != new:  # the template did more than leave the turn out, or the turn was never prefilled
            slot.rewind(min(gap, len(slot.tokens)))
    slot.finish_shift(namespace, moved=moved)
