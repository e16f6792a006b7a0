"""One llama.cpp context and its slots. The context is rebuilt when they need another size or layout."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from warmchat.base.errors import SettingError, WarmchatError
from warmchat.base.units import format_size
from warmchat.cache.layout import Layout
from warmchat.cache.segments import STRIDE
from warmchat.cache.tokens import TokenSequence
from warmchat.engine.llama.context import Context
from warmchat.engine.llama.model import Model
from warmchat.engine.llama.state_format import StateFormat
from warmchat.engine.slots.pace import running_as
from warmchat.engine.slots.slot import Piece, Slot
from warmchat.engine.slots.spool import Spool, has_room
from warmchat.models import shape
from warmchat.settings.values import Settings

# The last tokens of a shared prompt are not counted as shared. A slot can then be rewound into the template's
# closing markers and go on sharing.
SHARE_MARGIN = 32


class PoolFullError(Exception):
    """There is no room for this request beside the replies that are being written."""


class PoolBrokenError(BaseException):
    """A bug struck while the context was being rebuilt. No slot can be trusted, so the process has to end."""


@dataclass(frozen=True)
class Wanted:
    """What a request hopes to find in a slot."""

    tokens: TokenSequence
    namespace: bytes = b""
    owner: str = ""  # the chat's id
    reply_id: str = ""


@dataclass(frozen=True, eq=False)
class _Share:
    """A prefix that several slots hold in the same cells."""

    length: int


@dataclass
class _Use:
    """What the pool knows of a slot."""

    owner: str = ""  # the chat whose tokens it holds
    is_saved: bool = False  # that chat is cached on disk; if not, none of its state may go there
    busy: bool = False
    capacity: int = 0  # tokens that the context has room for while the slot is busy
    grows: bool = False  # its chat has an Auto context
    share: _Share | None = None


class Pool:
    """Hands out slots, and keeps the context just large enough for the busy ones.

    The settings give the cache type that the state counts as. The context may hold it in f16 for a time, to
    read long text faster. That brings no precision back, so such state never serves an f16 chat.
    """

    def __init__(
        self,
        model: Model,
        made_of: shape.Shape,
        settings: Settings,
        layout: Layout,
        cells: int,
        *,
        converts: bool,
        spool_folder: Path,
    ) -> None:
        """A large state may wait in the `spool_folder` during a rebuild."""
        self._model, self._shape, self.settings, self._converts = model, made_of, settings, converts
        self._least_batch = 0  # see `hold_batch`
        self._check_memory(layout, cells, 1, freed=0)
        self.context = Context(model, self._running_as(layout), shape.cells(cells), 1, converts=converts)
        self._usual = self.context  # the last one that had the settings' cache type; it may be closed
        self._most_held = 0
        self._spool_folder = spool_folder
        self._uses: dict[Slot, _Use] = {}  # the least recently used first
        self._uses[self._add_slot()] = _Use(capacity=cells, grows=not settings.ctx_size)
        self.closed = False

    def close(self) -> None:
        if not self.closed:
            self.context.close()
        self.closed = True

    @property
    def slots(self) -> list[Slot]:
        """The least recently used first."""
        return list(self._uses)

    @property
    def busy(self) -> list[Slot]:
        return [slot for slot, use in self._uses.items() if use.busy]

    @property
    def is_widened(self) -> bool:
        """Whether the context holds the state in f16, though the settings have another cache type."""
        return self.context is not self._usual

    @property
    def own_format(self) -> StateFormat | None:
        """The format of state in the settings' cache type. None if this model's cannot be converted."""
        return self._usual.format

    @property
    def can_move(self) -> bool:
        """Whether `move` would keep all that is worth keeping. It would give each fork its own prompt."""
        has_only_copy = any(
            slot.tokens and not (use.busy or use.is_saved) for slot, use in self._uses.items()
        )
        has_forks = any(self._uses[other].busy for slot in self.busy for other in self._sharers(slot))
        return self._converts and not (has_only_copy or has_forks)

    def spanned_cells(self) -> int:
        """About how many cells lie before the last one in use. Attention without flash covers them all."""
        held = sum(len(slot.tokens) for slot in self._uses) - self._shared_cells()
        self._most_held = max(self._most_held, held) if self.context.sequences > 1 else held
        return self._most_held

    def capacity_of(self, slot: Slot) -> int:
        return self._uses[slot].capacity

    def grown_capacity_of(self, slot: Slot) -> int:
        """The size that the slot's Auto context has grown to; 0 if its last chat had a fixed size."""
        return self._uses[slot].capacity if self._uses[slot].grows else 0

    def set_owner(self, slot: Slot, owner: str, *, is_saved: bool) -> None:
        """Call once the slot holds nothing but a prefix of this chat."""
        self._uses[slot].is_saved = is_saved
        if owner != self._uses[slot].owner:
            self._uses[slot].owner = owner
            slot.forget_reply()

    def shared_length(self, slot: Slot) -> int | None:
        """How long a prefix the slot holds in cells that other slots may hold too. None if it shares none."""
        share = self._uses[slot].share
        return share.length if share else None

    def best_slot(self, wanted: Wanted) -> Slot:
        """The free slot that holds the longest prefix of the tokens. It is a busy one only if all are."""
        has_empty = any(not (use.busy or slot.tokens) for slot, use in self._uses.items())

        def merit(slot: Slot) -> tuple[bool, bool, int, bool, bool, bool]:
            use, common = self._uses[slot], slot.common_length(wanted.tokens, wanted.namespace)
            # While a slot is empty, another chat's is taken only if more of it is reused than dropped.
            wasteful = has_empty and use.owner != wanted.owner and len(slot.tokens) > 2 * common
            has_reply = slot.last_reply is not None and slot.last_reply.id == wanted.reply_id
            return not use.busy, not wasteful, common, has_reply, use.owner == wanted.owner, not slot.tokens

        return max(self._uses, key=merit)

    def take(self, slot: Slot, capacity: int, *, grows: bool) -> Slot:
        """Make the slot busy and return it. If it is busy already, a new slot is returned instead."""
        slot = self._occupy(slot, capacity, grows=grows)
        try:
            self.fit()
        except BaseException:
            self.release(slot)
            raise
        return slot

    def resize(self, slot: Slot, capacity: int) -> None:
        """Give a busy slot room for this many tokens. If that raises, the slot keeps the room that it had."""
        use = self._uses[slot]
        before, use.capacity = use.capacity, capacity
        try:
            self.fit()
        except (SettingError, PoolFullError):
            use.capacity = before
            raise

    def release(self, slot: Slot) -> None:
        use = self._uses.pop(slot)
        use.busy = False
        if slot.number < self.context.sequences:  # otherwise the context never got a sequence for it
            self._uses[slot] = use

    def forget(self, owners: Collection[str]) -> None:
        """Clear the slots that hold these chats."""
        for slot, use in self._uses.items():
            if use.owner in owners:
                slot.clear()
                slot.forget_reply()

    def fork(self, source: Slot, count: int) -> list[Slot]:
        """Return busy slots that share the source's state: `count` of them, or as many as fit."""
        if any(self._uses[other].busy for other in self._sharers(source)):
            return []
        self.unshare(source)
        for wanted in range(count, 0, -1):
            with suppress(PoolFullError):
                return self._fork(source, wanted)
        return []

    def unshare(self, slot: Slot) -> None:
        """Stop this slot from sharing cells; call it before changing them.

        If another sharer is busy, this slot is cleared; otherwise the others are. Their state has already
        been saved.
        """
        sharers = self._sharers(slot)
        for each in [slot] if any(self._uses[other].busy for other in sharers) else sharers:
            each.clear()
        self._share([slot], None)

    def fit(self, forking: _Share | None = None, *, reach: int = 0) -> None:
        """Grow the context to fit the capacities of all busy slots. With only one slot, shrink it too.

        A widened context is only as large as its prompt. It stays while a prompt of `reach` tokens fits.
        """
        context = self.context
        if self.is_widened:
            if len(self._uses) > 1 or self.widened_cells(reach) > context.cells:
                self._rebuild(self.busy, forking)
            return
        if self._needed() > context.cells:
            for slot, use in self._uses.items():
                if not use.busy:
                    slot.clear()
        cells = shape.cells(self._needed())
        oversize = len(self._uses) == 1 and cells < context.cells
        if oversize or cells > context.cells or len(self._uses) > context.sequences:
            self._rebuild(self.busy, forking)

    def hold_batch(self, cells: int) -> None:
        """Make every context from now on able to compute this many cells at once, as some pictures need."""
        if 0 < self.settings.ubatch_size < cells:
            raise SettingError(
                "This model reads a picture's {:,} tokens at once; raise the micro-batch size to that.", cells
            )
        self._least_batch = max(self._least_batch, cells)
        if cells > self.context.settings.batches[1]:
            self._rebuild(self.busy, None)

    def shrink(self) -> None:
        """Give back the memory of all slots but the last used, and that of a widened context."""
        if (len(self._uses) > 1 or self.is_widened) and not self.busy:
            self._rebuild(self.slots[-1:], None)

    def rebuild_for(self, settings: Settings, layout: Layout, owner: str | None) -> bool:
        """Take on other batch sizes or another layout, keeping the slot that this chat used last.

        Returns False if no state was kept. The pool must then be closed.
        """
        owned = [slot for slot, use in self._uses.items() if slot.tokens and owner in (None, use.owner)]
        if not owned:
            return False
        slot, before, self.settings = owned[-1], self._usual.layout, settings
        try:
            self._rebuild([slot], None, layout)
        except (SettingError, PoolFullError):
            return False
        if self._converts and layout != before:
            slot.mark_converted()
        return True

    def widened_cells(self, reach: int) -> int:
        """The size of a widened context for a prompt. A restore may need room for one more segment."""
        return shape.cells(min(reach + STRIDE, max(map(self.capacity_of, self.busy), default=0)))

    def move(self, layout: Layout, reach: int) -> bool:
        """Put the busy slots into a new context with this layout. Returns False if there is no room to."""
        is_wide = layout.types != Layout.of(self.settings).types
        must = self.is_widened and not is_wide
        try:
            self._rebuild(
                self.busy, None, layout, self.widened_cells(reach) if is_wide else 0, optional=not must
            )
        except (SettingError, PoolFullError):
            if must or self.closed:
                raise
            return False
        return True

    def _fork(self, source: Slot, count: int) -> list[Slot]:
        """If that fails, the slots that it took are left empty and free."""
        use, share, forks = self._uses[source], _Share(max(0, len(source.tokens) - SHARE_MARGIN)), []
        try:
            for _ in range(count):
                spare = self.best_slot(Wanted(TokenSequence()))
                forks.append(self._occupy(spare, use.capacity, grows=use.grows))
                if forks[-1].tokens:
                    forks[-1].clear()
            self._share([source, *forks], share)
            self.fit(forking=share)
            for slot in forks:
                slot.copy_from(source)
                self.set_owner(slot, use.owner, is_saved=use.is_saved)
        except Exception:
            self._share([source, *forks], None)
            for slot in forks:
                if slot.tokens:
                    slot.clear()
                self.release(slot)
            raise
        self._share([slot for slot in (source, *forks) if slot.tokens], share)
        return forks

    def _add_slot(self) -> Slot:
        slot = Slot(self.context, len(self._uses), lambda cleared: self._share([cleared], None))
        self._uses[slot] = _Use()
        return slot

    def _occupy(self, slot: Slot, capacity: int, *, grows: bool) -> Slot:
        if self._uses[slot].busy:
            slot = self._add_slot()
        use = self._uses[slot]
        use.busy, use.capacity, use.grows = True, capacity, grows
        return slot

    def _share(self, slots: list[Slot], share: _Share | None) -> None:
        for use in filter(None, map(self._uses.get, slots)):
            use.share = share

    def _sharers(self, slot: Slot) -> list[Slot]:
        share = self._uses[slot].share
        return [
            other for other, use in self._uses.items() if share and use.share is share and other is not slot
        ]

    def _needed(self) -> int:
        """How many cells the slots need together. Shared cells count once."""
        return (
            sum(use.capacity if use.busy else len(slot.tokens) for slot, use in self._uses.items())
            - self._shared_cells()
        )

    def _shared_cells(self) -> int:
        """How many cells the slots save by sharing."""
        sharing = Counter(use.share for use in self._uses.values() if use.share)
        return sum(share.length * (count - 1) for share, count in sharing.items())

    def _rebuild(
        self,
        kept: list[Slot],
        forking: _Share | None,
        layout: Layout | None = None,
        cells: int = 0,
        *,
        optional: bool = False,
    ) -> None:
        """Make a new context for these slots. Their state moves across, so nothing is prefilled again.

        If there is no room for a lone slot's state, it is dropped, unless the rebuild is `optional`.
        """
        old, layout = self.context, layout or self._usual.layout
        cells = cells or sum(map(self.capacity_of, kept))
        if forking:  # the forks are made after the move, so their shared prefix is counted only once
            cells -= forking.length * (sum(self._uses[slot].share is forking for slot in kept) - 1)
        moving = [slot for slot in kept if 0 < len(slot.tokens) <= shape.cells(self.capacity_of(slot))]
        size = sum(old.size(slot.number) for slot in moving)
        spools = all(self._uses[slot].is_saved for slot in moving) and has_room(self._spool_folder, size)
        if not spools and size > psutil.virtual_memory().available / 2:
            if len(kept) > 1 or optional:
                raise PoolFullError
            moving = []  # the state is restored from disk instead
        if self._model.is_long_rope(cells) != self._model.is_long_rope(old.cells):
            raise PoolFullError
        try:
            freed = self._shape.kv_bytes(old.settings, old.cells, old.sequences)
            self._check_memory(layout, cells, len(kept), freed)
            with closing(Spool(self._spool_folder if spools else None)) as spool:
                states = {slot: spool.hold(slot) for slot in moving}
                self._replace(kept, states, layout, shape.cells(cells))
        except SettingError as error:
            if len(kept) > 1 and not self.closed:
                raise PoolFullError from error
            raise
        except WarmchatError:
            raise
        except Exception as error:
            raise PoolBrokenError from error

    def _replace(
        self, kept: list[Slot], states: dict[Slot, Iterator[Piece]], layout: Layout, cells: int
    ) -> None:
        """If the new context is refused, make one like the old. If that fails too, the pool stays closed."""
        old, converts = self.context, self._converts
        self.close()  # first, or both contexts would be in memory
        try:
            context = Context(self._model, self._running_as(layout), cells, len(kept), converts=converts)
        except SettingError:
            context = Context(self._model, old.settings, old.cells, old.sequences, converts=converts)
            self._move_to(context, {slot: slot.number for slot in self._uses}, states)
            raise
        self._move_to(context, {slot: number for number, slot in enumerate(kept)}, states)

    def _move_to(
        self, context: Context, numbers: dict[Slot, int], states: dict[Slot, Iterator[Piece]]
    ) -> None:
        for dropped in self._uses.keys() - numbers:  # a forecast may still be looking at one
            dropped.discard()
        self.context, self.closed, self._most_held = context, False, 0
        if context.layout.types == Layout.of(self.settings).types:
            self._usual = context
        self._uses = {slot: self._uses[slot] for slot in numbers}
        self._share(self.slots, None)
        for slot, number in numbers.items():
            if number < context.sequences:
                slot.move_to(context, number, states.pop(slot, ()))

    def _check_memory(self, layout: Layout, cells: int, replies: int, freed: int) -> None:
        needed = self._shape.kv_bytes(self._running_as(layout), cells, replies)
        check_memory(self._model, needed, cells, freed)

    def _running_as(self, layout: Layout) -> Settings:
        running, least = running_as(self.settings, layout), self._least_batch
        if least <= running.batches[1]:
            return running
        return replace(running, batch_size=max(least, running.batch_size), ubatch_size=least)


def check_memory(model: Model, needed: int, cells: int, freed: int = 0) -> None:
    """Refuse a context that does not fit. llama.cpp would allocate it, and be killed by the system."""
    available = psutil.virtual_memory().available + freed
    if needed > available and not model.on_gpu:
        raise SettingError(
            "A context of {:,} tokens needs {} of memory and {} is free; choose a smaller context or "
            "cache type.",
            cells,
            format_size(needed),
            format_size(available),
        )
