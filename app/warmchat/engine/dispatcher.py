"""The engine's loop: admits tasks, and takes each running one a step further."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Event as Flag

from warmchat.engine.batching import run_batch
from warmchat.engine.context import Logits
from warmchat.engine.model import MemoryKind
from warmchat.engine.pool import CrowdedError
from warmchat.engine.protocol import Generate, Predict, Question, ReadAhead, Request, Send, Trial, Wait
from warmchat.engine.runtime import Runtime
from warmchat.engine.seat import Seat
from warmchat.engine.slot import Slot
from warmchat.engine.steps import Decode, Steps, Tools, Until
from warmchat.engine.tasks import Task, Ticket, tasks_for
from warmchat.engine.work import carry_out, report_saving, run_trial
from warmchat.engine.writer import Writer
from warmchat.errors import CancelledError, SettingError, WarmchatError
from warmchat.settings import AUTO_PARALLEL
from warmchat_storage.cache_store import CacheStore

REST_SECONDS = 60  # with nothing to do for this long, the memory of parallel replies is given back


class Dispatcher:
    def __init__(self, store: CacheStore) -> None:
        self._store = store
        self._woken = Flag()
        self.writer = Writer(self.wake)
        self._arrivals: SimpleQueue[list[Task]] = SimpleQueue()
        self._waiting: list[Task] = []
        self._running: list[Task] = []
        self.runtime: Runtime | None = None

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._running and self._arrivals.empty()

    def submit(self, request: Request, send: Send, stop: Flag) -> None:
        """From any thread. The request's events end with Done, once all that it read is saved."""
        self._arrivals.put(tasks_for(request, Ticket(send, stop)))
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def turn(self) -> None:
        """Do what can be done, or else sleep until there is something."""
        self._woken.clear()
        if not (self._admit() | self._advance()) and not self._woken.wait(REST_SECONDS):
            if self.runtime and self.idle:
                with suppress(SettingError, CrowdedError):
                    self.runtime.rest()
            self._woken.wait()

    def close(self) -> None:
        self.writer.close()
        self._unload()

    def _admit(self) -> bool:
        while not self._arrivals.empty():
            self._waiting += self._arrivals.get()
        admitted = False
        for task in sorted(self._waiting, key=lambda task: not task.is_reply):
            if task not in self._waiting:  # started meanwhile, as a fork
                continue
            if self._is_pointless(task):
                self._waiting.remove(task)
                task.end()
            elif reason := self._obstacle(task):
                task.wait_for(reason)
                continue
            else:
                self._start(task)
            admitted = True
        return admitted

    def _is_pointless(self, task: Task) -> bool:
        if task.ticket.stop.is_set() or task.ticket.error:
            return True
        answering = {
            other.request.job.chat_id for other in (*self._waiting, *self._running) if other.is_reply
        }
        return isinstance(task.request, ReadAhead) and task.request.job.chat_id in answering

    def _obstacle(self, task: Task) -> Wait | None:
        if task.version and not task.ticket.forked:
            return Wait.MOMENT
        return self._runtime_obstacle(task) or self._seat_obstacle(task)

    def _runtime_obstacle(self, task: Task) -> Wait | None:
        """Idle work is told to give way, and so is a trial if a reply needs another model."""
        runtime = self.runtime if self.runtime and self.runtime.serves(task.settings) else None
        fits = runtime is not None and (task.is_trial or runtime.is_laid_out_for(task.settings))
        using = [other for other in self._running if not (runtime and other.is_trial)]
        for other in using if task.is_reply or not fits else ():
            if other.is_seated or (other.is_trial and task.is_reply):
                other.gives_way = not other.is_reply
        if using and not fits:
            return Wait.MODEL if any(other.is_reply and other.is_seated for other in using) else Wait.MOMENT
        return Wait.MOMENT if task.is_trial and any(other.is_trial for other in self._running) else None

    def _seat_obstacle(self, task: Task) -> Wait | None:
        request, seated = task.request, [other for other in self._running if other.is_seated]
        in_line = [other for other in self._waiting[: self._waiting.index(task)] if other.is_reply]
        if isinstance(request, Question | Trial):
            return None
        if not isinstance(request, Generate):
            return Wait.MOMENT if seated or any(other.is_reply for other in self._waiting) else None
        if not all(other.is_reply for other in seated):
            return Wait.MOMENT
        if seated and task.crowded:
            return Wait.MEMORY
        return Wait.TURN if in_line or len(seated) >= self._parallel(request) else None

    def _parallel(self, request: Generate) -> int:
        whole = self.runtime is not None and self.runtime.model.kind is MemoryKind.WHOLE
        return 1 if whole else request.job.settings.parallel or AUTO_PARALLEL

    def _start(self, task: Task, slot: Slot | None = None) -> None:
        self._waiting.remove(task)
        self._running.append(task)
        task.steps = self._trial_steps(task) if task.is_trial else self._steps(task, slot)
        self._resume(task, partial(next, task.steps))

    def _steps(self, task: Task, slot: Slot | None) -> Steps[None]:
        request, began = task.request, time.perf_counter()
        runtime = self._load(task)
        runtime.lay_out(task.settings)
        load = time.perf_counter() - began
        seat = Seat(runtime, request.job, slot)
        proposed = isinstance(request, Predict) and request.applied is not None
        if not isinstance(request, Question) or not (runtime.pool.busy or proposed):
            seat.take()
        tools = task.tools = Tools(seat, self._store, self.writer, task.emit, task.report, task.ticket.stop)
        fork = partial(self._fork, task) if isinstance(request, Generate) and request.other_versions else None
        try:
            yield from carry_out(request, tools, task.ticket.arrived + load, load * 1000, fork)
        except CancelledError:
            pass
        except WarmchatError as error:
            task.ticket.error = error
        finally:
            seat.leave()
        for other in self._waiting if task.is_reply else ():
            other.crowded = False
        if tools.chains:
            yield from tools.saved()
            report_saving(tools)

    def _trial_steps(self, task: Task) -> Steps[None]:
        def has_turn() -> bool:
            return not any(other.is_seated for other in self._running)

        yield from run_trial(task, self._load(task), has_turn)

    def _load(self, task: Task) -> Runtime:
        request, settings = task.request, task.settings
        if self.runtime and len(self._running) == 1 and not self.runtime.serves(settings):
            self._unload()
        if not self.runtime:
            identify = request.job.cache_limit > 0 and not (
                isinstance(request, Generate) and request.bypass_cache
            )
            self.runtime = Runtime(settings, self._store, task.report, identify=identify)
        return self.runtime

    def _unload(self) -> None:
        if self.runtime:
            self.runtime.close()
        self.runtime = None

    def _fork(self, first: Task) -> None:
        """Start as many of the other versions as may run, on the prompt that the first has read."""
        assert first.tools
        assert isinstance(first.request, Generate)
        first.ticket.forked, seat = True, first.tools.seat
        room = 0 if first.request.bypass_cache else self._parallel(first.request) - len(seat.pool.busy)
        others = [task for task in self._waiting if task.ticket is first.ticket][: max(room, 0)]
        slots = seat.pool.fork(seat.slot, len(others)) if others else []
        for task, slot in zip(others, slots, strict=False):
            self._start(task, slot)

    def _advance(self) -> bool:
        """One batch for all replies, and one slice of one prompt, so that neither starves the other."""
        ready = [task for task in self._running if isinstance(task.wants, Until) and task.wants.ready()]
        for task in ready:
            self._answer(task, [])
        wanting = [(task, task.wants) for task in self._running if isinstance(task.wants, Decode)]
        generating = [(task, decode) for task, decode in wanting if decode.generating]
        reading = [(task, decode) for task, decode in wanting if not decode.generating][:1]
        for batch in filter(None, (reading, generating)):
            self._decode(batch)
        return bool(ready or wanting)

    def _decode(self, batch: list[tuple[Task, Decode]]) -> None:
        try:
            outputs = run_batch([(task.tools, decode) for task, decode in batch if task.tools])
        except (CancelledError, WarmchatError) as error:
            for task, _ in batch:
                assert task.steps
                self._resume(task, partial(task.steps.throw, error))
        else:
            for (task, _), rows in zip(batch, outputs, strict=True):
                self._answer(task, rows)

    def _answer(self, task: Task, rows: list[Logits]) -> None:
        assert task.steps
        self._resume(task, partial(task.steps.send, rows))

    def _resume(self, task: Task, go_on: Callable[[], Decode | Until]) -> None:
        try:
            task.wants = go_on()
            return
        except CrowdedError:
            task.crowded, task.tools, task.wants = True, None, None
            self._running.remove(task)
            self._waiting.insert(0, task)
            return
        except WarmchatError as error:
            task.ticket.error = error
        except (StopIteration, CancelledError):
            pass
        self._running.remove(task)
        task.end()
