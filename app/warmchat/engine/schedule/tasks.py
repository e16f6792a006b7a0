"""The dispatcher's record of a request. A request becomes one task, or one for each version of a reply."""

import threading
import time
from dataclasses import dataclass, field, replace

from warmchat.base import crash_log
from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.base.progress import Progress
from warmchat.engine.protocol import (
    Done,
    Event,
    Generate,
    OfVersion,
    Prefilled,
    Queued,
    Request,
    Saving,
    Send,
    Trial,
    Wait,
    loaded_for,
)
from warmchat.engine.steps import Steps, TaskContext, Want
from warmchat.settings.values import RANGES, Settings


@dataclass(eq=False)
class RequestState:
    """What all tasks of one request share."""

    send: Send
    stop: threading.Event
    cache_limit: int  # the job's limit in bytes, unless a command has lowered it since
    client: object = None  # stands for the connection that the request came through
    arrived: float = field(default_factory=time.perf_counter)
    open_tasks: int = 0
    working_tasks: int = 0  # the open tasks that have more to do than saving
    error: WarmchatError | None = None
    forked: bool = False  # the first version has prefilled the prompt, so the others may start


@dataclass(eq=False)
class Task:
    """One unit of work for the dispatcher: a generator, and what it is waiting for."""

    request: Request
    state: RequestState
    version: int = 0
    gives_way: bool = False  # other work needs its slot or model, so it stops after the present slice
    found_pool_full: bool = False  # it found no room, and waits for a reply to end
    has_prefilled: bool = False
    is_saving: bool = False  # its work is over, and it only waits for its writes
    waits_for: Wait | None = None
    context: TaskContext | None = None
    steps: Steps[None] | None = None
    wants: Want | None = None  # what `steps` yielded last

    @property
    def is_reply(self) -> bool:
        return isinstance(self.request, Generate)

    @property
    def is_for_person(self) -> bool:
        """Whether it is a reply in a chat, and not one for another program."""
        return self.is_reply and self.chat_id is not None

    @property
    def is_trial(self) -> bool:
        return isinstance(self.request, Trial)

    @property
    def settings(self) -> Settings:
        return loaded_for(self.request)

    @property
    def has_slot(self) -> bool:
        return self.context is not None and self.context.lease.taken

    @property
    def chat_id(self) -> str | None:
        return self.request.job.chat_id

    @property
    def is_cancelled(self) -> bool:
        return self.gives_way or self.state.stop.is_set()

    def emit(self, event: Event) -> None:
        self.has_prefilled |= isinstance(event, Prefilled)
        self.state.send(OfVersion(self.version, event) if self.version else event)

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
            self.state.error = error
        elif not isinstance(error, CancelledError):
            self.state.error = crash_log.record_in_engine(error)
            if self.context and self.has_slot and not self.context.lease.pool.closed:
                self.context.lease.slot.clear()

    def begin_saving(self) -> None:
        """Note that only saving remains. Once that is true of all the request's tasks, tell the client."""
        if not self.is_saving:
            self.is_saving = self.state.forked = True
            self.state.working_tasks -= 1
            if self.state.open_tasks and not self.state.working_tasks:
                self.state.send(Saving())

    def end(self) -> None:
        self.state.open_tasks -= 1
        self.begin_saving()
        if not self.state.open_tasks:
            self.state.send(Done(self.state.error))


def tasks_for(request: Request, state: RequestState) -> list[Task]:
    tasks = [Task(request, state)]
    if isinstance(request, Generate):
        settings = request.job.settings
        for version, reply_id in enumerate(request.other_versions, 1):
            seed = (settings.seed + version) % int(RANGES["seed"].high) if settings.seed >= 0 else -1
            chat = request.job.chat and replace(request.job.chat, reply_id=reply_id)
            job = replace(request.job, settings=replace(settings, seed=seed), chat=chat)
            tasks.append(Task(replace(request, job=job, other_versions=()), state, version))
    state.open_tasks = state.working_tasks = len(tasks)
    return tasks
