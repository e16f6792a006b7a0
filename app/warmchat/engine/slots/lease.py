"""A task's claim on a slot of the pool."""

from warmchat.base.errors import SettingError
from warmchat.engine.slots.pool import PoolFullError, Wanted
from warmchat.engine.slots.runtime import Runtime, grown
from warmchat.engine.slots.slot import Slot
from warmchat.settings.values import Settings


class SlotLease:
    """Chooses a slot once the task's prompt is known, and holds it until the task ends.

    Until the slot is `taken`, the task may read it but not change it.
    """

    def __init__(self, runtime: Runtime, settings: Settings, forked: Slot | None = None) -> None:
        """`forked` is a slot that the pool has already made busy for this task."""
        self.runtime, self.pool, self.speed, self.settings = runtime, runtime.pool, runtime.speed, settings
        self._slot, self.taken, self._only_looks = forked, forked is not None, False
        self.capacity = self.pool.capacity_of(forked) if forked else runtime.first_context(settings)

    @property
    def slot(self) -> Slot:
        assert self._slot
        return self._slot

    @property
    def limit(self) -> int:
        """How many tokens the chat may reach."""
        return self.settings.ctx_size or self.runtime.auto_limit(self.settings)

    @property
    def alone(self) -> bool:
        """Whether no other task has a slot."""
        return len(self.pool.busy) == 1

    def only_look(self, *, as_if_empty: bool = False) -> None:
        """Make `choose` find a slot without taking it, for a forecast.

        With `as_if_empty`, the slot is an empty one. That forecasts settings which would discard all slots.
        """
        self._only_looks = True
        if as_if_empty:
            self._slot = Slot(self.pool.context, self.pool.context.scratch)

    def choose(self, wanted: Wanted) -> None:
        """Find the best slot for a prompt, and take it. Does nothing if the lease has a slot already."""
        if self._slot:
            return
        slot, grows = self.pool.best_slot(wanted), not self.settings.ctx_size
        if grows:  # an Auto context does not shrink under its chat
            earlier = min(self.pool.grown_capacity_of(slot), self.limit)
            self.capacity = max(self._grown(len(slot.tokens) + 1), earlier)
        if not self._only_looks:
            slot, self.taken = self.pool.take(slot, self.capacity, grows=grows), True
        self._slot = slot

    def leave(self) -> None:
        if self.taken:
            self.pool.release(self.slot)
        self.taken = False

    def make_room(self, tokens: int) -> bool:
        """Grow an Auto context to hold this many tokens. Returns False if they are beyond `limit`.

        If memory runs out first, `limit` is lowered to the present size.
        """
        capacity = self._grown(tokens)
        try:
            if self.taken:
                self.pool.resize(self.slot, capacity)
            self.capacity = capacity
        except (SettingError, PoolFullError):
            if not self.alone or self.pool.closed:
                raise
            self.runtime.lower_auto_limit(self.settings, self.capacity)
        return tokens <= self.limit

    def _grown(self, tokens: int) -> int:
        return grown(self.capacity, tokens, self.limit)
