"""Which turns the model still sees when a chat outgrows its context."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from warmchat.errors import ContextFullError, MessageTooLongError
from warmchat.prompt.builder import Prompt
from warmchat.prompt.messages import History, PromptMessage

REPLY_ROOM = 1024


def turn_starts(roles: Sequence[str]) -> list[int]:
    return [index for index, role in enumerate(roles) if index == 0 or role == "user"]


def unseen(roles: Sequence[str], pinned: Sequence[bool], cutoff: int) -> set[int]:
    """Of the messages after the system prompt, those before the cutoff whose turn holds no pin."""
    starts = turn_starts(roles)
    turns = (range(start, end) for start, end in zip(starts, [*starts[1:], len(roles)], strict=False))
    return {i for turn in turns if turn.stop <= cutoff and not any(pinned[i] for i in turn) for i in turn}


class Fitter:
    """A history's prompt at each cutoff: the number of messages, after the system prompt, that are old."""

    def __init__(self, build: Callable[[History], Prompt], history: History) -> None:
        self._build, self.history = build, history
        self._system = tuple(message for message in history.messages if message.role == "system")
        self._turns = history.messages[len(self._system) :]
        self._roles = [message.role for message in self._turns]
        self.cutoffs = turn_starts(self._roles) or [0]
        self._prompts: dict[int, Prompt] = {}

    def dropped(self, cutoff: int) -> list[PromptMessage]:
        return [self._turns[index] for index in sorted(self._unseen(cutoff))]

    def prompt(self, cutoff: int) -> Prompt:
        if cutoff not in self._prompts:
            gone = self._unseen(cutoff)
            kept = tuple(message for index, message in enumerate(self._turns) if index not in gone)
            self._prompts[cutoff] = self._build(replace(self.history, messages=self._system + kept))
        return self._prompts[cutoff]

    def fit(self, policy: str, context: int, max_tokens: int, earlier: int) -> int:
        """The cutoff to use. It never falls behind an `earlier` turn's, so the prefix stays put."""
        cutoffs = [cutoff for cutoff in self.cutoffs if cutoff >= earlier] or self.cutoffs[-1:]
        limit = context - min(max_tokens if max_tokens > 0 else REPLY_ROOM, context // 4)
        # Judged without the newest message, a drop is known a turn ahead and can be read in idle time.
        if policy == "drop" and self._older_size(cutoffs[0]) > limit - context // 16:
            cutoffs = _from_first(cutoffs, lambda cutoff: self._older_size(cutoff) <= context // 3)
        if self._size(cutoffs[0]) > limit:
            if self._size(cutoffs[-1]) >= context:
                raise self._too_long(self._size(cutoffs[-1]), context)
            if policy != "stop":
                # Each drop means reading the rest again, so it makes room for many turns at once.
                goal = context // 2 if policy == "drop" else limit
                cutoffs = _from_first(cutoffs, lambda cutoff: self._size(cutoff) <= goal)
        if self._size(cutoffs[0]) >= context:
            raise ContextFullError(
                f"This chat has {self._size(cutoffs[0]):,} tokens and the context holds {context:,}; "
                "raise the context size, or set a full context to drop or shift."
            )
        return cutoffs[0]

    def _unseen(self, cutoff: int) -> set[int]:
        return unseen(self._roles, [message.pinned for message in self._turns], cutoff)

    def _size(self, cutoff: int) -> int:
        return len(self.prompt(cutoff).tokens)

    def _older_size(self, cutoff: int) -> int:
        return self.prompt(cutoff).history_end

    def _too_long(self, size: int, context: int) -> ContextFullError:
        if self.history.started:
            return ContextFullError(
                f"This reply fills the context of {context:,} tokens; raise the context size."
            )
        if any(message.pinned for message in self._turns[: self.cutoffs[-1]]):
            return ContextFullError(
                f"This message and the pinned turns need {size:,} tokens but the context holds {context:,}; "
                "unpin some or raise the context size."
            )
        subject = "With the system prompt, this message" if self._system else "This message"
        return MessageTooLongError(
            f"{subject} needs {size:,} tokens but the context holds {context:,}; "
            "shorten it or raise the context size."
        )


def _from_first(cutoffs: list[int], suffices: Callable[[int], bool]) -> list[int]:
    """From the first cutoff that suffices, or just the last."""
    return cutoffs[bisect_left(cutoffs[:-1], True, key=suffices) :]
