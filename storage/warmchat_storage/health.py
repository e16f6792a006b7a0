"""Checking a database without changing it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from warmchat_storage.database import FAILURES, connect_read_only, explain, faults_in
from warmchat_storage.errors import DamagedError

SQLITE_VERSION = sqlite3.sqlite_version


def faults(path: Path) -> list[str]:
    """List a database's integrity problems. They name pages and indexes, and never quote a chat.

    The list is empty if the file is undamaged or does not exist.
    """
    if not path.exists():
        return []
    try:
        with closing(connect_read_only(path)) as connection:
            return faults_in(connection)
    except FAILURES as error:
        if isinstance(explained := explain(path, error), DamagedError):
            return [str(error)]
        raise explained from error


def stored_format(path: Path) -> str | None:
    """The format version of a chats.db, or None if it cannot be read."""
    with suppress(*FAILURES, TypeError), closing(connect_read_only(path)) as connection:
        return str(connection.execute("SELECT version_num FROM alembic_version").fetchone()[0])
    return None
