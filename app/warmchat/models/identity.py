"""Ways to tell model files apart: by file status, by header, and by a hash of their whole content."""

from collections.abc import Callable, Sequence
from pathlib import Path

import xxhash

from warmchat.models.header import Header

CHUNK = 2**22


def stamp(shards: Sequence[Path]) -> str:
    """A string that changes whenever the files may have changed. It is empty if a file is missing."""
    try:
        stats = [shard.stat() for shard in shards]
    except OSError:
        return ""
    return " ".join(f"{s.st_dev}:{s.st_ino}:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in stats)


def outline(header: Header) -> str:
    """A cheap key made of the size and header hash. Identical models share it, but so may a fine-tune."""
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
