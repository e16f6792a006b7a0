"""A little disk space held back. SQLite needs some even to read, and a full disk must not lock chats away."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

SIZE = 2**18


def keep(folder: Path) -> None:
    with suppress(OSError):
        if not (file := folder / "reserve").exists() and shutil.disk_usage(folder).free > 4 * SIZE:
            file.touch(0o600)
            file.write_bytes(os.urandom(SIZE))  # a file system that compresses would store no zeros


def release(folder: Path) -> None:
    with suppress(OSError):
        (folder / "reserve").unlink()
