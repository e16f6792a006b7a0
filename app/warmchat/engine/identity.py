"""The hash of a model's content: remembered, or worked out in the background."""

from contextlib import suppress
from threading import Thread

from warmchat.errors import CancelledError
from warmchat.models import identity
from warmchat.models.header import Header
from warmchat.progress import Progress, Report, Stage
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import StorageError
from warmchat_storage.records import KnownModel


class Identity:
    def __init__(self, header: Header, stamp: str, store: CacheStore) -> None:
        self._header, self._stamp, self._store = header, stamp, store
        self._outline = identity.outline(header)
        alike: list[KnownModel] = []
        with suppress(StorageError), store.reading() as reader:
            alike = reader.models_like(self._outline)
        self._has_lookalike = bool(alike)
        self._digest = next((model.digest for model in alike if model.stamp == stamp), None)
        self._hashed, self._abandoned = 0, False
        self._hashing = Thread(target=self._hash, daemon=True)
        self._hashing.start()

    def for_lookup(self, report: Report) -> str | None:
        """Waits only if the cache may know this model under another name. None: nothing to find."""
        while self._has_lookalike and self._hashing.is_alive():
            self._hashing.join(0.2)
            if self._hashing.is_alive():
                report(Progress(Stage.HASHING, self._hashed, self._header.size))
        return self._digest

    def for_saving(self) -> str | None:
        """Waits. None if the file has changed since it was loaded: its weights are then in doubt."""
        self._hashing.join()
        return self._digest if self._unchanged() else None

    def remember(self) -> None:
        """Again, in case the cache has been cleared since."""
        if self._digest:
            self._store.remember_model(KnownModel(self._stamp, self._outline, self._digest))

    def abandon(self) -> None:
        self._abandoned = True

    def _hash(self) -> None:
        if self._digest:
            return
        with suppress(OSError, StorageError, CancelledError):
            digest = identity.content_digest(self._header.shards, self._advance)
            if self._unchanged():
                self._digest = digest
                self.remember()

    def _advance(self, count: int) -> None:
        if self._abandoned:
            raise CancelledError
        self._hashed += count

    def _unchanged(self) -> bool:
        return identity.stamp(self._header.shards) == self._stamp
