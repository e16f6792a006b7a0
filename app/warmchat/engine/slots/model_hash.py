"""The hash of a model's content, which is looked up or computed in the background."""

from contextlib import suppress
from threading import Thread

from warmchat.base.errors import CancelledError
from warmchat.base.progress import Progress, Stage
from warmchat.models import identity
from warmchat.models.header import Header
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.database import waiting_at_most
from warmchat_storage.errors import BusyError, StorageError
from warmchat_storage.records import KnownModel

LOOKUP_SECONDS = 5  # if cache.db stays locked for this long, the model is hashed again


class ModelHash:
    """Finds the hash on a thread of its own, so that neither the file nor cache.db holds up decoding."""

    def __init__(self, header: Header, stamp: str, store: CacheStore) -> None:
        self._header, self._stamp, self._store = header, stamp, store
        self._outline = identity.outline(header)
        self.digest: str | None = None  # until it is known
        # True once the hash is known, or once it is clear that the cache holds nothing for this model.
        self.is_ready_for_lookup = False
        self._hashed, self._abandoned = 0, False
        self._thread = Thread(target=self._find, daemon=True)
        self._thread.start()

    @property
    def progress(self) -> Progress:
        return Progress(Stage.HASHING, self._hashed, self._header.size)

    def for_saving(self) -> str | None:
        """Wait for the hash. Returns None if the file has changed since it was loaded."""
        self._thread.join()
        return self.digest if self._unchanged() else None

    def remember(self) -> None:
        """Store the hash, unless cache.db has it. It may have been cleared since the model was loaded."""
        if self.digest:
            known = KnownModel(self._stamp, self._outline, self.digest)
            with suppress(StorageError):
                if known not in self._alike():
                    self._store.remember_model(known)

    def abandon(self) -> None:
        self._abandoned = True

    def _find(self) -> None:
        alike: list[KnownModel] = []
        was_locked = False
        try:
            with waiting_at_most(LOOKUP_SECONDS):
                alike = self._alike()
        except StorageError as error:
            was_locked = isinstance(error, BusyError)
        self.digest = remembered = next((model.digest for model in alike if model.stamp == self._stamp), None)
        if not remembered:
            # A model of the same size and header may be this one, moved. A locked cache may know it too.
            self.is_ready_for_lookup = not (alike or was_locked)
            with suppress(OSError, CancelledError):
                digest = identity.content_digest(self._header.shards, self._advance)
                self.digest = digest if self._unchanged() else None
        self.is_ready_for_lookup = True
        if not remembered:
            self.remember()

    def _alike(self) -> list[KnownModel]:
        with self._store.reading() as reader:
            return reader.models_like(self._outline)

    def _advance(self, count: int) -> None:
        if self._abandoned:
            raise CancelledError
        self._hashed += count

    def _unchanged(self) -> bool:
        return identity.stamp(self._header.shards) == self._stamp
