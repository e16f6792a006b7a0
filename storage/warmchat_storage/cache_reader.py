"""The read-only queries on cache.db."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, func, literal_column, select

from warmchat_storage.cache_tables import (
    OWNER,
    ancestry,
    checkpoint_parts,
    checkpoints,
    embeddings,
    holds,
    known_models,
    pictures,
    segment_data,
    segments,
    snapshots,
)
from warmchat_storage.database import driver
from warmchat_storage.records import Checkpoint, KnownModel, Segment, Snapshot, Usage

CHECKPOINT_SIZE = func.coalesce(checkpoints.c.size, literal_column("0")).label("checkpoint_size")
SEGMENTS = select(*segments.c["key", "parent", "tokens", "checksum", "size"], CHECKPOINT_SIZE).outerjoin(
    checkpoints
)
ROW_ID = select(segments.c.id).join(segment_data).where(segments.c.key == bindparam("key"))
# Plain SQL, because a restore runs these two for every segment and SQLAlchemy would make it 20% slower.
CHILDREN_SQL = str(SEGMENTS.where(segments.c.parent == bindparam("parent")))
ROW_ID_SQL = str(ROW_ID)
SNAPSHOTS = select(*(column for column in snapshots.c if column.name != "id"))
MAP_SIZE, REMAP_BYTES = 2**31 - 2**17, 2**25


class CacheReader:
    """A consistent view of the cache, unaffected by concurrent writes. The caller verifies checksums."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._driver = connection, driver(connection)
        self._mapped = REMAP_BYTES

    def children(self, parent: bytes) -> list[Segment]:
        return [Segment(*row) for row in self._driver.execute(CHILDREN_SQL, {"parent": parent})]

    def all_segments(self) -> list[Segment]:
        return [Segment(**row._asdict()) for row in self._connection.execute(SEGMENTS)]

    def segment_count(self) -> int:
        return self._connection.scalar(select(func.count()).select_from(segments)) or 0

    def data(self, key: bytes, most: int = -1) -> bytes:
        """A segment's KV data or its first `most` bytes, or empty bytes if the segment is not stored."""
        found = self._driver.execute(ROW_ID_SQL, {"key": key}).fetchall()
        return self._blob(segment_data.name, found[0][0], most) if found else b""

    def checkpoint(self, key: bytes) -> Checkpoint:
        """The checkpoint at a segment's end. If there is none, the result has no data and no checksum."""
        row = self._connection.execute(
            select(checkpoints).join(segments).where(segments.c.key == key)
        ).first()
        if not row:
            return Checkpoint(key, b"", memoryview(b""), lasting=False)
        parts = select(checkpoint_parts.c.id).filter_by(checkpoint=row.id).order_by(checkpoint_parts.c.id)
        data = bytearray()
        for part in self._connection.scalars(parts).all():
            data += self._blob(checkpoint_parts.name, part)
        return Checkpoint(key, row.checksum, memoryview(data), row.lasting)

    def picture_keys(self) -> Sequence[bytes]:
        return self._connection.scalars(select(pictures.c.key)).all()

    def layout(self, key: bytes) -> bytes:
        """A picture's layout, or empty bytes if it is not stored."""
        return self._connection.scalar(select(pictures.c.layout).filter_by(key=key)) or b""

    def embedding(self, key: bytes, most: int = -1) -> bytes:
        """A picture's embedding or its first `most` bytes, or empty bytes if it is not stored."""
        row_id = self._connection.scalar(select(embeddings.c.id).join(pictures).where(pictures.c.key == key))
        return self._blob(embeddings.name, row_id, most) if row_id else b""

    def last_snapshot(self, message_id: str) -> Snapshot | None:
        """A message's newest snapshot, or None if it has none.

        Complete snapshots are preferred, because one from an interrupted prefill covers less of the chat.
        """
        order = (snapshots.c.complete.desc(), snapshots.c.id.desc())
        row = self._connection.execute(SNAPSHOTS.filter_by(message_id=message_id).order_by(*order)).first()
        return Snapshot(*row) if row else None

    def all_snapshots(self) -> list[Snapshot]:
        return [Snapshot(*row) for row in self._connection.execute(SNAPSHOTS)]

    def tokens(self, snapshot: Snapshot) -> bytes:
        """The packed token ids of a snapshot's segments, from its root to its tip."""
        chain = segments.c.key.in_(ancestry(select(segments.c.key).filter_by(key=snapshot.tip)))
        by_parent = {row.parent: row for row in self._connection.execute(SEGMENTS.where(chain))}
        runs, key = [], snapshot.root
        while row := by_parent.pop(key, None):
            runs.append(row.tokens)
            key = row.key
        return b"".join(runs)

    def usage(self) -> Iterator[Usage]:
        """The bytes that each chat uses, with one record for each root that it has snapshots under."""
        groups = select(OWNER.label("owner"), snapshots.c.root, snapshots.c.origin).group_by("owner", "root")
        size = select(func.sum(segments.c.size + CHECKPOINT_SIZE)).select_from(
            segments.outerjoin(checkpoints)
        )
        for chat_id, root, origin in self._connection.execute(groups).all():
            chain = ancestry(select(snapshots.c.tip).where(OWNER.is_(chat_id), snapshots.c.root == root))
            yield Usage(chat_id, origin, self._connection.scalar(size.where(segments.c.key.in_(chain))) or 0)

    def unheld_checkpoints(self) -> int:
        """Count the checkpoints that should have been deleted: not lasting, and held by no snapshot."""
        unheld = ~checkpoints.c.lasting & checkpoints.c.id.not_in(select(holds.c.checkpoint))
        return self._connection.scalar(select(func.count()).select_from(checkpoints).where(unheld)) or 0

    def structure_faults(self) -> list[str]:
        return [
            line for line in self._connection.exec_driver_sql("PRAGMA quick_check").scalars() if line != "ok"
        ]

    def models_like(self, outline: str) -> list[KnownModel]:
        rows = self._connection.execute(select(known_models).filter_by(outline=outline))
        return [KnownModel(*row) for row in rows]

    def _blob(self, table: str, row_id: int, most: int = -1) -> bytes:
        # Memory-mapping the file saves a copy. It is remapped every REMAP_BYTES, because otherwise all the
        # pages read would count towards this process's resident memory.
        if self._mapped >= REMAP_BYTES:
            for size in (0, MAP_SIZE):
                self._driver.execute(f"PRAGMA mmap_size={size}").fetchall()
            self._mapped = 0
        with self._driver.blobopen(table, "data", row_id, readonly=True) as blob:
            self._mapped += len(blob)
            return blob.read(most)
