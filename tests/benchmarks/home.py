"""Warmchat's folder, which lasts from one part of the benchmark to the next."""

import os
import shutil
import sqlite3
from contextlib import closing

from warmchat.base.paths import Paths


class Home:
    """Each part starts with no chats, and with a copy of a cache.db that has read the history.

    So no part finds its new text cached. The other files, such as Warmchat's measurements of speed, stay.
    """

    def __init__(self, folder):
        self.folder, self._kept = folder / "home", folder / "history.db"
        self._paths = Paths.under(self.folder)

    def erase(self):
        """Leave nothing, as on a new machine."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def reset(self, *, cached):
        self.folder.mkdir(parents=True, exist_ok=True)
        for database in (self._paths.chats_db, self._paths.cache_db):
            for file in self.folder.glob(f"{database.name}*"):
                file.unlink()
        for name in ("backups", "locks"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        if cached and self._kept.exists():
            shutil.copyfile(self._kept, self._paths.cache_db)
        os.sync()  # or the disk would be busy during the next measurement

    def keep_cache(self):
        """Make the present cache.db the one that later parts start with."""
        (written := self._kept.with_suffix(".part")).unlink(missing_ok=True)
        with (
            closing(sqlite3.connect(self._paths.cache_db)) as cache,
            closing(sqlite3.connect(written)) as copy,
        ):
            cache.backup(copy)
        written.replace(self._kept)
        os.sync()
