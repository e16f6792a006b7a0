"""Opening the window."""

import os
import sys

from warmchat.base.errors import WarmchatError
from warmchat.base.system_packages import missing_qt_libraries

DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def launch() -> int:
    """Checks first what Qt would abort on, which is why Qt is imported only afterwards."""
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
    """PySide6 has no plugin for fcitx, and cannot load the system's. But fcitx also answers as IBus."""
    chosen = os.environ.get("QT_IM_MODULE") or os.environ.get("XMODIFIERS", "")
    if "fcitx" in chosen and "QT_IM_MODULES" not in os.environ:
        os.environ["QT_IM_MODULES"] = "fcitx;" + "wayland;" * ("WAYLAND_DISPLAY" in os.environ) + "ibus"
        os.environ.setdefault("IBUS_USE_PORTAL", "1")
