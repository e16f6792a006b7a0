"""The `blobs` table, which holds bytes that parts refer to by digest, such as pictures."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert

from warmchat_storage.chat_tables import blobs

# Plain SQL, because backups are cleaned without SQLAlchemy.
DELETE_UNUSED = """DELETE FROM blobs
    WHERE NOT EXISTS (SELECT 1 FROM parts WHERE blob = digest)
    AND NOT EXISTS (SELECT 1 FROM draft_parts WHERE blob = digest)"""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def put(connection: Connection, data: bytes) -> str:
    """Store the bytes unless they are there already, and return their digest."""
    connection.execute(
        insert(blobs).values(digest=(digest := digest_of(data)), data=data).on_conflict_do_nothing()
    )
    return digest


def delete_if_unused(connection: Connection, digests: Iterable[str]) -> None:
    for digest in digests:
        connection.exec_driver_sql(f"{DELETE_UNUSED} AND digest = ?", (digest,))
