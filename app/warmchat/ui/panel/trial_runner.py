"""The control that runs a trial: a cache quality check or a speed tuning run."""

import threading
from collections.abc import Callable, Iterator

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from warmchat.base.i18n import tr
from warmchat.base.progress import Progress
from warmchat.engine.protocol import Event
from warmchat.engine.trial_results import Compared, Tuned
from warmchat.ui.state.session import Session
from warmchat.ui.state.task_runner import Kind, Task
from warmchat.ui.widgets.basic import button, column, label, row, say
from warmchat.ui.widgets.painted import Bar

Run = Callable[[threading.Event], Iterator[Event]]


class TrialRunner(QWidget):
    """A button that starts or cancels a trial, with a progress bar. It emits `found` with the result."""

    found = Signal(object)  # Compared or Tuned

    def __init__(self, session: Session, action: str, make: Callable[[], Run]) -> None:
        super().__init__()
        self._task_runner, self._action, self._make = session.task_runner, action, make
        self._task: Task | None = None
        self.button = button(action, self._start_or_cancel, "primary")
        self.status, self._bar = label(look="note", wrap=True), Bar()
        top = row(self.button, self.status, spacing=12)
        top.setStretch(1, 1)
        self.setLayout(column(top, self._bar))
        self._bar.hide()

    @property
    def running(self) -> bool:
        return self._task is not None

    def _start_or_cancel(self) -> None:
        if self._task:
            self._task_runner.cancel(self._task)
            return
        self._task = Task(Kind.TRIAL, "", self._make(), self._on_event, self._on_end)
        self._task_runner.add(self._task)
        self.button.setText(tr("Cancel"))
        say(self.status, tr("Starting…"), "note")
        self._bar.show_shares()
        self._bar.show()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.status.setText(event.describe())
            self._bar.show_shares((event.fraction, "accent"))
        elif isinstance(event, Compared | Tuned):
            self.found.emit(event)

    def _on_end(self, error: Exception | None) -> None:
        cancelled = self._task is not None and self._task.stop.is_set()
        say(
            self.status,
            str(error or (tr("Cancelled.") if cancelled else " ")),
            "warning" if error else "note",
        )
        self._task = None
        self.button.setText(self._action)
        self._bar.hide()
