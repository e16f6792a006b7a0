"""Small JSON files with a checksum, for what can be worked out again if a file is lost or damaged."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash


def read(file: Path) -> Any:
    """The stored value, or None if the file is missing or damaged."""
    with suppress(OSError):
        check, _, text = file.read_bytes().partition(b"\n")
        if check == xxhash.xxh3_64_hexdigest(text).encode():
            return json.loads(text)
    return None


def write(file: Path, value: object) -> None:
    """Store a value, privately, in a folder of the cache folder. A failure is ignored."""
    text = json.dumps(value).encode()
    with suppress(OSError):
        file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.touch(0o600)
        file.write_bytes(xxhash.xxh3_64_hexdigest(text).encode() + b"\n" + text)
