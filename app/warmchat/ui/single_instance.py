"""Allows one window for each data folder. A second launch brings the first window to the front."""

import hashlib
import os
import time
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

PATIENCE_SECONDS = 15  # how long to wait for another window that is still opening or closing


class SingleInstance(QObject):
    """A lock file in the data folder, and a local socket on which later launches contact its holder."""

    woken = Signal()  # the app was launched again

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._name = "warmchat-" + hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self._lock = QLockFile(str(folder / "window.lock"))
        self._lock.setStaleLockTime(0)  # the lock is stale only when its process has ended, however old
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._answer)

    def claim(self) -> bool:
        """Return True if this process should open a window, or False if it woke another one.

        The result is also True if neither the lock nor its holder is available: two windows beat none.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._lock.tryLock(50):
            if self._wake_other():
                return False
            if self._lock.error() != QLockFile.LockError.LockFailedError or time.monotonic() > deadline:
                return True
        QLocalServer.removeServer(self._name)
        self._server.listen(self._name)
        return True

    def stop_answering(self) -> None:
        self._server.close()

    def release(self) -> None:
        self._server.close()
        self._lock.unlock()

    def _wake_other(self) -> bool:
        """Return whether another window accepted the connection."""
        socket = QLocalSocket()
        socket.connectToServer(self._name)
        return socket.waitForConnected(200)

    def _answer(self) -> None:
        self._server.nextPendingConnection().deleteLater()
        self.woken.emit()
