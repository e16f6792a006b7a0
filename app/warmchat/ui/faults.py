"""Shows the user any uncaught exception, from any thread."""

import sys
import threading
from collections.abc import Callable
from functools import partial

from warmchat.base import crash_log
from warmchat.base.i18n import joined, tr
from warmchat.base.paths import Paths
from warmchat.chat.app import FAULTS
from warmchat.ui.state.background import Background
from warmchat_storage.errors import DamagedError


def show_all(paths: Paths, background: Background, say: Callable[[str], None]) -> None:
    """Install exception hooks that call `say` with a message, on the UI thread."""

    def report(error: BaseException | None) -> None:
        if error:
            background.post(partial(say, explained(paths, error)))

    sys.excepthook = lambda kind, error, trace: report(error)
    threading.excepthook = lambda failure: report(failure.exc_value)


def explained(paths: Paths, error: BaseException) -> str:
    """The message to show for an error. An unexpected error is also written to the crash log."""
    if isinstance(error, DamagedError):
        return joined(str(error), tr("Restart Warmchat to recover your chats."))
    return str(error) if isinstance(error, FAULTS) else crash_log.record(paths, "window", error)
