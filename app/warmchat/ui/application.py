"""The life of the Qt application."""

import signal
import sys
import traceback
from contextlib import closing, suppress
from functools import partial
from types import TracebackType

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from warmchat.chat.app import FAULTS, App
from warmchat.paths import Paths
from warmchat.ui import theme
from warmchat.ui.window import Window


def run() -> int:
    application = QApplication(["warmchat"])
    application.setApplicationName("Warmchat")
    theme.apply(application)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would never let Python see Ctrl+C
    try:
        app = App(Paths.default())
    except FAULTS as error:
        box = QMessageBox(QMessageBox.Icon.Critical, "Warmchat", str(error))
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
        raise
    with closing(app):
        window = Window(app)
        sys.excepthook = partial(_report, window, app.paths)
        window.show()
        status = application.exec()
        window.session.scheduler.shut_down()
    return status


def _report(
    window: Window, paths: Paths, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if isinstance(error, FAULTS):
        window.toast.say(str(error))
        return
    # The exception's own message is left out, since it may quote a chat.
    with suppress(OSError), paths.log("window").open("a", encoding="utf-8") as log:
        log.writelines([*traceback.format_tb(trace), f"{kind.__name__}\n\n"])
    traceback.print_exception(error)
    window.toast.say(f"Something went wrong ({kind.__name__}). The details are in {paths.logs}.")
