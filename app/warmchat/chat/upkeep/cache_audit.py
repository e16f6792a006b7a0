"""Verification of the checksums and links in cache.db."""

from warmchat.cache.pictures import verified
from warmchat.cache.segments import checksum, segment_key
from warmchat_storage.cache_reader import CacheReader
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import DamagedError
from warmchat_storage.records import Segment


def audit(store: CacheStore) -> list[str]:
    """Check the whole cache and remove whatever is damaged. Return a description of each problem."""
    try:
        with store.reading() as reader:
            if faults := reader.structure_faults():
                raise DamagedError(faults[0])
            segments = reader.all_segments()
            damaged = [segment for segment in segments if not _is_intact(reader, segment)]
            spoilt = [s.key for s in segments if s.checkpoint_size and not _has_intact_checkpoint(reader, s)]
            pictures = [key for key in reader.picture_keys() if not _is_intact_picture(reader, key)]
            untidy = _bookkeeping_faults(reader, segments)
        for segment in damaged:
            store.discard_segment(segment)
        for key in spoilt:
            store.discard_checkpoint(key)
        for key in pictures:
            store.discard_picture(key)
    except DamagedError:
        return ["the file was damaged"]
    if untidy:
        store.clear()
    counts = {"damaged segments": len(damaged), "damaged checkpoints": len(spoilt)}
    counts |= {"damaged pictures": len(pictures), **untidy}
    return [f"{name}: {count}" for name, count in counts.items() if count]


def _is_intact(reader: CacheReader, segment: Segment) -> bool:
    named_right = segment.key == segment_key(segment.parent, segment.tokens)
    return named_right and segment.checksum == checksum(segment.key, reader.data(segment.key))


def _has_intact_checkpoint(reader: CacheReader, segment: Segment) -> bool:
    checkpoint = reader.checkpoint(segment.key)
    return checkpoint.checksum == checksum(segment.key, checkpoint.data)


def _is_intact_picture(reader: CacheReader, key: bytes) -> bool:
    return all(verified(key, each) for each in (reader.layout(key), reader.embedding(key)) if each)


def _bookkeeping_faults(reader: CacheReader, segments: list[Segment]) -> dict[str, int]:
    """Count broken snapshots, and the segments and checkpoints that no snapshot refers to."""
    parents = {segment.key: segment.parent for segment in segments}
    roots: dict[bytes, bytes] = {}  # the root of each segment that a snapshot refers to
    broken = 0
    for snapshot in reader.all_snapshots():
        key, walked = snapshot.tip, set()
        while key in parents and key not in roots and key not in walked:
            walked.add(key)
            key = parents[key]
        root = roots.get(key, key)
        roots.update(dict.fromkeys(walked, root))
        broken += root != snapshot.root or snapshot.tip not in parents
    counts = {
        "snapshots with a missing segment": broken,
        "segments that no snapshot needs": len(parents) - len(roots),
        "checkpoints that no snapshot needs": reader.unheld_checkpoints(),
    }
    return {name: count for name, count in counts.items() if count}
