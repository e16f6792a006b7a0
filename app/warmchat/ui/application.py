"""The life of the Qt application."""

import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from types import TracebackType

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from warmchat.chat.app import FAULTS, App
from warmchat.heap import lasting
from warmchat.paths import Paths
from warmchat.ui import language
from warmchat.ui.single_instance import SingleInstance
from warmchat.words import tr


def run() -> int:
    application = QApplication(["warmchat"])
    application.setApplicationName("Warmchat")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would never let Python see Ctrl+C
    try:
        app = App(Paths.default())
    except FAULTS as error:
        box = QMessageBox(QMessageBox.Icon.Critical, "Warmchat", str(error))
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
        raise
    with closing(app):
        instance = SingleInstance(app.paths.data)
        return _show_window(application, app, instance) if instance.claim() else 0


def _show_window(application: QApplication, app: App, instance: SingleInstance) -> int:
    language.install(application, app.preferences.language())
    with lasting():
        from warmchat.ui.window import Window

        window = Window(app)
    sys.excepthook = partial(_report, window.toast.say, app.paths)
    instance.woken.connect(window.come_forward)
    window.show()
    status = application.exec()
    instance.stop_answering()
    window.session.scheduler.shut_down()
    instance.release()
    return status


def _report(
    say: Callable[[str], None],
    paths: Paths,
    kind: type[BaseException],
    error: BaseException,
    trace: TracebackType | None,
) -> None:
    if isinstance(error, FAULTS):
        say(str(error))
        return
    # The exception's own message is left out, since it may quote a chat.
    with suppress(OSError), paths.log("window").open("a", encoding="utf-8") as log:
        log.writelines([*traceback.format_tb(trace), f"{kind.__name__}\n\n"])
    traceback.print_exception(error)
    say(tr("Something went wrong ({}). The details are in {}.", kind.__name__, paths.logs))
