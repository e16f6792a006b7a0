"""What the engine does for each kind of request."""

from collections.abc import Callable
from contextlib import suppress

from warmchat.engine.generation import Generation
from warmchat.engine.prefill import Prefill
from warmchat.engine.protocol import (
    Forecast,
    Generate,
    Notice,
    Predict,
    Prefilled,
    Prepare,
    ReadAhead,
    Request,
    Unread,
)
from warmchat.engine.steps import Steps, Tools
from warmchat.errors import ContextFullError
from warmchat_storage.errors import StorageError


def carry_out(
    request: Request, tools: Tools, began: float, load_ms: float, fork: Callable[[], None] | None
) -> Steps[None]:
    if not isinstance(request, Predict):
        yield from tools.saved()
    match request:
        case Generate():
            generation = Generation(tools, request)
            if not (request.job.settings.chat_template or tools.seat.runtime.model.template):
                tools.emit(
                    Notice("This model has no chat template, so ChatML is used; its replies may be poor.")
                )
            yield from generation.run(began, load_ms, fork)
        case Predict():
            tools.emit(_forecast(request, tools))
        case Prepare():
            with suppress(ContextFullError):  # the next turn will say so
                yield from _prepare(request, tools)
        case ReadAhead():
            with suppress(ContextFullError):
                prefill = Prefill(tools, request.job, open_ended=request.open_ended)
                tools.emit(Unread((yield from prefill.read_ahead(closing=request.closing))))


def report_saving(tools: Tools) -> None:
    if error := next((chain.error for chain in tools.chains if chain.error), None):
        tools.emit(Notice(f"{error} This chat may have to be read again."))
    elif tools.chains:
        with suppress(StorageError):
            tools.seat.runtime.identity.remember()


def _forecast(request: Predict, tools: Tools) -> Forecast:
    seat, runtime = tools.seat, tools.seat.runtime
    reading = Prefill(tools, request.job, open_ended=request.open_ended).forecast()
    can_switch = runtime.builder(request.job.settings).can_switch_reasoning
    return Forecast(reading, seat.capacity, can_switch, seat.slot.context.can_shift, runtime.model.has_gpu)


def _prepare(request: Prepare, tools: Tools) -> Steps[None]:
    prefill, slot = Prefill(tools, request.job, open_ended=True), tools.seat.slot
    if prefill.is_followed_by_draft():
        return
    if request.restore_only:
        prefill.restore()
        return
    reading, saver = yield from prefill.run()
    tools.emit(Prefilled(reading))
    saver.finish(complete=True, checkpoint=True)
    slot.settled = (request.job.reply_id, list(slot.tokens))
