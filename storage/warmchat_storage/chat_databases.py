"""Where a chat's rows are: in chats.db or, for a temporary chat, in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from sqlalchemy import Connection, QueuePool, StaticPool

from warmchat_storage.chat_tables import metadata
from warmchat_storage.database import Database, MemoryDatabase
from warmchat_storage.migrations import migrate
from warmchat_storage.records import is_temporary

PRAGMAS = ["synchronous=FULL"]


class ChatDatabases:
    def __init__(self, path: Path) -> None:
        self._readers = Database(path, page_size=4096, pragmas=PRAGMAS, pool=QueuePool)
        # One connection does all writing, so that SQLite can tell other programs' writes from ours.
        self._writer = Database(path, page_size=4096, pragmas=PRAGMAS, pool=StaticPool)
        self._memory: Database | None = None
        self._writing, self._in_memory = RLock(), RLock()
        try:
            migrate(self._writer)
            self._version = self._data_version()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._writing, self._in_memory:
            for database in filter(None, (self._readers, self._writer, self._memory)):
                database.close()

    @property
    def has_temporary(self) -> bool:
        return self._memory is not None

    @contextmanager
    def reading(self, *, temporary: bool = False) -> Iterator[Connection]:
        with self._temporary() if temporary else self._readers.transaction(write=False) as connection:
            yield connection

    @contextmanager
    def writing(self, chat_id: str | None = None) -> Iterator[Connection]:
        with self._temporary() if is_temporary(chat_id) else self._on_disk() as connection:
            yield connection

    def shrink(self) -> None:
        with self._writing:
            self._writer.shrink()

    def written_elsewhere(self) -> bool:
        """Since this was last asked."""
        before, self._version = self._version, self._data_version()
        return before != self._version

    def _data_version(self) -> object:
        with self._writing, self._writer.transaction(write=False) as connection:
            return connection.exec_driver_sql("PRAGMA data_version").scalar()

    @contextmanager
    def _on_disk(self) -> Iterator[Connection]:
        with self._writing, self._writer.transaction(write=True) as connection:
            yield connection

    @contextmanager
    def _temporary(self) -> Iterator[Connection]:
        with self._in_memory:
            is_new, self._memory = not self._memory, self._memory or MemoryDatabase()
            with self._memory.transaction(write=True) as connection:
                if is_new:
                    metadata.create_all(connection)
                yield connection
