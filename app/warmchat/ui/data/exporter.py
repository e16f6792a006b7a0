"""Exports chats from the window."""

import re
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QWidget

from warmchat.base.i18n import tr
from warmchat.base.progress import Report
from warmchat.chat.upkeep.import_export import FORMATS
from warmchat.ui.state.background import LongWork
from warmchat.ui.state.session import Session

KINDS = {
    "markdown": tr("As Markdown…"),
    "html": tr("As a web page…"),
    "json": tr("As JSON, with every branch…"),
}


class Exporter(QObject):
    """Asks for a file name, and exports the open chat or all chats in the background."""

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window

    def ask(self, kind: str, *, everything: bool) -> None:
        title = "Warmchat" if everything else self._session.chat.record.title
        name = re.sub(r'[\x00-\x1f\\/:*?"<>|]+', " ", title)[:60].strip(" .") or "chat"
        suggested, ending = Path.home() / f"{name}{FORMATS[kind]}", FORMATS[kind]
        if path := QFileDialog.getSaveFileName(self._window, tr("Export"), str(suggested), f"*{ending}")[0]:
            self.export(Path(path), kind, everything=everything)

    def export(self, path: Path, kind: str, *, everything: bool) -> None:
        import_export, chat_id, work = self._session.app.import_export, self._session.chat.id, LongWork(self)

        def write(report: Report) -> None:
            chat_ids = import_export.everything() if everything else [chat_id]
            import_export.export_to(path, import_export.exported(chat_ids, kind, report, several=everything))

        def tell(what: object) -> None:
            self._session.notice_posted.emit(str(what), None)

        work.progressed.connect(lambda progress: tell(progress.describe()) if progress.done else None)
        work.start(write, lambda _: tell(tr("Exported to {}.", path)), tell)
