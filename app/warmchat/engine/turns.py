"""What the engine does for each request."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Event as Flag

from warmchat.engine.generation import Generation
from warmchat.engine.prefill import Prefill, Tools
from warmchat.engine.protocol import Event, Forecast, Generate, Notice, Predict, Prepare, Request
from warmchat.engine.runtime import Runtime
from warmchat.engine.writer import Writer
from warmchat.errors import CancelledError, ContextFullError
from warmchat.progress import Progress, Report
from warmchat_storage.cache_store import CacheStore
from warmchat_storage.errors import StorageError

Emit = Callable[[Event], None]


class Turns:
    def __init__(self, store: CacheStore) -> None:
        self._store = store
        self._writer = Writer()
        self.runtime: Runtime | None = None

    def close(self) -> None:
        if self.runtime:
            self.runtime.close()
        self.runtime = None

    def handle(self, request: Request, emit: Emit, stop: Flag) -> None:
        """Returns once everything is saved. A stop before a reply has begun ends the request quietly."""

        def report(progress: Progress) -> None:
            if stop.is_set():
                raise CancelledError
            emit(progress)

        began = time.perf_counter()
        with suppress(CancelledError):
            tools = Tools(self._load(request, report), self._store, self._writer, report, stop)
            try:
                _carry_out(request, tools, emit, load_ms=(time.perf_counter() - began) * 1000)
            finally:
                self._writer.flush()
            _report_saving(tools, emit)

    def _load(self, request: Request, report: Report) -> Runtime:
        settings = request.job.settings
        if self.runtime and not self.runtime.serves(settings):
            self.close()
        if not self.runtime:
            bypass = isinstance(request, Generate) and request.bypass_cache
            self.runtime = Runtime(
                settings, self._store, report, identify=request.job.cache_limit > 0 and not bypass
            )
        self.runtime.apply(settings)
        return self.runtime


def _carry_out(request: Request, tools: Tools, emit: Emit, load_ms: float) -> None:
    runtime = tools.runtime
    match request:
        case Generate():
            for notice in _notices(runtime):
                emit(Notice(notice))
            Generation(tools, request, emit).run(load_ms)
        case Predict():
            reading = Prefill(tools, request.job, open_ended=request.open_ended).forecast()
            context, can_switch = runtime.context, runtime.builder.can_switch_reasoning
            emit(Forecast(reading, context.capacity, can_switch, context.can_shift, runtime.model.has_gpu))
        case Prepare():
            with suppress(ContextFullError):  # the next turn will say so
                _, saver = Prefill(tools, request.job, open_ended=True).run()
                saver.finish(complete=True, checkpoint=True)
                runtime.last_reply_id = request.job.reply_id


def _notices(runtime: Runtime) -> Iterator[str]:
    if not (runtime.settings.chat_template or runtime.model.template):
        yield "This model has no chat template, so ChatML is used; its replies may be poor."
    if runtime.settings.overflow == "shift" and not runtime.context.can_shift:
        yield "This kind of model cannot shift its context, so old turns are dropped when it is full."


def _report_saving(tools: Tools, emit: Emit) -> None:
    if error := next((chain.error for chain in tools.chains if chain.error), None):
        emit(Notice(f"{error} This chat may have to be read again."))
    elif tools.chains:
        with suppress(StorageError):
            tools.runtime.identity.remember()
