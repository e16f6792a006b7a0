"""Checks that the system can show a window, and then opens it."""

import os
import sys

from warmchat.base.errors import WarmchatError
from warmchat.base.system_packages import missing_qt_libraries

DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def launch() -> int:
    """Open the window, and return the exit status.

    Qt aborts the process if a library or the display is missing, so both are checked before it is imported.
    """
    if problem := missing_qt_libraries():
        raise WarmchatError(problem)
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        raise WarmchatError(
            "There is no display to open the window on; `warmchat --help` lists the commands."
        )

    reach_fcitx()
    from warmchat.ui.application import run

    return run()


def reach_fcitx() -> None:
    """Make the fcitx input method work, through its IBus interface.

    PySide6 has no plugin for fcitx, and cannot load the system's.
    """
    chosen = os.environ.get("QT_IM_MODULE") or os.environ.get("XMODIFIERS", "")
    if "fcitx" in chosen and "QT_IM_MODULES" not in os.environ:
        os.environ["QT_IM_MODULES"] = "fcitx;" + "wayland;" * ("WAYLAND_DISPLAY" in os.environ) + "ibus"
        os.environ.setdefault("IBUS_USE_PORTAL", "1")
