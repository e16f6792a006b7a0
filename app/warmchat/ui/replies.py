"""The replies that are being written, or wait to be, in any chat."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from warmchat.chat.app import App
from warmchat.chat.reply import Reply
from warmchat.chat.turns import Turn
from warmchat.engine.protocol import Event, Finished, Notice, Queued, Token, Wait, unwrap
from warmchat.progress import Progress
from warmchat.ui.scheduler import Kind, Scheduler, Task
from warmchat.words import tr

# Drawing takes processor time from the model, so text arrives in small batches.
REFRESH_MS = 100


@dataclass(frozen=True)
class Failure:
    error: Exception
    retry_id: str | None  # the message to answer again, if nothing of the reply arrived
    unsaved: Reply | None = None  # it is on screen, and nowhere else


class Replies(QObject):
    changed = Signal(str)  # in this chat, a reply began, ended or failed
    grew = Signal()
    saved = Signal()  # a chat may have become warm
    noticed = Signal(str)

    def __init__(self, app: App, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._app, self._scheduler = app, scheduler
        self._active: dict[str, tuple[Turn, Task]] = {}
        self._noticed: set[tuple[str, str]] = set()
        self.failures: dict[str, Failure] = {}
        self._refresh = QTimer(self, interval=REFRESH_MS)
        self._refresh.timeout.connect(self.grew)

    @property
    def chat_ids(self) -> set[str]:
        return set(self._active)

    def turn(self, chat_id: str) -> Turn | None:
        return self._active[chat_id][0] if chat_id in self._active else None

    def status(self, chat_id: str) -> Progress | Wait:
        """What a reply that has no words yet is waiting for."""
        status = self._active[chat_id][1].status
        if isinstance(status, Queued) and status.reason is not Wait.MOMENT:
            return status.reason
        return status if isinstance(status, Progress) else self._scheduler.progress(chat_id) or Wait.MOMENT

    def save_unsaved(self, chat_id: str | None = None) -> None:
        """Of that chat, or of all. Raises if the disk still refuses."""
        for failed_in, failure in list(self.failures.items()):
            if (reply := failure.unsaved) and chat_id in (None, failed_in):
                reply.rescue()
                if reply.failure and self._app.chats.exists(failed_in):
                    raise reply.failure
                del self.failures[failed_in]
                self.changed.emit(failed_in)

    def start(self, turn: Turn) -> None:
        chat_id, run = turn.reply.chat_id, partial(self._app.turns.run, turn)
        on_event, on_end = partial(self._on_event, turn), partial(self._on_end, turn)
        task = Task(Kind.TURN, chat_id, run, on_event, on_end, follows_on=not turn.request.job.repeated)
        self._active[chat_id] = (turn, task)
        self.failures.pop(chat_id, None)
        self._scheduler.add(task)
        self.changed.emit(chat_id)

    def stop(self, chat_id: str) -> None:
        if chat_id in self._active:
            self._scheduler.cancel(self._active[chat_id][1])

    def _on_event(self, turn: Turn, event: Event) -> None:
        chat_id, (_, event) = turn.reply.chat_id, unwrap(event)
        if isinstance(event, Token):
            self._refresh.start()
            self.grew.emit()
        elif isinstance(event, Finished):
            if turn.finished and not turn.reply.failure:  # saving goes on, but the user need not wait for it
                self._release(turn)
            else:
                self.changed.emit(chat_id)
        elif isinstance(event, Notice) and (chat_id, event.text) not in self._noticed:
            self._noticed.add((chat_id, event.text))
            self.noticed.emit(tr(event.text))

    def _on_end(self, turn: Turn, error: Exception | None) -> None:
        reply = turn.reply
        if reply.failure:
            self.failures[reply.chat_id] = Failure(reply.failure, None, reply)
        elif error and not turn.finished:
            self.failures[reply.chat_id] = Failure(error, None if reply.stored else turn.question.id)
        elif reply.finished and self.turn(reply.chat_id) in (None, turn):
            self._prepare(reply.chat_id, reply.id)
        if error or self.turn(reply.chat_id) is turn:
            self._release(turn)

    def _prepare(self, chat_id: str, reply_id: str) -> None:
        run = partial(self._app.turns.prepare, reply_id)
        self._scheduler.add(Task(Kind.PREPARE, chat_id, run, on_end=lambda _: self.saved.emit()))

    def _release(self, turn: Turn) -> None:
        if self.turn(turn.reply.chat_id) is turn:
            del self._active[turn.reply.chat_id]
        if not self._active:
            self._refresh.stop()
        self.changed.emit(turn.reply.chat_id)
