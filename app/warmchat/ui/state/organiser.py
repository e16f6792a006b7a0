"""Actions on whole chats."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from warmchat.base.i18n import joined, tr
from warmchat.ui.state.background import Background
from warmchat.ui.state.session import Session
from warmchat_storage.records import is_temporary


class Organiser(QObject):
    """Renames, pins, archives, deletes and erases chats. Archiving and deleting offer an Undo."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._background = session, Background(self)
        self._chats, self._organising = session.app.chats, session.app.organising

    def rename(self, chat_id: str, title: str) -> None:
        self._session.write(partial(self._organising.rename, chat_id, title))

    def toggle_pin(self, chat_id: str) -> None:
        if self._lasts(chat_id):
            self._session.write(
                partial(self._organising.pin, chat_id, not self._chats.record(chat_id).pinned)
            )

    def toggle_archive(self, chat_id: str) -> None:
        if not self._lasts(chat_id):
            return
        archived = not self._chats.record(chat_id).archived
        told = tr("Chat archived.") if archived else tr("Chat taken out of the archive.")
        self._with_undo(
            partial(self._organising.archive, chat_id, archived), told, self.toggle_archive, chat_id
        )

    def delete(self, chat_id: str) -> None:
        self._session.replies.stop(chat_id)
        told = tr("Chat moved to the trash.")
        self._with_undo(partial(self._chats.delete, chat_id), told, self.restore, chat_id)

    def restore(self, chat_id: str) -> None:
        self._session.write_and_open(partial(self._chats.undelete, chat_id))

    def erase(self, chat_id: str) -> None:
        self._slowly(partial(self._chats.delete, chat_id, forever=True), tr("Chat deleted for good."))

    def empty_trash(self) -> None:
        self._slowly(self._organising.empty_trash, tr("The trash is empty."))

    def _with_undo(
        self, change: Callable[[], None], told: str, undo: Callable[[str], None], chat_id: str
    ) -> None:
        self._session.write(change, lambda: self._session.notice_posted.emit(told, partial(undo, chat_id)))

    def _lasts(self, chat_id: str) -> bool:
        """Return False, and tell the user why, if the chat is temporary."""
        if is_temporary(chat_id):
            self._session.notice_posted.emit(tr("A temporary chat cannot be pinned or archived."), None)
        return not is_temporary(chat_id)

    def _slowly(self, work: Callable[[], None], told: str) -> None:
        """Run an erasure in the background, and then show `told` or the error."""

        def tell(what: object) -> None:
            self._session.list_changed.emit()
            self._session.notice_posted.emit(
                str(what or joined(told, *self._session.app.backup_service.beyond_erasing())), None
            )

        self._session.notice_posted.emit(tr("Erasing…"), None)
        self._background.run(work, tell, tell)
