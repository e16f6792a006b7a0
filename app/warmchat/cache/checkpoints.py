"""Plans checkpoints: copies of recurrent state, which a model needs because it cannot rewind that state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

INTERVAL = 2048  # tokens between lasting checkpoints
RECENT_TURNS = 4
REGENERATION_TOKENS = 16  # some checkpoint lies this close to the prompt's end, for regenerating the reply


@dataclass(frozen=True)
class CheckpointPlan:
    """The token positions at which to take checkpoints."""

    lasting: frozenset[int] = frozenset()  # kept as long as their segments
    recent: frozenset[int] = frozenset()  # kept until later turns replace them

    def __contains__(self, position: int) -> bool:
        return position in self.lasting or position in self.recent

    def moved(self, move: Callable[[int], int]) -> "CheckpointPlan":
        return CheckpointPlan(*(frozenset(map(move, each)) - {0} for each in (self.lasting, self.recent)))


def plan_checkpoints(
    turns: Sequence[tuple[int, int]],
    documents: Sequence[int],
    length: int,
    context: int,
    *,
    whole: bool,
    results: Sequence[int] = (),
) -> CheckpointPlan:
    """Plan one prompt's checkpoints. `turns` are the starts and ends of its user messages.

    `results` are the ends of its tool results. The next step of a tool loop goes on from the last.

    With `whole`, each checkpoint holds the entire sequence. Few are then kept, since their total size would
    grow with the square of the chat's length.
    """
    turns = [(start, end) for start, end in turns if start <= length]
    # An open-ended prompt stops at the start of the next turn. That turn does not count as a recent one.
    count = (1 if whole else RECENT_TURNS) + bool(turns and turns[-1][1] > length)
    recent = {position for turn in turns[-count:] for position in turn if position <= length}
    recent.update(position for position in results[-1:] if position <= length)
    if not any(length - REGENERATION_TOKENS <= position <= length for position in recent):
        recent.add(length - 1)
    lasting = {start for start, _ in turns[:1]} | set(documents)
    if not whole:
        lasting.update(range(INTERVAL, context, INTERVAL))
    return CheckpointPlan(frozenset(lasting - {0}), frozenset(recent - {0}))
