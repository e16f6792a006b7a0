"""The slots of a context, which is rebuilt whenever it has to hold more."""

from collections import Counter

import psutil

from warmchat.base.errors import SettingError, WarmchatError
from warmchat.base.units import format_size
from warmchat.engine.llama import native
from warmchat.engine.llama.context import Context
from warmchat.engine.llama.model import Model
from warmchat.engine.slots.pace import BatchCosts, Pace
from warmchat.engine.slots.slot import Share, Slot
from warmchat.models import shape
from warmchat.settings.values import Settings

# A slot goes on sharing when it is rewound into the template's last markers.
SHARE_MARGIN = 32


class PoolFullError(Exception):
    """There is no room beside the replies that are being written."""


class PoolBrokenError(BaseException):
    """A bug struck while the context was being rebuilt. No slot can be trusted, so the process has to end."""


class Pool:
    def __init__(self, model: Model, made_of: shape.Shape, settings: Settings, cells: int) -> None:
        self._model, self._shape, self._settings = model, made_of, settings
        self._check_memory(cells, 1, freed=0)
        self.context = Context(model, settings, shape.cells(cells), 1)
        self.slots = [Slot(self.context, 0)]  # the least recently used first
        self.costs = BatchCosts()
        self.pace = Pace()
        self.closed = False
        self._threads = 0

    def close(self) -> None:
        if not self.closed:
            self.context.close()
        self.closed = True

    @property
    def busy(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.busy]

    def use_threads(self, count: int) -> None:
        self._threads = count or native.physical_cores()
        self.context.use_threads(self._threads)

    def best_slot(self, chat_id: str, reply_id: str | None, *, is_new: bool = False) -> Slot:
        """The slot that a chat would get; a busy one only if all are."""

        def merit(slot: Slot) -> tuple[bool, bool, bool, int, bool]:
            has_reply = slot.last_reply is not None and slot.last_reply[0] == reply_id
            # A new chat's draft was read before the chat had its id.
            drafted = 1 + self.slots.index(slot) if is_new and slot.draft_start is not None else 0
            return not slot.busy, has_reply, slot.chat_id == chat_id, drafted, not slot.tokens

        return max(self.slots, key=merit)

    def take(self, slot: Slot, capacity: int) -> Slot:
        """That slot, or a new one if it is busy."""
        slot = self._occupy(slot, capacity)
        try:
            self.fit()
        except BaseException:
            self.release(slot)
            raise
        return slot

    def release(self, slot: Slot) -> None:
        slot.busy = False
        self.slots.remove(slot)
        if slot.number < self.context.sequences:
            self.slots.append(slot)

    def fork(self, source: Slot, count: int) -> list[Slot]:
        """Busy slots that share the source's state: `count` of them, or as many as there is room for."""
        if any(slot.share is source.share is not None for slot in self.busy if slot is not source):
            return []
        self.unshare(source)
        for wanted in range(count, 0, -1):
            share = Share(max(0, len(source.tokens) - SHARE_MARGIN))
            forks = [self._occupy(self.best_slot("", None), source.capacity) for _ in range(wanted)]
            for slot in forks:
                if slot.tokens:
                    slot.clear()
            for slot in (source, *forks):
                slot.share = share
            try:
                self.fit(forking=share)
            except PoolFullError:
                for slot in forks:
                    slot.share = None
                    self.release(slot)
                continue
            source.share = share
            for slot in forks:
                slot.copy_from(source)
            return forks
        source.share = None
        return []

    def unshare(self, slot: Slot) -> None:
        """Call before a slot changes cells that it may share. Whoever is cleared has been saved."""
        sharers = [
            other for other in self.slots if other is not slot and other.share is slot.share is not None
        ]
        for each in [slot] if any(other.busy for other in sharers) else sharers:
            each.clear()
        slot.share = None

    def fit(self, forking: Share | None = None) -> None:
        """Make room for what every busy slot may come to hold. A lone slot gets no more than that."""
        context = self.context
        if self._needed() > context.cells:
            for slot in self.slots:
                if not slot.busy:
                    slot.clear()
        cells = shape.cells(self._needed())
        oversize = len(self.slots) == 1 and cells < context.cells
        if oversize or cells > context.cells or len(self.slots) > context.sequences:
            self._rebuild(self.busy, forking)

    def shrink(self) -> None:
        """Give back the memory of all slots but the last used."""
        if len(self.slots) > 1 and not self.busy:
            self._rebuild(self.slots[-1:], None)

    def rebuild_for(self, settings: Settings) -> bool:
        """Take on other batch sizes, keeping the last used slot. False if there is nothing to keep."""
        if not self.slots[-1].tokens:
            return False
        self._settings = settings
        try:
            self._rebuild(self.slots[-1:], None)
        except (SettingError, PoolFullError):
            return False
        return True

    def _occupy(self, slot: Slot, capacity: int) -> Slot:
        if slot.busy:
            self.slots.append(slot := Slot(self.context, len(self.slots)))
        slot.busy, slot.capacity = True, capacity
        return slot

    def _needed(self) -> int:
        sharing = Counter(slot.share for slot in self.slots if slot.share)
        saved = sum(share.length * (count - 1) for share, count in sharing.items())
        return sum(slot.capacity if slot.busy else len(slot.tokens) for slot in self.slots) - saved

    def _rebuild(self, kept: list[Slot], forking: Share | None) -> None:
        """The state moves across, so that a new size costs no reading even with nothing on disk."""
        old = self.context
        cells = sum(slot.capacity for slot in kept)
        if forking:  # the only sharing that survives, since it is yet to be made
            cells -= forking.length * (sum(slot.share is forking for slot in kept) - 1)
        moving = [slot for slot in kept if 0 < len(slot.tokens) <= shape.cells(slot.capacity)]
        if sum(old.size(slot.number) for slot in moving) > psutil.virtual_memory().available / 2:
            if len(kept) > 1:
                raise PoolFullError
            moving = []
        if self._model.is_long_rope(cells) != self._model.is_long_rope(old.cells):
            raise PoolFullError
        try:
            self._check_memory(
                cells, len(kept), self._shape.kv_bytes(self._settings, old.cells, old.sequences)
            )
            self._replace(kept, moving, shape.cells(cells))
        except SettingError as error:
            if len(kept) > 1 and not self.closed:
                raise PoolFullError from error
            raise
        except WarmchatError:
            raise
        except Exception as error:
            raise PoolBrokenError from error

    def _replace(self, kept: list[Slot], moving: list[Slot], cells: int) -> None:
        old, states = self.context, {slot: slot.export_all() for slot in moving}
        self.close()  # first, or both would be in memory
        try:
            self.context = Context(self._model, self._settings, cells, len(kept))
        except SettingError:
            self._settle(Context(self._model, self._settings, old.cells, old.sequences), self.slots, states)
            raise
        for number, slot in enumerate(kept):
            slot.number = number
        self._settle(self.context, kept, states)

    def _settle(self, context: Context, slots: list[Slot], states: dict[Slot, memoryview | None]) -> None:
        for dropped in set(self.slots).difference(slots):  # a forecast may still be looking at one
            dropped.discard()
        self.context, self.slots, self.closed = context, slots, False
        context.use_threads(self._threads)
        for slot in slots:
            if slot.number < context.sequences:
                slot.move_to(context, slot.number, states.pop(slot, None))

    def _check_memory(self, cells: int, replies: int, freed: int) -> None:
        check_memory(self._model, self._shape.kv_bytes(self._settings, cells, replies), cells, freed)


def check_memory(model: Model, needed: int, cells: int, freed: int = 0) -> None:
    """llama.cpp would take the memory, and the system would kill something to find it."""
    available = psutil.virtual_memory().available + freed
    if needed > available and not model.on_gpu:
        raise SettingError(
            "A context of {:,} tokens needs {} of memory and {} is free; choose a smaller context or "
            "cache type.",
            cells,
            format_size(needed),
            format_size(available),
        )
