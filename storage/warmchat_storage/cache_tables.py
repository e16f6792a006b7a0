"""The tables of cache.db. There are no migrations: increase FORMAT, and the file is rebuilt."""

import json
from typing import Any

import xxhash
from sqlalchemy import (
    CTE,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    TypeDecorator,
    case,
    select,
)

from warmchat_storage.errors import DamagedError
from warmchat_storage.records import API_OWNER

FORMAT = 3
LACKS_ONLY_TABLES = (0, 2)  # a file of these formats is completed, and not rebuilt
PAGE_SIZE = 65536  # with 4 KiB pages a restore takes several times as long


class CheckedJson(TypeDecorator[Any]):
    """A JSON column with a checksum, which is verified on every read. Segments have their own checksums."""

    impl, cache_ok = LargeBinary, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes:
        text = json.dumps(value).encode()
        return xxhash.xxh3_64_digest(text) + text

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        if not isinstance(value, bytes) or xxhash.xxh3_64_digest(value[8:]) != value[:8]:
            raise DamagedError("The cache is damaged.")
        return json.loads(value[8:])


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

# Kept separate from `segments`, because SQLite rewrites a whole row to change one column.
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

# A checkpoint's data is split into parts, because SQLite limits the size of one value.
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
    Column("origin", CheckedJson, nullable=False),
    Column("tip", LargeBinary, nullable=False, index=True),
    Column("complete", Boolean, nullable=False),
)

# Which snapshots need which checkpoints. A checkpoint that is not lasting is deleted once none holds it.
holds = Table(
    "holds",
    metadata,
    Column("snapshot", Integer, ForeignKey("snapshots.id", ondelete="CASCADE"), nullable=False),
    Column("checkpoint", Integer, ForeignKey("checkpoints.id", ondelete="CASCADE"), nullable=False),
    Column("age", Integer, nullable=False),  # 0 for the checkpoint nearest the tip
)

pictures = Table(
    "pictures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("used_at", Float, nullable=False),
    Column("layout", LargeBinary, nullable=False),
)

embeddings = Table(
    "embeddings",
    metadata,
    Column("id", Integer, ForeignKey("pictures.id", ondelete="CASCADE"), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Which chats have used which pictures. A picture is deleted once the last of its chats is erased.
picture_uses = Table(
    "picture_uses",
    metadata,
    Column("picture", Integer, ForeignKey("pictures.id", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, primary_key=True),  # as in OWNER
    sqlite_with_rowid=False,
)

known_models = Table(
    "known_models",
    metadata,
    Column("stamp", Text, nullable=False),
    Column("outline", Text, nullable=False),
    Column("digest", Text, nullable=False),
)


# The chat that a snapshot counts towards. All API requests count as one owner.
OWNER = case((snapshots.c.chat_id.startswith(API_OWNER), API_OWNER), else_=snapshots.c.chat_id)


def ancestry(tips: Select[bytes]) -> Select[bytes]:
    """Select the keys of these segments and of all their ancestors."""
    chain: CTE = select(segments.c.key).where(segments.c.key.in_(tips)).cte(recursive=True, nesting=True)
    return select(chain.union(select(segments.c.parent).where(segments.c.key == chain.c.key)).c.key)
