"""Deleting and evicting from cache.db, while keeping segments, checkpoints and snapshots consistent."""

from collections.abc import Iterator, Sequence
from itertools import chain

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, select, update

from warmchat_storage import cached_pictures
from warmchat_storage.cache_tables import OWNER, PAGE_SIZE, ancestry, checkpoints, holds, segments, snapshots
from warmchat_storage.records import API_OWNER, DRAFT_MODEL_SUFFIX

_child = segments.alias()
IS_LEAF = ~exists().where(_child.c.parent == segments.c.key)
PARENT_IF_UNNEEDED = select(segments.c.parent).where(
    segments.c.key == bindparam("key"), IS_LEAF, ~exists().where(snapshots.c.tip == segments.c.key)
)
# A chat's draft model has a newest snapshot of its own.
NEWEST_OF_EACH_CHAT = select(func.max(snapshots.c.id)).group_by(
    snapshots.c.chat_id, snapshots.c.message_id.endswith(DRAFT_MODEL_SUFFIX)
)


def remove_snapshots(connection: Connection, *which: ColumnElement[bool]) -> int:
    """Delete snapshots, and the segments that only they needed. Returns the number of snapshots deleted."""
    tips = connection.scalars(select(snapshots.c.tip).where(*which)).all()
    connection.execute(delete(snapshots).where(*which))
    for tip in tips:
        prune(connection, tip)
    remove_unheld_checkpoints(connection)
    return len(tips)


def prune(connection: Connection, key: bytes) -> None:
    """Delete a segment and then its ancestors, stopping at the first that has a child or a snapshot."""
    while (parent := connection.scalar(PARENT_IF_UNNEEDED, {"key": key})) is not None:
        connection.execute(delete(segments).filter_by(key=key))
        key = parent


def remove_unheld_checkpoints(connection: Connection) -> None:
    unheld = checkpoints.c.id.not_in(select(holds.c.checkpoint))
    connection.execute(delete(checkpoints).where(~checkpoints.c.lasting, unheld))


def remove_subtree(connection: Connection, key: bytes, parent: bytes) -> None:
    below = select(segments.c.key).filter_by(key=key).cte(recursive=True, nesting=True)
    below = below.union(select(segments.c.key).where(segments.c.parent == below.c.key))
    _remove_tail(connection, connection.scalars(select(below)).all(), parent)
    remove_unheld_checkpoints(connection)


def evict(connection: Connection, limit: int) -> None:
    """Evict until the pages in use take at most `limit` bytes, or nothing is left to evict."""
    steps = chain(
        cached_pictures.evict(connection, limit * cached_pictures.MOST_OF_BUDGET),
        _eviction_steps(connection),
        cached_pictures.evict(connection, 0),
    )
    while _bytes_in_use(connection) > limit and next(steps, False):
        pass
    remove_unheld_checkpoints(connection)


def _eviction_steps(connection: Connection) -> Iterator[bool]:
    """Evict one item per step: old branches, API prompts, checkpoints of earlier turns, and then chats."""
    current = select(snapshots.c.tip).where(snapshots.c.id.in_(NEWEST_OF_EACH_CHAT))
    for tips in (current, current.where(OWNER != API_OWNER)):
        yield from _remove_leaves(connection, spared=set(connection.scalars(ancestry(tips))))
    needed = select(holds.c.checkpoint).where(holds.c.age < 2, holds.c.snapshot.in_(NEWEST_OF_EACH_CHAT))
    earlier = (
        select(checkpoints.c.id).join(segments).where(~checkpoints.c.lasting, checkpoints.c.id.not_in(needed))
    )
    for checkpoint in connection.scalars(earlier.order_by(segments.c.used_at, segments.c.id)).all():
        connection.execute(delete(checkpoints).filter_by(id=checkpoint))
        yield True
    yield from _remove_leaves(connection, spared=set())


def _remove_leaves(connection: Connection, spared: set[bytes]) -> Iterator[bool]:
    """Evict segments, least recently used first.

    Using a segment marks its ancestors as used too, so a branch is evicted before the prefix that it shares.
    """
    order = select(segments.c.key, segments.c.parent).order_by(segments.c.used_at, segments.c.id.desc())
    for key, parent in connection.execute(order).all():
        if key not in spared:
            remove_subtree(connection, key, parent)
            yield True


def _remove_tail(connection: Connection, keys: Sequence[bytes], parent: bytes) -> None:
    """Delete segments. Snapshots that ended in them move back to `parent`, so their prefix is kept."""
    connection.execute(update(snapshots).where(snapshots.c.tip.in_(keys)).values(tip=parent, complete=False))
    connection.execute(delete(snapshots).where(snapshots.c.tip == parent, snapshots.c.root == parent))
    connection.execute(delete(segments).where(segments.c.key.in_(keys)))


def _bytes_in_use(connection: Connection) -> int:
    pages = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
    return int(connection.exec_driver_sql(pages).scalar_one()) * PAGE_SIZE
