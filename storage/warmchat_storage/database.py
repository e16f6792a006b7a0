"""Connections and transactions, the same for both files."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Pool, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from warmchat_storage.errors import DamagedError, StorageError
from warmchat_storage.lazy_json import lenient

BUSY_SECONDS = 30
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, path: Path, *, page_size: int, pragmas: Sequence[str], pool: type[Pool]) -> None:
        self.path = path
        self._page_size = page_size
        self._pragmas = (*pragmas, "foreign_keys=ON", "secure_delete=ON")
        # A creator rather than a URL, so that any folder name works.
        self._engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=pool,
            hide_parameters=True,
            json_deserializer=lenient,
        )

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """Writers lock at once: upgrading a read lock would fail instead of waiting."""
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
                connection.commit()
        except DBAPIError as error:
            raise self._explain(error.orig or error) from error
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def close(self) -> None:
        self._engine.dispose()

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal", "-shm")]

    def delete(self) -> None:
        try:
            for file in self.files():
                file.unlink(missing_ok=True)
        except OSError as error:
            raise self._explain(error) from error

    def shrink(self) -> None:
        """Give free pages back to the disk, and empty the log of what was deleted."""
        with self.transaction(write=False) as connection:
            # Only a script runs the vacuum to its end; a single statement frees one page.
            driver(connection).executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _connect(self) -> sqlite3.Connection:
        self._create_private_file()
        connection = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            for pragma in self._pragmas:
                connection.execute(f"PRAGMA {pragma}")
            self._use_log(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _create_private_file(self) -> None:
        # Never opens a file that exists: closing it would drop this process's SQLite locks.
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))

    def _use_log(self, connection: sqlite3.Connection) -> None:
        # Entering WAL mode ignores the busy timeout, so two first starts have to take turns here.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                    connection.execute(f"PRAGMA page_size={self._page_size}")
                    connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
                    connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _explain(self, error: BaseException) -> StorageError:
        if _code(error) in DAMAGE_CODES:
            return DamagedError(f"{self.path} is damaged ({error}).")
        return StorageError(f"Could not use {self.path}: {getattr(error, 'strerror', None) or error}.")


class MemoryDatabase(Database):
    def __init__(self) -> None:
        super().__init__(Path("memory"), page_size=4096, pragmas=(), pool=StaticPool)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA temp_store=MEMORY")
        return connection


def driver(connection: Connection) -> sqlite3.Connection:
    """The sqlite3 connection underneath, for what SQLAlchemy does not offer."""
    raw = connection.connection.driver_connection
    assert isinstance(raw, sqlite3.Connection)
    return raw


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
