"""The engine's loop: admits tasks, and takes each running one a step further."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from warmchat.base.errors import CancelledError, SettingError, WarmchatError
from warmchat.engine.disk.writer import Writer
from warmchat.engine.llama.context import Logits, state_lost
from warmchat.engine.llama.model import MemoryKind
from warmchat.engine.protocol import (
    Command,
    Done,
    Forget,
    Generate,
    Predict,
    Query,
    ReadAhead,
    Request,
    Send,
    Trial,
    Wait,
)
from warmchat.engine.schedule.batching import run_batch
from warmchat.engine.schedule.handlers import carry_out, run_trial, wait_for_writes
from warmchat.engine.schedule.tasks import RequestState, Task, tasks_for
from warmchat.engine.slots.lease import SlotLease
from warmchat.engine.slots.pool import PoolFullError
from warmchat.engine.slots.runtime import Runtime
from warmchat.engine.slots.slot import Slot
from warmchat.engine.steps import Decode, Steps, TaskContext, Until
from warmchat.settings.values import AUTO_PARALLEL
from warmchat_storage.cache_store import CacheStore

REST_SECONDS = 60  # with nothing to do for this long, the memory of parallel replies is given back
POLL_SECONDS = 0.005  # how often a waiting task is asked whether it is ready


class Dispatcher:
    def __init__(self, store: CacheStore) -> None:
        self._store = store
        self._woken = threading.Event()
        self.writer = Writer(self.wake)
        self._arrivals: SimpleQueue[list[Task] | Callable[[], None]] = SimpleQueue()
        self._waiting: list[Task] = []
        self._running: list[Task] = []
        self.runtime: Runtime | None = None

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._running and self._arrivals.empty()

    def submit(self, request: Request | Command, send: Send, stop: threading.Event) -> None:
        """From any thread. The request's events end with Done, once all that it read is saved."""
        if isinstance(request, Command):
            self._arrivals.put(partial(self._obey, request, send))
        else:
            self._arrivals.put(tasks_for(request, RequestState(send, stop, request.job.cache_limit)))
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def step(self) -> None:
        """Do what can be done, or else sleep until there is something."""
        self._woken.clear()
        if self._admit() | self._advance():
            return
        if self._running:
            self._woken.wait(POLL_SECONDS)
        elif not self._woken.wait(REST_SECONDS):
            if self.runtime and self.idle:
                with suppress(SettingError, PoolFullError):
                    self.runtime.rest()
            self._woken.wait()

    def close(self) -> None:
        self.writer.close()
        self._unload()

    def _admit(self) -> bool:
        admitted = not self._arrivals.empty()
        while not self._arrivals.empty():
            if isinstance(arrival := self._arrivals.get(), list):
                self._waiting += arrival
            else:
                arrival()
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

    def _obey(self, command: Command, send: Send) -> None:
        for task in (*self._waiting, *self._running):
            if not isinstance(command, Forget):
                task.state.cache_limit = min(task.state.cache_limit, command.limit)
            elif task.request.job.chat_id in command.chat_ids:
                task.state.cache_limit = 0
                task.state.stop.set()
                if task in self._running and not task.is_saving:
                    self._throw(task, CancelledError())
        if isinstance(command, Forget) and self.runtime:
            self.runtime.forget(command.chat_ids)
        send(Done())

    def _is_pointless(self, task: Task) -> bool:
        if task.state.stop.is_set() or task.state.error:
            return True
        answering = {
            other.request.job.chat_id for other in (*self._waiting, *self._running) if other.is_reply
        }
        return isinstance(task.request, ReadAhead) and task.request.job.chat_id in answering

    def _obstacle(self, task: Task) -> Wait | None:
        if (task.version and not task.state.forked) or self._is_behind_a_save(task):
            return Wait.MOMENT
        return self._runtime_obstacle(task) or self._slot_obstacle(task)

    def _is_behind_a_save(self, task: Task) -> bool:
        """Whether the task's chat is still being saved. The task goes on from what that save stores."""
        return not isinstance(task.request, Query) and any(
            other.is_saving and other.request.job.chat_id == task.request.job.chat_id
            for other in self._running
            if other.state is not task.state
        )

    def _runtime_obstacle(self, task: Task) -> Wait | None:
        """Idle work is told to give way, and so is a trial if a reply needs another model."""
        runtime = self.runtime if self.runtime and self.runtime.serves(task.settings) else None
        fits = runtime is not None and (task.is_trial or runtime.is_laid_out_for(task.settings))
        using = [other for other in self._running if not (runtime and other.is_trial)]
        for other in using if task.is_reply or not fits else ():
            if other.has_slot or (other.is_trial and task.is_reply):
                other.gives_way = not other.is_reply
        if using and not fits:
            return Wait.MODEL if any(other.is_reply and other.has_slot for other in using) else Wait.MOMENT
        return Wait.MOMENT if task.is_trial and any(other.is_trial for other in self._running) else None

    def _slot_obstacle(self, task: Task) -> Wait | None:
        request, with_slots = task.request, [other for other in self._running if other.has_slot]
        earlier = self._waiting[: self._waiting.index(task)]
        in_line = [other for other in earlier if other.is_reply and not self._is_behind_a_save(other)]
        if isinstance(request, Query | Trial):
            return None
        if not isinstance(request, Generate):
            return Wait.MOMENT if with_slots or any(other.is_reply for other in self._waiting) else None
        if not all(other.is_reply or other.is_saving for other in with_slots):
            return Wait.MOMENT
        if with_slots and task.found_pool_full:
            return Wait.MEMORY
        return Wait.TURN if in_line or len(with_slots) >= self._parallel(request) else None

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
        lease = SlotLease(runtime, request.job, slot)
        proposed = isinstance(request, Predict) and request.applied is not None
        if not isinstance(request, Query) or not (runtime.pool.busy or proposed):
            lease.take()
        state = task.state
        context = task.context = TaskContext(
            lease, self._store, self.writer, task.emit, task.report, state.stop, lambda: state.cache_limit
        )
        fork = partial(self._fork, task) if isinstance(request, Generate) and request.other_versions else None
        try:
            yield from carry_out(request, context, task.state.arrived + load, load * 1000, fork)
        except PoolFullError:
            raise
        except Exception as error:
            task.fail(error)
        finally:
            had_slot = task.has_slot
            lease.leave()
        for other in self._waiting if had_slot else ():
            other.found_pool_full = False
        yield from wait_for_writes(context)

    def _trial_steps(self, task: Task) -> Steps[None]:
        def has_turn() -> bool:
            return not any(other.has_slot for other in self._running)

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
        assert first.context
        assert isinstance(first.request, Generate)
        first.state.forked, lease = True, first.context.lease
        room = 0 if first.request.bypass_cache else self._parallel(first.request) - len(lease.pool.busy)
        others = [task for task in self._waiting if task.state is first.state][: max(room, 0)]
        slots = lease.pool.fork(lease.slot, len(others)) if others else []
        for task, slot in zip(others, slots, strict=False):
            self._start(task, slot)

    def _advance(self) -> bool:
        """One batch for all replies, and one slice of one prompt, so that neither starves the other."""
        resumed = [task for task in list(self._running) if self._end_wait(task)]
        wanting = [(task, task.wants) for task in self._running if isinstance(task.wants, Decode)]
        generating = [(task, decode) for task, decode in wanting if decode.generating]
        reading = [(task, decode) for task, decode in wanting if not decode.generating][:1]
        for batch in filter(None, (reading, generating)):
            self._decode(batch)
        return bool(resumed or wanting)

    def _end_wait(self, task: Task) -> bool:
        """Resume the task if its wait is over, or has become pointless. Returns whether it was resumed."""
        if not isinstance(task.wants, Until):
            return False
        if task.context and task.has_slot and task.context.lease.pool.closed:
            self._throw(task, state_lost())
        elif task.wants.ready():
            self._answer(task, [])
        elif task.is_cancelled and not task.wants.saving:
            self._throw(task, CancelledError())
        else:
            return False
        return True

    def _decode(self, batch: list[tuple[Task, Decode]]) -> None:
        for task, decode in list(batch):
            assert task.context
            if task.context.lease.pool.closed or len(task.context.lease.slot.tokens) != decode.start:
                batch.remove((task, decode))
                self._throw(task, state_lost())
        try:
            outputs = (
                run_batch([(task.context, decode) for task, decode in batch if task.context]) if batch else []
            )
        except (CancelledError, WarmchatError) as error:
            for task, _ in batch:
                self._throw(task, error)
        else:
            for (task, _), rows in zip(batch, outputs, strict=True):
                self._answer(task, rows)

    def _answer(self, task: Task, rows: list[Logits]) -> None:
        assert task.steps
        self._resume(task, partial(task.steps.send, rows))

    def _throw(self, task: Task, error: Exception) -> None:
        assert task.steps
        self._resume(task, partial(task.steps.throw, error))

    def _resume(self, task: Task, resume: Callable[[], Decode | Until]) -> None:
        """Run the task up to its next wait. Whatever it raises ends this task and no other."""
        try:
            task.wants = resume()
        except PoolFullError:
            task.found_pool_full, task.context, task.wants = True, None, None
            self._running.remove(task)
            self._waiting.insert(0, task)
        except Exception as error:
            if not isinstance(error, StopIteration):
                task.fail(error)
            self._running.remove(task)
            task.end()
        else:
            if isinstance(task.wants, Until) and task.wants.saving:
                task.begin_saving()
