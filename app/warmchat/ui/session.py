"""The open chat, and what the user does to it. Views draw themselves from here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from warmchat.chat.app import App
from warmchat.chat.fallback import FellBackError
from warmchat.chat.open_chat import OpenChat, with_system_prompt
from warmchat.chat.turns import Turn
from warmchat.errors import WarmchatError
from warmchat.ui import theme
from warmchat.ui.forecaster import Forecaster
from warmchat.ui.idle_work import DraftReader, Warmer
from warmchat.ui.replies import Replies
from warmchat.ui.scheduler import Scheduler
from warmchat.words import tr
from warmchat_storage.records import Attachment

SETTLE_MS = 700


class Session(QObject):
    acting = Signal()  # a setting that is still being typed counts from now
    leaving = Signal()  # the open chat is about to be another
    opened = Signal()
    stored = Signal(str, str)  # a new chat has had its first message: its id before, and now
    changed = Signal()  # the open chat's messages, settings or reply
    list_changed = Signal()
    told = Signal(str, object)  # a sentence, and how to undo what it tells of, or None

    def __init__(self, app: App, prompts: dict[str, str], parent: QObject) -> None:
        """`prompts` has the system prompts that no stored chat has yet, under "" for a new one."""
        super().__init__(parent)
        self.app, self.prompts = app, prompts
        self.scheduler = Scheduler(self)
        self.scheduler.failed.connect(self._on_failure)
        self.replies = Replies(app, self.scheduler)
        self.replies.changed.connect(self._on_reply)
        self.replies.saved.connect(self.list_changed)
        self.replies.noticed.connect(lambda text: self.told.emit(text, None))
        self.chat, self.saved = self._blank(), False
        self.warmer, self.draft_reader = Warmer(app, self.scheduler), DraftReader(app, self.scheduler)
        self.warmer.read.connect(self.list_changed)
        self.leaving.connect(self.warmer.leave)
        self.changed.connect(
            lambda: self.warmer.keep_warm(self.chat if self.saved and not self.turn else None)
        )
        # The command line may write at any time, and every write touches the log.
        self._settle = QTimer(self, interval=SETTLE_MS, singleShot=True)
        self._settle.timeout.connect(self._on_written)
        self._watcher = QFileSystemWatcher([f"{app.paths.chats_db}-wal"], self)
        self._watcher.fileChanged.connect(lambda: self._settle.isActive() or self._settle.start())

    @property
    def turn(self) -> Turn | None:
        return self.replies.turn(self.chat.id)

    def forecaster(self, parent: QObject) -> Forecaster:
        return Forecaster(self.app, self.scheduler, parent)

    def open(self, chat_id: str | None, *, temporary: bool = False) -> None:
        """None opens a new chat, which is stored with its first message."""
        self.acting.emit()
        chat = self.app.chats.open(chat_id) if chat_id else self._blank(temporary=temporary)
        if chat.id != self.chat.id:
            self.leaving.emit()
            self.chat, self.saved = chat, chat_id is not None
            self.opened.emit()
            if chat.damage:
                self.told.emit(chat.damage[0], None)
        self.chat = chat
        self.changed.emit()

    def open_at(self, message_id: str) -> None:
        """Shows its branch, unless a reply is being written on another."""
        chat, message = self.app.chats.locate(message_id)
        if message not in chat.branch and not self.replies.turn(chat.id):
            self.app.chats.switch(message_id)
        self.open(chat.id)

    def fork(self, message_id: str) -> None:
        self.open(self.app.shelf.fork(message_id))
        self.list_changed.emit()

    def reload(self) -> None:
        chats = self.app.chats
        try:
            self.chat = (
                chats.open(self.chat.id) if self.saved else chats.resolve(self.chat.record, self.chat.tree)
            )
        except WarmchatError:  # deleted
            self.open(None)
        self.changed.emit()
        self.list_changed.emit()

    def send(self, text: str, attachments: Sequence[Attachment], on_stored: Callable[[], None]) -> None:
        self._before_writing()
        chats = self.app.chats
        if self.saved:
            message = chats.send(self.chat.id, text, attachments)
        else:
            system, temporary = self.chat.branch[0].text, self.chat.record.temporary
            message = chats.start(self.chat.settings, system, text, attachments, temporary=temporary)
            if not temporary:
                self.prompts.pop("", None)
        on_stored()
        self.answer(message.id)  # first, so that the engine need not wait for the drawing
        if message.chat_id != self.chat.id:
            self.stored.emit(self.chat.id, message.chat_id)
            self.open(message.chat_id)

    def answer(self, message_id: str, versions: int = 1) -> None:
        self._before_writing()
        self.replies.start(self.app.turns.answer(message_id, versions=versions))

    def regenerate(self) -> None:
        if not self.turn and (last := self.chat.branch[-1]).role != "system":
            self.answer(last.id)

    def go_on(self, message_id: str) -> None:
        self._before_writing()
        self.replies.start(self.app.turns.go_on(message_id))

    def stop(self) -> None:
        self.replies.stop(self.chat.id)

    def edit(self, message_id: str, text: str, *, keep_later: bool = False) -> None:
        if not self.saved:
            self.set_system_prompt(text)
            return
        self._before_writing()
        version = self.app.chats.edit(message_id, text, keep_later=keep_later)
        if version.role == "user":
            self.answer(version.id)
        else:
            self._after_change()

    def switch(self, message_id: str) -> None:
        if turn := self.turn:  # among the versions that are being written
            turn.shown = [version.id for version in turn.versions].index(message_id)
        else:
            self.app.chats.switch(message_id)
        self._after_change()

    def pin(self, message_id: str, pinned: bool) -> None:
        self.app.chats.pin(message_id, pinned)
        self.reload()

    def delete_message(self, message_id: str) -> None:
        self.app.chats.delete_message(message_id)
        self._after_change()
        self.told.emit(tr("Message deleted."), lambda: self._undelete(message_id))

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        """For this chat. New chats start with the model last chosen."""
        if self.saved:
            self.app.chats.change_settings(self.chat.id, changes, follow=True)
        else:
            self.chat = self.app.chats.changed(self.chat, changes, follow=True)
        if "model" in changes:
            self.app.defaults.set_last_model(changes["model"])
        self.reload()

    def set_system_prompt(self, text: str) -> None:
        if self.saved:
            self.app.chats.set_system_prompt(self.chat.id, text)
        else:
            self.chat = with_system_prompt(self.chat, text)
            self.prompts.update({} if self.chat.record.temporary else {"": text})
        self._after_change()

    def set_theme(self, name: str) -> None:
        self.app.preferences.set_theme(name)
        theme.appearance().choose(name)

    def set_zoom(self, percent: int) -> None:
        self.app.preferences.set_zoom(percent)
        theme.appearance().set_zoom(percent)

    def _blank(self, *, temporary: bool = False) -> OpenChat:
        return self.app.chats.blank(
            self.prompts.get("", self.app.preferences.system_prompt()), temporary=temporary, anywhere=True
        )

    def _on_failure(self, error: Exception) -> None:
        if not isinstance(error, FellBackError):
            return
        if error.chat_id == self.chat.id and not self.saved:
            self.change_settings(error.changes)
        self.reload()
        failure = self.replies.failures.get(self.chat.id)
        if not (failure and failure.error is error):  # then the transcript says it
            self.told.emit(str(error), None)

    def _before_writing(self) -> None:
        self.acting.emit()
        self.replies.save_unsaved(self.chat.id)

    def _after_change(self) -> None:
        self.replies.save_unsaved(self.chat.id)
        self.replies.failures.pop(self.chat.id, None)
        self.reload()

    def _undelete(self, message_id: str) -> None:
        self.open(self.app.chats.undelete_message(message_id))
        self.reload()

    def _on_reply(self, chat_id: str) -> None:
        if chat_id == self.chat.id:
            self.reload()
        else:
            self.list_changed.emit()

    def _on_written(self) -> None:
        if self.app.chats.written_elsewhere():
            self.reload()
