"""Reads pictures and the projector's hash from cache.db. Whatever cannot be read is worked out again."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from warmchat.base.errors import ModelError
from warmchat.base.progress import Progress, Report, Stage
from warmchat.cache.pictures import PictureLayout, verified, with_checksum
from warmchat.engine.disk.writer_thread import WriterThread
from warmchat.engine.llama.embedding import Embedding
from warmchat.engine.slots.vision import EncoderSetup, KnownPicture
from warmchat.models import identity
from warmchat_storage.cache_reader import CacheReader
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.database import waiting_at_most
from warmchat_storage.errors import StorageError
from warmchat_storage.records import CachedPicture, KnownModel

LOCKED_SECONDS = 0.5  # other replies pause for this wait, which is still far shorter than encoding

T = TypeVar("T")


class StoredPictures:
    """With no `store`, it leaves the disk alone."""

    def __init__(self, store: CacheStore | None, writer: WriterThread) -> None:
        self._store, self._writer = store, writer

    def projector_digest(self, setup: EncoderSetup, report: Report) -> str:
        """A hash of all the projector's bytes."""
        header = setup.projector.header
        outline = f"projector {header.size}"
        for known in self._read(lambda reader: reader.models_like(outline)) or ():
            if known.stamp == setup.stamp:
                return known.digest
        try:
            digest = identity.content_digest(
                header.shards, lambda _: report(Progress(Stage.ENCODING, 0, 100))
            )
        except OSError as error:
            raise ModelError(
                "The model file {} cannot be read: {}.", header.shards[0], error.strerror
            ) from error
        self._write(lambda store: store.remember_model(KnownModel(setup.stamp, outline, digest)))
        return digest

    def layout(self, key: bytes) -> PictureLayout | None:
        data = self._verified(key, CacheReader.layout)
        return PictureLayout.from_bytes(data) if data else None

    def has_embedding(self, key: bytes) -> bool:
        return bool(self._read(lambda reader: reader.embedding(key, 1)))

    def embedding(self, key: bytes, layout: PictureLayout) -> Embedding | None:
        data = self._verified(key, CacheReader.embedding)
        return Embedding.from_bytes(data, layout) if data else None

    def record(self, key: bytes, known: KnownPicture) -> CachedPicture:
        """What has to be written for a picture. Call this on the writer's thread."""
        embedding = known.embedding.to_bytes() if known.embedding and not self.has_embedding(key) else b""
        return CachedPicture(key, with_checksum(key, known.layout.to_bytes()), with_checksum(key, embedding))

    def _verified(self, key: bytes, read: Callable[[CacheReader, bytes], bytes]) -> bytes:
        stored = self._read(lambda reader: read(reader, key)) or b""
        if not (data := verified(key, stored)) and stored:
            self._write(lambda store: store.discard_picture(key))
        return data

    def _read(self, read: Callable[[CacheReader], T]) -> T | None:
        if self._store:
            with suppress(StorageError), waiting_at_most(LOCKED_SECONDS), self._store.reading() as reader:
                return read(reader)
        return None

    def _write(self, write: Callable[[CacheStore], None]) -> None:
        def forgiving(store: CacheStore) -> None:
            with suppress(StorageError):
                write(store)

        if self._store:
            self._writer.submit(partial(forgiving, self._store))
