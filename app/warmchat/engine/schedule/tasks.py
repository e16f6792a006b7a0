"""A request inside the engine: one task, or one for each version of a reply."""

import time
from dataclasses import dataclass, field, replace
from threading import Event as Flag

from warmchat.base import crash_log
from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.base.progress import Progress
from warmchat.engine.protocol import (
    Done,
    Event,
    Generate,
    OfVersion,
    Queued,
    Request,
    Saving,
    Send,
    Trial,
    Wait,
    loaded_for,
)
from warmchat.engine.steps import Decode, Steps, Tools, Until
from warmchat.settings.values import RANGES, Settings


@dataclass(eq=False)
class Ticket:
    send: Send
    stop: Flag
    cache_limit: int  # the job's, unless a command has lowered it since
    arrived: float = field(default_factory=time.perf_counter)
    open_tasks: int = 0
    working_tasks: int = 0  # of the open ones, those that have more to do than saving
    error: WarmchatError | None = None
    forked: bool = False  # the first version has read the prompt, so the others may start


@dataclass(eq=False)
class Task:
    request: Request
    ticket: Ticket
    version: int = 0
    gives_way: bool = False  # to a reply, at the end of its slice
    crowded: bool = False  # it found no room, and waits for a reply to end
    is_saving: bool = False  # its work is over, and it only waits for its writes
    waits_for: Wait | None = None
    tools: Tools | None = None
    steps: Steps[None] | None = None
    wants: Decode | Until | None = None

    @property
    def is_reply(self) -> bool:
        return isinstance(self.request, Generate)

    @property
    def is_trial(self) -> bool:
        return isinstance(self.request, Trial)

    @property
    def settings(self) -> Settings:
        return loaded_for(self.request)

    @property
    def is_seated(self) -> bool:
        return self.tools is not None and self.tools.seat.taken

    @property
    def is_cancelled(self) -> bool:
        return self.gives_way or self.ticket.stop.is_set()

    def emit(self, event: Event) -> None:
        self.ticket.send(OfVersion(self.version, event) if self.version else event)

    def report(self, progress: Progress) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.emit(progress)

    def wait_for(self, reason: Wait) -> None:
        if reason is not self.waits_for and self.is_reply:
            self.emit(Queued(reason))
        self.waits_for = reason

    def fail(self, error: Exception) -> None:
        """Make this the request's error. A bug is logged, and the slot that it may have spoilt is cleared."""
        if isinstance(error, WarmchatError):
            self.ticket.error = error
        elif not isinstance(error, CancelledError):
            self.ticket.error = crash_log.record_in_engine(error)
            if self.tools and self.is_seated and not self.tools.seat.pool.closed:
                self.tools.seat.slot.clear()

    def begin_saving(self) -> None:
        if not self.is_saving:
            self.is_saving = self.ticket.forked = True
            self.ticket.working_tasks -= 1
            if self.ticket.open_tasks and not self.ticket.working_tasks:
                self.ticket.send(Saving())

    def end(self) -> None:
        self.ticket.open_tasks -= 1
        self.begin_saving()
        if not self.ticket.open_tasks:
            self.ticket.send(Done(self.ticket.error))


def tasks_for(request: Request, ticket: Ticket) -> list[Task]:
    tasks = [Task(request, ticket)]
    if isinstance(request, Generate):
        settings = request.job.settings
        for version, reply_id in enumerate(request.other_versions, 1):
            seed = (settings.seed + version) % int(RANGES["seed"].high) if settings.seed >= 0 else -1
            job = replace(request.job, reply_id=reply_id, settings=replace(settings, seed=seed))
            tasks.append(Task(replace(request, job=job, other_versions=()), ticket, version))
    ticket.open_tasks = ticket.working_tasks = len(tasks)
    return tasks
