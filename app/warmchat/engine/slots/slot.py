"""One sequence of a llama.cpp context, together with the exact tokens that its KV state stands for."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from warmchat.cache.tokens import TokenSequence
from warmchat.engine.llama.context import PARTIAL, Context, Logits
from warmchat.engine.llama.memory_rules import MemoryRules
from warmchat.engine.llama.state_format import Data


class DraftSegment(NamedTuple):
    """A segment of an unsent message, copied out before a sliding window could overwrite it."""

    start: int
    end: int
    data: memoryview


class LastReply(NamedTuple):
    """The reply that last ended in a slot, and the tokens that the slot held then."""

    id: str
    tokens: TokenSequence


class Piece(NamedTuple):
    """Part of a slot's state on its way to another context."""

    data: Data
    is_checkpoint: bool


class Slot:
    """Keeps llama.cpp's state and our record of it in step. Only the slot's own methods change either.

    Lengths and indexes count cells. They become llama.cpp's positions through `TokenSequence.position_at`.
    """

    def __init__(
        self, context: Context, number: int, on_cleared: Callable[["Slot"], None] | None = None
    ) -> None:
        self._context, self._number, self._on_cleared = context, number, on_cleared
        self._tokens = TokenSequence()
        self._logits: Logits | None = None
        self._namespace = b""
        self._last_reply: LastReply | None = None
        self._checkpoints: dict[int, Data] = {}
        self._draft_start: int | None = None
        self._draft_segments: list[DraftSegment] = []
        self._converted: list[range] = []  # what has come from another layout since the last report
        self._at_tip = True  # False while the recurrent state does not stand at the end of the tokens

    @property
    def context(self) -> Context:
        return self._context

    @property
    def number(self) -> int:
        """The sequence's id in the context."""
        return self._number

    @property
    def rules(self) -> MemoryRules:
        return self._context.model.rules

    @property
    def tokens(self) -> TokenSequence:
        return self._tokens

    @property
    def logits(self) -> Logits | None:
        """The logits that follow the tokens. They are kept only where a prompt ends."""
        return self._logits

    @property
    def last_reply(self) -> LastReply | None:
        return self._last_reply

    @property
    def checkpoints(self) -> Mapping[int, Data]:
        """The checkpoints that are in memory, by the number of tokens before them."""
        return self._checkpoints

    @property
    def has_draft(self) -> bool:
        """Whether the last tokens belong to a message that has not been sent."""
        return self._draft_start is not None

    @property
    def sent_length(self) -> int:
        """The number of tokens before the draft."""
        return len(self._tokens) if self._draft_start is None else self._draft_start

    @property
    def draft_segments(self) -> Sequence[DraftSegment]:
        return self._draft_segments

    @property
    def converted_tokens(self) -> int:
        """How many of the tokens came from another cache type or attention path since the last report."""
        return sum(map(len, self._converted))

    def mark_converted(self) -> None:
        self._converted = [range(len(self._tokens))]

    def forget_conversions(self) -> None:
        self._converted = []

    def common_length(self, tokens: TokenSequence, namespace: bytes) -> int:
        """How long a prefix of these tokens the slot holds. State from another namespace never counts."""
        return self._tokens.common_length(tokens) if namespace == self._namespace else 0

    def enter(self, namespace: bytes) -> None:
        """Hold state of this namespace from now on. State of any other is dropped."""
        if namespace != self._namespace:
            self.clear()
            self._namespace = namespace

    def append(self, tokens: TokenSequence, logits: Logits | None = None) -> None:
        """Record tokens that have just been decoded into this sequence."""
        assert self._at_tip
        self._tokens, self._logits = self._tokens + tokens, logits

    def finish_reply(self, reply_id: str) -> None:
        """Remember the present tokens as that reply's, so that a later edit can say what it invalidates."""
        self._last_reply = LastReply(reply_id, self._tokens)

    def forget_reply(self) -> None:
        self._last_reply = None

    # Going back

    @property
    def can_abort(self) -> bool:
        """Whether Stop may abort a batch. If not, the batch runs to its end.

        That spoils recurrent state, so each slice needs a checkpoint first. Those cost too much where they
        hold the whole sequence, or have to be copied from a GPU, whose slices are brief anyway.
        """
        rules = self.rules
        return not (rules.needs_checkpoints and (rules.has_whole_checkpoints or self._context.model.on_gpu))

    def can_rewind(self, length: int) -> bool:
        """Whether the state can be cut to this length without a checkpoint.

        llama.cpp cannot be asked: it cuts a sliding window anywhere, and reports success.
        """
        if length == 0 or length > len(self._tokens):
            return length == 0
        if self.rules.needs_checkpoints:
            return self._at_tip and length == len(self._tokens)
        window, end = self._context.model.window, self._tokens.position_at(length)
        oldest_needed = min(max(0, end - window + 1) if window else 0, self._tokens.positions_end(length) - 1)
        return oldest_needed in self._context.positions(self._number)

    def resumable(self, length: int) -> int:
        """The greatest length, up to this one, that `rewind` can reach."""
        if self.can_rewind(length):
            return length
        return max((at for at in self._checkpoints if at <= length), default=0)

    def rewind(self, length: int) -> bool:
        """Drop everything from `length` on. Returns False if that failed, and the slot is then empty."""
        if length and self.can_rewind(length):
            return self._end_at(length, self._remove_from(length))
        if length in self._checkpoints:
            return self.apply_checkpoint(length, self._checkpoints[length])
        self.clear()
        return not length

    def recover(self) -> None:
        """Go back to sound state after an aborted batch, which silently spoils recurrent state."""
        self._at_tip = not self.rules.needs_checkpoints
        self.rewind(self.resumable(len(self._tokens)))

    def clear(self) -> None:
        self._context.remove(self._number)
        self.discard()

    def discard(self) -> None:
        """Become empty without calling llama.cpp, because the context has been freed."""
        self._cut(0)
        if self._on_cleared:
            self._on_cleared(self)

    # Checkpoints

    def checkpoint(self) -> Data:
        """Keep a checkpoint of the present state in memory, and return it."""
        if (length := len(self._tokens)) not in self._checkpoints:
            assert self._at_tip
            self._checkpoints[length] = self._context.get(self._number, self._checkpoint_flags)
        return self._checkpoints[length]

    def keep_checkpoints(self, lengths: Container[int]) -> None:
        """Free all checkpoints but these."""
        self._checkpoints = {at: data for at, data in self._checkpoints.items() if at in lengths}

    def apply_checkpoint(self, length: int, data: Data) -> bool:
        """Go back to a checkpoint of the first `length` tokens. On failure, clear and return False."""
        context, number = self._context, self._number
        if not self.rules.has_cells:
            applied = context.remove(number) and context.set(number, data)
        elif self.rules.forgets_old_cells:
            applied = self._remove_from(length) and context.set(
                number, context.converted(data, PARTIAL), PARTIAL
            )
        else:  # llama.cpp cuts the attention cells only once the recurrent state has gone back
            applied = context.set(number, data, PARTIAL) and self._remove_from(length)
        if self._end_at(length, applied):
            self._checkpoints[length] = data
        return bool(self._tokens)

    # Segments

    def export_segment(self, start: int, end: int) -> memoryview | None:
        """Copy out the KV data of a range. Returns None if a sliding window has overwritten some of it."""
        if not self.rules.has_cells:
            return memoryview(b"")
        context = self._context
        positions = range(self._tokens.position_at(start), self._tokens.position_at(end))
        with self._cells_at(positions) as scratch:
            held = range(positions.start, self._tokens.positions_end(end))
            is_whole = not self.rules.forgets_old_cells or context.positions(scratch) == held
            return context.get(scratch) if is_whole else None

    def restore(self, tokens: TokenSequence, data: Data, *, was_converted: bool) -> bool:
        """Append a stored segment, which must have the context's layout. Returns False if it is refused.

        On a model that needs checkpoints, one has to be applied before the slot is used.
        """
        self._at_tip, self._logits = not self.rules.needs_checkpoints, None
        if self.rules.has_cells and not self._add_cells(data):
            return False
        if was_converted:
            self._converted.append(range(len(self._tokens), len(self._tokens) + len(tokens)))
        self._tokens += tokens
        return True

    # Drafts

    def begin_draft(self) -> None:
        """Treat what is appended from now on as a message that has not been sent."""
        self._draft_start = self.sent_length

    def hold_draft_segment(self, start: int, end: int) -> bool:
        """Copy a range, to save once the draft is sent. Returns False if a sliding window has lost it."""
        if (data := self.export_segment(start, end)) is not None:
            self._draft_segments.append(DraftSegment(start, end, data))
        return data is not None

    def keep_draft_segments(self, start: int | None) -> None:
        """Keep the copies only if they go on from exactly this index, and free the rest."""
        kept = [segment for segment in self._draft_segments if segment.start >= (start or 0)]
        self._draft_segments = kept if kept and kept[0].start == start else []

    def commit_draft(self) -> list[DraftSegment]:
        """Treat all tokens as sent. Returns the copies that were held, for saving."""
        held, self._draft_segments, self._draft_start = self._draft_segments, [], None
        return held

    # Context shifting

    def shift_out(self, start: int, count: int) -> None:
        """Remove a range and close the gap. Call `finish_shift` after the last one.

        The slot must share no cells, since the other sequence's would move too. It must hold no pictures.
        """
        assert not self._tokens.pictures
        self._context.remove(self._number, start, start + count)
        self._context.shift(self._number, start + count, -count)
        self._tokens, self._logits = self._tokens[:start] + self._tokens[start + count :], None
        self._converted = [range(max(0, self.converted_tokens - count))]

    def finish_shift(self, namespace: bytes, *, moved: bool) -> None:
        """Move the state into the shifted chat's namespace. `moved` says whether `shift_out` was called."""
        if moved:
            self._context.carry_out_shifts()
        self._namespace = namespace

    # Moving between sequences and contexts

    def copy_from(self, source: "Slot") -> None:
        """Take on another slot's state. The two then share their cells."""
        self.clear()
        self._tokens, self._namespace = source._tokens, source._namespace
        self._context.copy(source._number, self._number)
        if self.rules.forgets_old_cells:  # shared cells are never recycled, so each slot needs its own window
            self.apply_checkpoint(len(self._tokens), self._context.get(source._number, PARTIAL))
        if self._tokens:
            self._logits, self._checkpoints = source._logits, dict(source._checkpoints)

    def export_pieces(self, stride: int) -> Iterator[Piece]:
        """The whole state for `move_to`, `stride` positions at a time. Nothing if there is no sound state."""
        if not (self._tokens and self._at_tip):
            return
        context, end = self._context, self._tokens.position_at(len(self._tokens))
        for start in range(0, end if self.rules.has_cells else 0, stride):
            with self._cells_at(range(start, start + stride)) as scratch:
                data = context.get(scratch)
            yield Piece(data, is_checkpoint=False)
        if self.rules.needs_checkpoints:
            yield Piece(context.get(self._number, self._checkpoint_flags), is_checkpoint=True)

    def move_to(self, context: Context, number: int, pieces: Iterable[Piece]) -> None:
        """Become a sequence of a new context, converting the state to its layout.

        With no `pieces`, or if one is refused, the slot is left empty.
        """
        self._context, self._number = context, number
        accepted = all(
            context.set(number, data, self._checkpoint_flags)
            if is_checkpoint
            else self._add_cells(context.converted(data))
            for data, is_checkpoint in pieces
        )
        self._end_at(len(self._tokens), accepted)

    @property
    def _checkpoint_flags(self) -> int:
        return PARTIAL if self.rules.has_cells else 0

    @contextmanager
    def _cells_at(self, positions: range) -> Iterator[int]:
        """Lend a sequence that holds just these cells."""
        context = self._context
        with context.using_scratch() as scratch:
            context.copy(self._number, scratch, positions.start, positions.stop)
            if context.no_checkpoint is not None:  # checkpoints carry the recurrent state, so it is left out
                context.set(scratch, context.no_checkpoint, PARTIAL)
            yield scratch

    def _add_cells(self, data: Data) -> bool:
        with self._context.using_scratch() as scratch:
            if accepted := self._context.set(scratch, data):
                self._context.copy(scratch, self._number)
        return accepted

    def _remove_from(self, length: int) -> bool:
        return self._context.remove(self._number, self._tokens.position_at(length))

    def _end_at(self, length: int, succeeded: bool) -> bool:
        """Cut the record to match llama.cpp's state. If the two disagree, clear both and return False."""
        if not succeeded or self._context.positions(self._number).stop != self._tokens.positions_end(length):
            self.clear()
            return False
        self._cut(length)
        return True

    def _cut(self, length: int) -> None:
        if length < len(self._tokens):
            self._tokens, self._logits = self._tokens[:length], None
            self.keep_checkpoints(range(length + 1))
            self._draft_segments = [segment for segment in self._draft_segments if segment.end <= length]
            self._converted = [
                range(each.start, min(each.stop, length)) for each in self._converted if each.start < length
            ]
        if self._draft_start is not None and self._draft_start >= length:
            self._draft_start = None
        self._at_tip = True
