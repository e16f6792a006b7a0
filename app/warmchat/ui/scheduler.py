"""Gives the engine one task at a time, the most urgent first. The window never waits for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import partial
from threading import Event as Flag

from PySide6.QtCore import QObject, Signal

from warmchat.engine.protocol import Event, Token
from warmchat.progress import Progress
from warmchat.ui.background import Background

SHUTDOWN_SECONDS = 10


class Priority(IntEnum):
    TURN = auto()
    EDIT_FORECAST = auto()
    PREPARE = auto()
    FORECAST = auto()


@dataclass(eq=False)
class Task:
    priority: Priority
    chat_id: str
    model: str
    run: Callable[[Flag], Iterator[Event]]
    on_event: Callable[[Event], None] = lambda event: None
    on_end: Callable[[Exception | None], None] = lambda error: None
    stop: Flag = field(default_factory=Flag)


class Scheduler(QObject):
    progressed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._background = Background(self)
        self._waiting: list[Task] = []
        self.running: Task | None = None
        self.progress: Progress | None = None
        self._closed = False

    @property
    def idle(self) -> bool:
        return not self.running and not self._waiting

    def add(self, task: Task) -> None:
        self._waiting = [other for other in self._waiting if not _supersedes(task, other)]
        self._waiting.append(task)
        if self.running and _interrupts(task, self.running) and not self.running.stop.is_set():
            self.running.stop.set()
            if self.running.priority is Priority.PREPARE and not _supersedes(task, self.running):
                self._waiting.append(replace(self.running, stop=Flag()))
        self._start_next()

    def cancel(self, task: Task) -> None:
        task.stop.set()
        if task in self._waiting:
            self._waiting.remove(task)
            task.on_end(None)

    def shut_down(self) -> None:
        """Gives a running task a moment to save what it has."""
        self._closed = True
        if self.running:
            self.running.stop.set()
        self._background.wait(SHUTDOWN_SECONDS)

    def _start_next(self) -> None:
        if self.running or not self._waiting or self._closed:
            return
        self.running = task = min(self._waiting, key=lambda task: task.priority)
        self._waiting.remove(task)
        self._background.run(partial(self._work, task), partial(self._end, task), partial(self._end, task))

    def _work(self, task: Task) -> None:
        """On the worker's thread. Tokens after the first are fetched by the window, at its own pace."""
        streaming = False
        for event in task.run(task.stop):
            if not (streaming and isinstance(event, Token)):
                self._background.post(partial(self._deliver, task, event))
            streaming = isinstance(event, Token)

    def _deliver(self, task: Task, event: Event) -> None:
        if not self._closed:
            self.progress = event if isinstance(event, Progress) else None
            self.progressed.emit()
            task.on_event(event)

    def _end(self, task: Task, error: Exception | None) -> None:
        self.running = self.progress = None
        if not self._closed:
            task.on_end(error)
            self._start_next()
            self.progressed.emit()


def _supersedes(task: Task, other: Task) -> bool:
    if other.priority is Priority.PREPARE:
        return task.chat_id == other.chat_id and task.priority in (Priority.TURN, Priority.PREPARE)
    return other.priority is task.priority is not Priority.TURN


def _interrupts(task: Task, running: Task) -> bool:
    if running.priority is Priority.PREPARE:
        return task.priority < running.priority
    # A forecast is quick, unless it is loading a model that is no longer wanted.
    return running.priority is not Priority.TURN and task.model != running.model
