"""The "shift" policy: old turns leave the context, and the rest moves up without being read again."""

import hashlib
from itertools import pairwise

from warmchat.cache.tokens import common_length
from warmchat.engine.context import Context
from warmchat.prompt.fitting import Fitter


def lineage(chat_id: str, fitter: Fitter, cutoff: int) -> bytes:
    """Names a shifted state. It still bears traces of what was dropped, so that is part of its name."""
    dropped = [(message.role, message.parts(), message.reasoning) for message in fitter.dropped(cutoff)]
    return hashlib.sha256(repr([chat_id, dropped]).encode()).digest() if dropped else b""


def shift(context: Context, fitter: Fitter, start: int, end: int) -> None:
    """Take the context from a beginning of the prompt at one cutoff to a beginning of that at a later one."""
    for before, after in pairwise(cutoff for cutoff in fitter.cutoffs if start <= cutoff <= end):
        old, new = fitter.prompt(before).tokens, fitter.prompt(after).tokens
        gap, count = common_length(old, new), len(old) - len(new)
        if count > 0 and old[gap + count :] == new[gap:] and len(context.tokens) > gap + count:
            context.shift_out(gap, count)
        elif old != new:  # the template did more than leave the turn out, or it was not read yet
            context.rewind(min(gap, len(context.tokens)))
