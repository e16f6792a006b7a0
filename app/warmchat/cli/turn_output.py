"""Running a turn and printing it."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event as Flag
from typing import Any

import click

from warmchat.chat.app import App
from warmchat.chat.turns import Turn
from warmchat.cli.console import ProgressLine, emit, show
from warmchat.cli.options import TurnOptions
from warmchat.engine.protocol import Event, Finished, Notice, Token
from warmchat.errors import CancelledError, WarmchatError
from warmchat.progress import Progress
from warmchat_storage.records import Message

FIGURES = (
    "prompt_tokens", "reused_tokens", "prefilled_tokens", "invalidated_tokens", "generated_tokens",
    "cache_source", "miss_reason", "dropped_messages", "approximate", "context_size",
    "load_ms", "restore_ms", "ttft_ms", "tokens_per_second",
)  # fmt: skip


def reply_to(app: App, message: Message, options: TurnOptions) -> None:
    """The reply is printed first; saving it and preparing the next turn come after."""
    turn = app.turns.answer(
        message.id, options.changes, bypass_cache=options.no_cache, logprobs=options.logprobs
    )
    with _stop_on_interrupt() as stop, closing(_Printer(turn, options)) as printer:
        try:
            for event in app.turns.run(turn, stop):
                printer.take(event)
        except WarmchatError as error:
            last = turn.reply.id if turn.reply.stored else turn.question.id
            kept = f"message {last} of chat {message.chat_id}"
            raise WarmchatError(f"{str(error).rstrip('.')} (kept as {kept}).") from error
        if not options.no_cache and not stop.is_set():
            try:
                for event in app.turns.prepare(turn.reply.id, stop):
                    printer.take(event)
            except WarmchatError as error:  # the reply is whole; this costs the next turn some time
                printer.take(Notice(str(error)))
    if stop.is_set():
        raise CancelledError


class _Printer:
    def __init__(self, turn: Turn, options: TurnOptions) -> None:
        self._turn, self._options = turn, options
        self._progress = ProgressLine()
        self._printed = 0
        self._notices: set[str] = set()

    def take(self, event: Event) -> None:
        if isinstance(event, Progress):
            if not self._printed or self._turn.reply.finished:
                self._progress(event)
            return
        self._progress.close()
        if isinstance(event, Notice) and event.text not in self._notices:
            self._notices.add(event.text)
            click.echo(f"warmchat: note: {event.text}", err=True)
        if isinstance(event, Token | Finished) and not self._options.as_json:
            text = self._turn.reply.message.text
            show(text[self._printed :])
            self._printed = len(text)
        if isinstance(event, Finished):
            self._finish(event)

    def close(self) -> None:
        self._progress.close()
        if self._printed and not self._turn.reply.finished:
            show("\n")

    def _finish(self, finished: Finished) -> None:
        reply, stats = self._turn.reply, self._turn.reply.stats
        if self._options.as_json:
            emit(True, _as_json(self._turn, finished), "")
            return
        show("\n")
        lines = [stats.summary(), stats.miss_reason, f"chat {reply.chat_id} · message {reply.id}"]
        click.secho("\n".join(filter(None, lines)), dim=True, err=True)


def _as_json(turn: Turn, finished: Finished) -> dict[str, Any]:
    message = turn.reply.message
    figures = {name: getattr(turn.reply.stats, name) for name in FIGURES}
    logprobs = [{"id": token, "logprob": logprob} for token, logprob in finished.first_logprobs]
    return {
        "chat_id": message.chat_id,
        "user_message_id": turn.question.id,
        "message_id": message.id,
        "text": message.text,
        "reasoning": message.reasoning,
        "finish_reason": finished.reason,
        **{name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()},
        **({"first_logprobs": logprobs} if logprobs else {}),
    }


@contextmanager
def _stop_on_interrupt() -> Iterator[Flag]:
    """The first Ctrl+C ends the reply cleanly; a second one is not held back."""
    stop = Flag()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
