"""What the engine does for each kind of request."""

from collections.abc import Callable
from contextlib import suppress

from warmchat.base.errors import CancelledError, ContextFullError, WarmchatError
from warmchat.engine.generate.generation import Generation
from warmchat.engine.generate.prefill import Prefill
from warmchat.engine.protocol import (
    CheckQuality,
    Count,
    Counted,
    Forecast,
    Generate,
    Notice,
    Predict,
    Prefilled,
    Prepare,
    ReadAhead,
    Request,
    Tune,
    Unread,
)
from warmchat.engine.schedule.tasks import Task
from warmchat.engine.slots.runtime import Runtime
from warmchat.engine.steps import Steps, Tools, Until, finish_saving
from warmchat.engine.trials.quality import QualityCheck
from warmchat.engine.trials.trial_slot import Lab
from warmchat.engine.trials.tuning import tune


def carry_out(
    request: Request, tools: Tools, began: float, load_ms: float, fork: Callable[[], None] | None
) -> Steps[None]:
    match request:
        case Generate():
            generation = Generation(tools, request)
            if not (request.job.settings.chat_template or tools.seat.runtime.model.template):
                tools.emit(
                    Notice("This model has no chat template, so ChatML is used; its replies may be poor.")
                )
            yield from generation.run(began, load_ms, fork)
        case Predict():
            tools.emit((yield from _forecast(request, tools)))
        case Count():
            tools.emit(_count(request.text, tools))
        case Prepare():
            with suppress(ContextFullError):  # the next turn will say so
                yield from _prepare(request, tools)
        case ReadAhead():
            with suppress(ContextFullError):
                prefill = Prefill(tools, request.job, open_ended=request.open_ended)
                tools.emit(Unread((yield from prefill.read_ahead(closing=request.closing))))


def wait_for_writes(tools: Tools) -> Steps[None]:
    """Wait until all that the task has queued is on disk, and tell the user if some of it is not."""
    if not tools.chains:
        return
    identity = tools.seat.runtime.identity
    tools.writer.submit(lambda: identity.remember() if tools.cache_limit() else None)
    yield Until(tools.writer.barrier(), saving=True)
    if error := next((chain.error for chain in tools.chains if chain.error), None):
        tools.emit(Notice(f"{error} This chat may have to be read again."))


def run_trial(task: Task, runtime: Runtime, has_turn: Callable[[], bool]) -> Steps[None]:
    request, settings = task.request, task.settings
    lab = Lab(
        runtime.model,
        runtime.shape,
        runtime.builder(settings),
        task.report,
        has_turn,
        lambda: task.is_cancelled,
    )
    try:
        if isinstance(request, CheckQuality):
            task.emit((yield from QualityCheck(lab, settings, request.text).run()))
        elif isinstance(request, Tune):
            task.emit((yield from tune(lab, settings, request.seconds)))
    except CancelledError:
        if not task.ticket.stop.is_set():
            raise WarmchatError("This was stopped, because a reply needed another model.") from None


def _forecast(request: Predict, tools: Tools) -> Steps[Forecast]:
    seat, runtime, settings = tools.seat, tools.seat.runtime, request.job.settings
    if request.applied and not (runtime.serves(settings) and runtime.keeps_state_for(settings)):
        seat.forget_slot()
    return Forecast(
        reading=(yield from Prefill(tools, request.job, open_ended=request.open_ended).forecast()),
        allocated=seat.capacity,
        can_switch_reasoning=runtime.builder(settings).can_switch_reasoning,
        can_shift=seat.slot.context.can_shift,
        devices=runtime.devices,
        prefill_per_second=seat.pool.reading.tokens_per_second,
    )


def _count(text: str, tools: Tools) -> Counted:
    """A long text is judged by its beginning, once that alone is too much."""
    tokenize, limit = tools.seat.runtime.model.vocabulary.tokenize, tools.seat.limit
    length = limit * 4
    while (count := len(tokenize(text[:length]))) <= limit and length < len(text):
        length *= 2
    return Counted(count * len(text) // min(length, len(text)) if text else 0, limit)


def _prepare(request: Prepare, tools: Tools) -> Steps[None]:
    prefill, slot = Prefill(tools, request.job, open_ended=True), tools.seat.slot
    if (yield from prefill.is_followed_by_draft()):
        return
    if request.restore_only:
        yield from prefill.restore()
        return
    reading, saver = yield from prefill.run()
    tools.emit(Prefilled(reading))
    yield from finish_saving(saver, complete=True, checkpoint=True)
    slot.settled = (request.job.reply_id, list(slot.tokens))
