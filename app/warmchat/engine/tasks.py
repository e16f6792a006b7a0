"""A request inside the engine: one task, or one for each version of a reply."""

import time
from dataclasses import dataclass, field, replace
from threading import Event as Flag

from warmchat.engine.protocol import (
    Done,
    Event,
    Generate,
    OfVersion,
    Queued,
    Request,
    Send,
    Trial,
    Wait,
    loaded_for,
)
from warmchat.engine.steps import Decode, Steps, Tools, Until
from warmchat.errors import CancelledError, WarmchatError
from warmchat.progress import Progress
from warmchat.settings import RANGES, Settings


@dataclass(eq=False)
class Ticket:
    send: Send
    stop: Flag
    arrived: float = field(default_factory=time.perf_counter)
    open_tasks: int = 0
    error: WarmchatError | None = None
    forked: bool = False  # the first version has read the prompt, so the others may start


@dataclass(eq=False)
class Task:
    request: Request
    ticket: Ticket
    version: int = 0
    gives_way: bool = False  # to a reply, at the end of its slice
    crowded: bool = False  # it found no room, and waits for a reply to end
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

    def emit(self, event: Event) -> None:
        self.ticket.send(OfVersion(self.version, event) if self.version else event)

    def report(self, progress: Progress) -> None:
        if self.gives_way or self.ticket.stop.is_set():
            raise CancelledError
        self.emit(progress)

    def wait_for(self, reason: Wait) -> None:
        if reason is not self.waits_for and self.is_reply:
            self.emit(Queued(reason))
        self.waits_for = reason

    def end(self) -> None:
        self.ticket.forked = True
        self.ticket.open_tasks -= 1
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
    ticket.open_tasks = len(tasks)
    return tasks
