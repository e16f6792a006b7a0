"""Where to keep the state of a model that cannot be rewound."""

from collections.abc import Sequence
from dataclasses import dataclass

INTERVAL = 2048
RECENT_TURNS = 4
REGENERATION_TOKENS = 16


@dataclass(frozen=True)
class CheckpointPlan:
    lasting: frozenset[int] = frozenset()  # kept as long as their segments
    recent: frozenset[int] = frozenset()  # kept until the chat has moved on

    def __contains__(self, position: int) -> bool:
        return position in self.lasting or position in self.recent


def plan_checkpoints(
    turns: Sequence[tuple[int, int]], documents: Sequence[int], length: int, context: int, *, whole: bool
) -> CheckpointPlan:
    """`turns` are the starts and ends of user messages; `length` is the prompt's.

    A `whole` checkpoint holds the entire sequence, so few are kept: more would grow with its square.
    """
    turns = [(start, end) for start, end in turns if start <= length]
    # A turn that has only begun, as the next one has after a reply, is not one of the recent ones.
    count = (1 if whole else RECENT_TURNS) + bool(turns and turns[-1][1] > length)
    recent = {position for turn in turns[-count:] for position in turn if position <= length}
    if not any(length - REGENERATION_TOKENS <= position <= length for position in recent):
        recent.add(length - 1)
    lasting = {start for start, _ in turns[:1]} | set(documents)
    if not whole:
        lasting.update(range(INTERVAL, context, INTERVAL))
    return CheckpointPlan(frozenset(lasting - {0}), frozenset(recent - {0}))
