"""Running a turn on another thread, and holding up the databases that it needs."""

import sqlite3
import threading
from contextlib import closing, contextmanager

from tests.support.driver import result_of
from tests.support.waiting import until


class Running:
    """A turn that runs on a thread of its own. `events` and `error` can be read at any time."""

    def __init__(self, app, turn):
        self.turn, self.stop, self.events, self.error = turn, threading.Event(), [], None
        self._thread = threading.Thread(target=self._run, args=(app,), daemon=True)
        self._thread.start()

    @property
    def ended(self):
        return not self._thread.is_alive()

    def wait_for(self, kind, condition=lambda event: True, seconds=20):
        until(lambda: any(isinstance(e, kind) and condition(e) for e in list(self.events)), seconds=seconds)
        return self

    def wait(self, seconds=20):
        until(lambda: self.ended, seconds=seconds)
        return self

    def result(self):
        assert self.wait().error is None
        return result_of(self.turn)

    def _run(self, app):
        try:
            for event in app.turns.run(self.turn, self.stop):
                self.events.append(event)
        except Exception as error:
            self.error = error


@contextmanager
def locked(file, *, against_readers=False):
    """Hold a database's write lock, as another program would."""
    with closing(sqlite3.connect(file, 20, isolation_level=None)) as database:
        if against_readers:
            database.execute("PRAGMA locking_mode=EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")
        yield
