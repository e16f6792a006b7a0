"""The tables of cache.db. It has no migrations: raise FORMAT, and the file is rebuilt."""

from sqlalchemy import (
    CTE,
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    select,
)

FORMAT = 1
PAGE_SIZE = 65536  # with 4 KiB pages a restore takes several times as long

metadata = MetaData()

segments = Table(
    "segments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("parent", LargeBinary, nullable=False, index=True),
    Column("checksum", LargeBinary, nullable=False),
    Column("size", Integer, nullable=False),
    Column("used_at", Float, nullable=False),
    Column("tokens", LargeBinary, nullable=False),
)

# Apart from `segments`, because SQLite rewrites a whole row to change one column.
segment_data = Table(
    "segment_data",
    metadata,
    Column("id", Integer, ForeignKey("segments.id", ondelete="CASCADE"), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("id", Integer, ForeignKey("segments.id", ondelete="CASCADE"), primary_key=True),
    Column("checksum", LargeBinary, nullable=False),
    Column("size", Integer, nullable=False),
    Column("lasting", Boolean, nullable=False),
)

# In parts, because SQLite limits the size of one value.
checkpoint_parts = Table(
    "checkpoint_parts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column(
        "checkpoint", Integer, ForeignKey("checkpoints.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("data", LargeBinary, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Integer, primary_key=True),  # the highest was saved last
    Column("chat_id", Text, nullable=False),
    Column("message_id", Text, nullable=False, index=True),
    Column("stage", Text, nullable=False),
    Column("root", LargeBinary, nullable=False),
    Column("shifted", Boolean, nullable=False),
    Column("origin", JSON, nullable=False),
    Column("tip", LargeBinary, nullable=False, index=True),
    Column("complete", Boolean, nullable=False),
)

holds = Table(
    "holds",
    metadata,
    Column("snapshot", Integer, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
    Column("checkpoint", Integer, ForeignKey("checkpoints.id", ondelete="CASCADE"), nullable=False),
    Column("age", Integer, nullable=False),  # 0 for the checkpoint nearest the tip
)

known_models = Table(
    "known_models",
    metadata,
    Column("stamp", Text, nullable=False),
    Column("outline", Text, nullable=False),
    Column("digest", Text, nullable=False),
)


def ancestry(tips: Select[bytes]) -> Select[bytes]:
    """The keys of these segments and of all that come before them."""
    chain: CTE = select(segments.c.key).where(segments.c.key.in_(tips)).cte(recursive=True, nesting=True)
    return select(chain.union(select(segments.c.parent).where(segments.c.key == chain.c.key)).c.key)
