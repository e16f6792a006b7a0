"""A chat's place in the pool, for as long as one piece of work lasts."""

from warmchat.base.errors import SettingError
from warmchat.engine.protocol import Job
from warmchat.engine.slots.pool import PoolFullError
from warmchat.engine.slots.runtime import Runtime
from warmchat.engine.slots.slot import Slot


class SlotLease:
    """Until it is taken, it only looks at its slot."""

    def __init__(self, runtime: Runtime, job: Job, slot: Slot | None = None) -> None:
        self.runtime, self.pool, self._job = runtime, runtime.pool, job
        self.slot = slot or self.pool.best_slot(job.chat_id, job.reply_id, is_new=not job.last_reply_id)
        self.taken = slot is not None
        self.capacity = self.slot.capacity if slot else runtime.first_context(job.settings)
        if not (slot or job.settings.ctx_size):  # an Auto context does not shrink under its chat
            self.capacity = self._grown(len(self.slot.tokens) + 1)
            if self.slot.grows:
                self.capacity = max(self.capacity, min(self.slot.capacity, self.limit))

    @property
    def limit(self) -> int:
        """How many tokens the chat may reach."""
        return self._job.settings.ctx_size or self.runtime.auto_limit(self._job.settings)

    @property
    def alone(self) -> bool:
        return len(self.pool.busy) == 1

    def take(self) -> None:
        self.pool.use_threads(self._job.settings.threads)
        if not self.taken:
            self.slot = self.pool.take(self.slot, self.capacity)
        self.slot.chat_id, self.slot.grows = self._job.chat_id, not self._job.settings.ctx_size
        self.taken = True

    def forget_slot(self) -> None:
        """Look at an empty slot instead, as settings that would lose this one's state will."""
        self.slot = Slot(self.pool.context, self.pool.context.scratch)

    def leave(self) -> None:
        if self.taken:
            self.pool.release(self.slot)
        self.taken = False

    def make_room(self, tokens: int) -> bool:
        """Grow an Auto context to hold this many tokens. If it cannot, `limit` says what it can."""
        before, self.capacity = self.capacity, self._grown(tokens)
        if self.taken:
            self.slot.capacity = self.capacity
            try:
                self.pool.fit()
            except (SettingError, PoolFullError):
                self.slot.capacity = self.capacity = before
                if not self.alone or self.pool.closed:
                    raise
                self.runtime.lower_auto_limit(self._job.settings, before)
        return tokens <= self.limit

    def _grown(self, tokens: int) -> int:
        wanted = self.capacity
        while wanted < tokens:
            wanted *= 2
        return max(self.capacity, min(wanted, self.limit))
