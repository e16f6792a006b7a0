"""Finds the files (shards) of a model that is split into several."""

import re
from pathlib import PurePath
from typing import TypeVar

SHARD_NAME = re.compile(r"(.*)-\d{5}-of-(\d{5})\.gguf")
P = TypeVar("P", bound=PurePath)


def shards_of(path: P) -> tuple[P, ...]:
    """All the files of a model, given any of them."""
    if match := SHARD_NAME.fullmatch(path.name):
        names = [f"{match[1]}-{number:05}-of-{match[2]}.gguf" for number in range(1, int(match[2]) + 1)]
        return tuple(path.with_name(name) for name in names) or (path,)
    return (path,)
