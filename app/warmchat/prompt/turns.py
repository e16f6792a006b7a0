"""Groups messages into turns. A turn is a user message and what follows it, and is only dropped whole."""

from collections.abc import Sequence


def system_prompt_length(roles: Sequence[str]) -> int:
    """How many messages make up the system prompt. A system message further on belongs to its turn."""
    return next((index for index, role in enumerate(roles) if role != "system"), len(roles))


def turn_starts(roles: Sequence[str]) -> list[int]:
    return [index for index, role in enumerate(roles) if index == 0 or role == "user"]


def unseen(roles: Sequence[str], pinned: Sequence[bool], cutoff: int) -> set[int]:
    """The indexes of the messages that a cutoff drops. A turn that holds a pinned message is kept.

    The arguments and the result leave out the system prompt.
    """
    starts = turn_starts(roles)
    turns = (range(start, end) for start, end in zip(starts, [*starts[1:], len(roles)], strict=False))
    return {i for turn in turns if turn.stop <= cutoff and not any(pinned[i] for i in turn) for i in turn}
