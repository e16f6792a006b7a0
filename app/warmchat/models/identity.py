"""Telling models apart by their content."""

from collections.abc import Callable, Sequence
from pathlib import Path

import xxhash

from warmchat.models.header import Header

CHUNK = 2**22


def stamp(shards: Sequence[Path]) -> str:
    """Changes whenever the files may have. Empty if one is missing."""
    try:
        stats = [shard.stat() for shard in shards]
    except OSError:
        return ""
    return " ".join(f"{s.st_dev}:{s.st_ino}:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in stats)


def outline(header: Header) -> str:
    """Cheap, and equal for equal models; but a fine-tune can share it too."""
    return f"{header.size}:{header.digest}"


def content_digest(shards: Sequence[Path], advance: Callable[[int], None]) -> str:
    digest = xxhash.xxh3_128()
    buffer = memoryview(bytearray(CHUNK))
    for shard in shards:
        with shard.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                digest.update(buffer[:count])
                advance(count)
    return digest.hexdigest()
