"""The replies that are being written, or wait to be, in any chat."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from warmchat.chat.app import App
from warmchat.chat.turns import Turn
from warmchat.engine.protocol import Event, Finished, Notice, Token
from warmchat.ui.scheduler import Priority, Scheduler, Task

# Drawing takes processor time from the model, so text arrives in small batches.
REFRESH_MS = 100


@dataclass(frozen=True)
class Failure:
    error: Exception
    retry_id: str | None  # the message to answer again, if nothing of the reply arrived


class Replies(QObject):
    changed = Signal(str)  # in this chat, a reply began, ended or failed
    grew = Signal()
    noticed = Signal(str)

    def __init__(self, app: App, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._app, self._scheduler = app, scheduler
        self._active: dict[str, tuple[Turn, Task]] = {}
        self._noticed: set[tuple[str, str]] = set()
        self.failures: dict[str, Failure] = {}
        self._refresh = QTimer(self, interval=REFRESH_MS)
        self._refresh.timeout.connect(self.grew)

    def turn(self, chat_id: str) -> Turn | None:
        return self._active[chat_id][0] if chat_id in self._active else None

    def is_queued(self, chat_id: str) -> bool:
        running = self._scheduler.running
        return running is not None and running.priority is Priority.TURN and running.chat_id != chat_id

    def start(self, turn: Turn) -> None:
        chat_id, model = turn.reply.chat_id, turn.request.job.settings.model
        run = partial(self._app.turns.run, turn)
        task = Task(
            Priority.TURN, chat_id, model, run, partial(self._on_event, turn), partial(self._on_end, turn)
        )
        self._active[chat_id] = (turn, task)
        self.failures.pop(chat_id, None)
        self._scheduler.add(task)
        self.changed.emit(chat_id)

    def stop(self, chat_id: str) -> None:
        if chat_id in self._active:
            self._scheduler.cancel(self._active[chat_id][1])

    def _on_event(self, turn: Turn, event: Event) -> None:
        chat_id = turn.reply.chat_id
        if isinstance(event, Token):
            self._refresh.start()
            self.changed.emit(chat_id)
        elif isinstance(event, Finished):  # saving goes on, but the user need not wait for it
            self._release(turn)
        elif isinstance(event, Notice) and (chat_id, event.text) not in self._noticed:
            self._noticed.add((chat_id, event.text))
            self.noticed.emit(event.text)

    def _on_end(self, turn: Turn, error: Exception | None) -> None:
        reply = turn.reply
        if error and not reply.finished:
            self.failures[reply.chat_id] = Failure(error, None if reply.stored else turn.question.id)
        elif reply.finished and not self.turn(reply.chat_id):
            self._prepare(turn)
        self._release(turn)

    def _prepare(self, turn: Turn) -> None:
        chat_id, model = turn.reply.chat_id, turn.request.job.settings.model
        run = partial(self._app.turns.prepare, turn.reply.id)
        self._scheduler.add(
            Task(Priority.PREPARE, chat_id, model, run, on_end=lambda _: self.changed.emit(chat_id))
        )

    def _release(self, turn: Turn) -> None:
        if self.turn(turn.reply.chat_id) is turn:
            del self._active[turn.reply.chat_id]
        if not any(other.reply.token_count for other, _ in self._active.values()):
            self._refresh.stop()
        self.changed.emit(turn.reply.chat_id)
