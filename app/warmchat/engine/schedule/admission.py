"""The rules for when a waiting task may start."""

from warmchat.engine.protocol import Query, ReadAhead, Trial, Wait
from warmchat.engine.schedule.tasks import Task
from warmchat.engine.slots.runtime import Runtime
from warmchat.settings.values import AUTO_PARALLEL


class Admission:
    """Judges tasks against the dispatcher's own lists of waiting and running tasks.

    Replies go first, in order of arrival. Idle work runs only while no reply needs a slot. Queries and
    trials need no slot of their own.
    """

    def __init__(self, waiting: list[Task], running: list[Task]) -> None:
        self._waiting, self._running = waiting, running

    def is_pointless(self, task: Task) -> bool:
        """Whether the task was stopped, or reads a draft ahead in a chat that is now being answered."""
        if task.state.stop.is_set() or task.state.error:
            return True
        answering = {other.chat_id for other in (*self._waiting, *self._running) if other.is_reply}
        return isinstance(task.request, ReadAhead) and task.chat_id in answering

    def obstacle(self, task: Task, runtime: Runtime | None) -> Wait | None:
        """What the task has to wait for, or None if it may start. Work in its way is told to give way."""
        if (task.version and not task.state.forked) or self._is_behind_a_save(task):
            return Wait.MOMENT
        return self._model_obstacle(task, runtime) or self._slot_obstacle(task, runtime)

    def _is_behind_a_save(self, task: Task) -> bool:
        """Whether the task's chat is still being saved. The task goes on from what that save stores."""
        if task.chat_id is None or isinstance(task.request, Query):
            return False
        others = (other for other in self._running if other.state is not task.state)
        return any(other.is_saving and other.chat_id == task.chat_id for other in others)

    def _model_obstacle(self, task: Task, loaded: Runtime | None) -> Wait | None:
        """A task that needs another model or cache type waits until nothing uses the present one."""
        runtime = loaded if loaded and loaded.serves(task.settings) else None
        fits = runtime is not None and (task.is_trial or runtime.is_laid_out_for(task.settings))
        using = [other for other in self._running if not (runtime and other.is_trial)]
        for other in using if task.is_reply or not fits else ():
            if other.has_slot or (other.is_trial and task.is_reply):
                other.gives_way = not other.is_reply
        if using and not fits:
            return Wait.MODEL if any(other.is_reply and other.has_slot for other in using) else Wait.MOMENT
        return Wait.MOMENT if task.is_trial and any(other.is_trial for other in self._running) else None

    def _slot_obstacle(self, task: Task, runtime: Runtime | None) -> Wait | None:
        if isinstance(task.request, Query | Trial):
            return None
        with_slots = [other for other in self._running if other.has_slot]
        if not task.is_reply:
            return Wait.MOMENT if with_slots or any(other.is_reply for other in self._waiting) else None
        if not all(other.is_reply or other.is_saving for other in with_slots):
            return Wait.MOMENT
        if with_slots and task.found_pool_full:
            return Wait.MEMORY
        earlier = self._waiting[: self._waiting.index(task)]
        in_line = any(other.is_reply and not self._is_behind_a_save(other) for other in earlier)
        return Wait.TURN if in_line or len(with_slots) >= parallel_limit(task, runtime) else None


def parallel_limit(task: Task, runtime: Runtime | None) -> int:
    """How many replies may be written at once."""
    return 1 if runtime and not runtime.model.rules.can_batch else task.settings.parallel or AUTO_PARALLEL
