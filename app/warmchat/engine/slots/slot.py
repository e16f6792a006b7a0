"""One sequence of a context, and the exact tokens that its memory stands for."""

from dataclasses import dataclass
from typing import NamedTuple

from warmchat.cache.tokens import Tokens
from warmchat.engine.llama.context import PARTIAL, Context, Data, Logits
from warmchat.engine.llama.model import MemoryKind


class DraftSegment(NamedTuple):
    """A segment of a draft, copied out before a sliding window could forget it."""

    start: int
    end: int
    data: memoryview


@dataclass(frozen=True, eq=False)
class Share:
    """A beginning that several slots hold in the same cells."""

    length: int


class Slot:
    def __init__(self, context: Context, number: int) -> None:
        self.context, self.number, self.kind = context, number, context.model.kind
        self.capacity = 0  # tokens that the pool has room for while the slot is busy
        self.busy = self.grows = False
        self.chat_id = ""
        self.last_reply: tuple[str, list[int]] | None = None  # the last reply read here, and the tokens then
        self.tokens: list[int] = []
        self.logits: Logits | None = None  # what follows `tokens`, if a prompt ended there
        self.shift_id = b""  # empty while the state is exact; else it names what was shifted out
        self.checkpoints: dict[int, Data] = {}  # checkpoints in memory, by position
        self.held: list[DraftSegment] = []
        self.draft_start: int | None = None  # from here on the tokens were read ahead
        self.share: Share | None = None
        self._at_tip = True  # the recurrent state, if any, stands at the end of `tokens`

    @property
    def sent_length(self) -> int:
        """How many of the tokens are no draft."""
        return len(self.tokens) if self.draft_start is None else self.draft_start

    def extend(self, tokens: Tokens) -> None:
        """They have been decoded."""
        assert self._at_tip
        self.tokens += tokens
        self.logits = None

    def recover(self) -> None:
        """After a broken batch. Recurrent state is then wrong, whatever it claims."""
        self._at_tip = not self.kind.needs_checkpoints
        self.rewind(self.resumable(len(self.tokens)))

    def clear(self) -> None:
        self.context.remove(self.number)
        self.discard()

    def discard(self) -> None:
        """Become empty without calling llama.cpp, because the context has been freed."""
        self._cut(0)
        self.shift_id, self.share = b"", None

    def can_rewind(self, length: int) -> bool:
        """Without a mark. llama.cpp would cut a sliding window anywhere, and report success."""
        if length == 0 or length > len(self.tokens):
            return length == 0
        if self.kind.needs_checkpoints:
            return self._at_tip and length == len(self.tokens)
        window, present = self.context.model.window, self.context.positions(self.number)
        return min(max(0, length - window + 1) if window else 0, length - 1) in present

    def resumable(self, length: int) -> int:
        """The longest beginning, up to `length`, that `go_back` can reach."""
        return (
            length
            if self.can_rewind(length)
            else max((at for at in self.checkpoints if at <= length), default=0)
        )

    def rewind(self, length: int) -> bool:
        """Drop everything from `length` on. If that fails, the slot is left empty."""
        if length and self.can_rewind(length):
            return self._end_at(length, self.context.remove(self.number, length))
        if length in self.checkpoints:
            return self.apply_checkpoint(length, self.checkpoints[length])
        self.clear()
        return not length

    def checkpoint(self) -> Data:
        """Keep a checkpoint of the present position in memory."""
        if (position := len(self.tokens)) not in self.checkpoints:
            assert self._at_tip
            self.checkpoints[position] = self.context.get(self.number, PARTIAL if self.kind.has_cells else 0)
        return self.checkpoints[position]

    def apply_checkpoint(self, length: int, data: Data) -> bool:
        """Go back to a checkpoint of the first `length` tokens. If that fails, the slot is left empty."""
        context, number = self.context, self.number
        if not self.kind.has_cells:
            applied = context.remove(number) and context.set(number, data)
        elif self.kind is MemoryKind.WINDOW:
            applied = context.remove(number, length) and context.set(number, data, PARTIAL)
        else:  # in this order: the attention cells can be cut only once the recurrent state has gone back
            applied = context.set(number, data, PARTIAL) and context.remove(number, length)
        if self._end_at(length, applied):
            self.checkpoints[length] = data
        return bool(self.tokens)

    def shift_out(self, start: int, count: int) -> None:
        """Remove a range and close the gap. It would move every slot that shares the cells."""
        assert not self.share
        self.context.remove(self.number, start, start + count)
        self.context.shift(self.number, start + count, -count)
        del self.tokens[start : start + count]
        self.logits = None

    def export_segment(self, start: int, end: int) -> memoryview | None:
        """None if a sliding window has moved past some of the range."""
        if not self.kind.has_cells:
            return memoryview(b"")
        context, scratch = self.context, self.context.scratch
        context.copy(self.number, scratch, start, end)
        if context.no_checkpoint is not None:  # leave the recurrent state out: checkpoints carry it
            context.set(scratch, context.no_checkpoint, PARTIAL)
        whole = self.kind is not MemoryKind.WINDOW or context.positions(scratch) == range(start, end)
        data = context.get(scratch) if whole else None
        context.remove(scratch)
        return data

    def import_segment(self, tokens: Tokens, data: Data) -> bool:
        """Append a segment. On a model that needs checkpoints, one has to be applied afterwards."""
        context, accepted = self.context, True
        self._at_tip, self.logits = not self.kind.needs_checkpoints, None
        if self.kind.has_cells:
            if accepted := context.set(context.scratch, data):
                context.copy(context.scratch, self.number)
            context.remove(context.scratch)
        if accepted:
            self.tokens += tokens
        return accepted

    def copy_from(self, source: "Slot") -> None:
        """Take on another slot's state, in the same cells."""
        self.clear()
        self.tokens, self.shift_id = list(source.tokens), source.shift_id
        self.context.copy(source.number, self.number)
        if self.kind is MemoryKind.WINDOW:  # shared cells are never recycled, so each needs its own window
            self.apply_checkpoint(len(self.tokens), self.context.get(source.number, PARTIAL))
        if self.tokens:
            self.logits, self.checkpoints, self.share = source.logits, dict(source.checkpoints), source.share

    def export_all(self) -> memoryview | None:
        return self.context.get(self.number) if self.tokens and self._at_tip else None

    def move_to(self, context: Context, number: int, state: Data | None) -> None:
        self.context, self.number, self.share = context, number, None
        self._end_at(len(self.tokens), state is not None and context.set(number, state))

    def _end_at(self, length: int, succeeded: bool) -> bool:
        if not succeeded or self.context.positions(self.number).stop != length:
            self.clear()
            return False
        self._cut(length)
        return True

    def _cut(self, length: int) -> None:
        if length < len(self.tokens):
            del self.tokens[length:]
            self.logits = None
            self.checkpoints = {at: data for at, data in self.checkpoints.items() if at <= length}
            self.held = [held for held in self.held if held.end <= length]
        if self.draft_start is not None and self.draft_start >= length:
            self.draft_start = None
        self._at_tip = True
