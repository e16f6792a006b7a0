"""Keeps the engine from saving a chat that has been erased, or more than a cache limit that was lowered."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from warmchat.base.errors import ChatErasedError
from warmchat.chat.upkeep.disk_cache import DiskCache
from warmchat.engine.client import Engine
from warmchat.engine.protocol import Accepted, Event, Finished, Generate, Job, Prepare, unwrap
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.errors import StorageError

CHECK_SECONDS = 0.5


class SaveGuard:
    """Runs the requests that save. It watches chats.db meanwhile, since another program may change it."""

    def __init__(self, engine: Engine, store: ChatStore, cache: DiskCache) -> None:
        self._engine, self._store, self._cache = engine, store, cache

    def run(self, request: Generate | Prepare, stop: threading.Event) -> Iterator[Event]:
        """Raises ChatErasedError if the chat is erased meanwhile, once nothing of it is left in the cache."""
        job, checked_at, erased = request.job, time.monotonic(), False
        try:
            for event in self._engine.run(request, stop):
                overdue = time.monotonic() > checked_at + CHECK_SECONDS
                if not erased and (overdue or isinstance(unwrap(event)[1], Accepted | Finished)):
                    erased, checked_at = self._check(job), time.monotonic()
                    if erased:
                        stop.set()  # a reply from a server ends only this way
                if not erased:
                    yield event
        finally:
            self._clean_up(job)

    def _check(self, job: Job) -> bool:
        """Tell the engine what has changed. Returns whether the chat has been erased."""
        if erased := self._is_erased(job):
            self._cache.forget_in_engine([job.chat_id])
        elif (limit := self._lowered_limit(job)) is not None:
            self._cache.limit_engine(limit)
        return erased

    def _clean_up(self, job: Job) -> None:
        """Remove what was saved before the engine had been told."""
        if self._is_erased(job):
            self._cache.forget_in_engine([job.chat_id])
            if job.cache_limit:
                self._cache.forget(job.chat_id)
            raise ChatErasedError(
                "This chat was erased while the model was working on it, so nothing was kept."
            )
        if self._lowered_limit(job) is not None:
            with suppress(StorageError):
                self._cache.evict()

    def _is_erased(self, job: Job) -> bool:
        with suppress(StorageError):
            return self._store.chat(job.chat_id) is None
        return False

    def _lowered_limit(self, job: Job) -> int | None:
        with suppress(StorageError):
            limit = self._cache.chosen_limit()
            return limit if limit is not None and limit < job.cache_limit else None
        return None
