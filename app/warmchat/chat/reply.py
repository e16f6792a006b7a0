"""Collects a reply from the engine's events, and keeps storing it in chats.db while it arrives."""

import time
from dataclasses import replace
from functools import partial
from threading import RLock, Timer
from typing import NamedTuple

from warmchat.cache.tokens import pack
from warmchat.chat.stats import ReplyStats
from warmchat.engine.protocol import Accepted, Finished, Prefilled, PrefillReport, Token
from warmchat.messages.parts import Reasoning, Text
from warmchat.models.names import name_of
from warmchat.prompt.reply_parser import Piece, ReplyParser
from warmchat.settings.values import Settings
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.errors import StorageError
from warmchat_storage.records import Message

SAVE_SECONDS = 0.8  # allowing for the write itself, a crash loses at most one second of a reply


class _Written(NamedTuple):
    """The reply so far. It is replaced as a whole, so another thread never sees its fields disagree."""

    reasoning: str = ""
    text: str = ""
    token_count: int = 0


class Reply:
    """One version of a reply. It is stored with its first token, and then about once a second.

    Another thread may read `message` at any time. If the reply cannot be stored it goes on arriving, and
    `failure` says why.
    """

    def __init__(
        self,
        store: ChatStore,
        reply_id: str,
        settings: Settings,
        parent: Message,
        continued: Message | None = None,
    ) -> None:
        """`continued` is the stored reply to continue, or None for a new reply."""
        self._store = store
        self.chat_id, self.id, self.parent_id = parent.chat_id, reply_id, parent.id
        now = time.time()
        self._base = continued or Message(reply_id, parent.chat_id, parent.id, "assistant", "", now, now)
        self.stored = continued is not None
        values = {name: value for name, value in vars(settings).items() if name != "chat_template"}
        self.stats = ReplyStats(name_of(settings.model), context_setting=settings.ctx_size, settings=values)
        self.finished: Finished | None = None
        self._accepted: Accepted | None = None
        self._parser, self._written, self._ids = ReplyParser(None), _Written(), list[int]()
        self._first_token_at = 0.0
        self._reasoned_before = (ReplyStats.of(self._base) or self.stats).reasoning_seconds
        self._reasoned = 0.0  # seconds from the first token to the one that began the answer
        self._saved_at, self._saved_tokens = 0.0, 0
        self._saving, self._timer = RLock(), Timer(0, self._save)
        self._due = False  # whether the timer is running to save the latest tokens
        self.failure: StorageError | None = None

    @property
    def token_count(self) -> int:
        return self._written.token_count

    @property
    def message(self) -> Message:
        if not (accepted := self._accepted):
            return self._base
        finished, written = self.finished, self._written
        reasoning_seconds = self._reasoned_before + self._reasoned if written.reasoning else 0.0
        return replace(
            self._base,
            text=written.text,
            reasoning=written.reasoning,
            tokens=pack(
                [*accepted.tokens, *(self._ids[: written.token_count] if accepted.tokenizer else ())]
            ),
            tokenizer=accepted.tokenizer,
            status=finished.reason if finished else "unfinished",
            stats=vars(self.stats) | {"reasoning_seconds": reasoning_seconds},
            updated_at=time.time(),
        )

    def take(self, event: object) -> None:
        match event:
            case Accepted():
                self._parser = ReplyParser(event.opened)
                self._written = _extended(_Written(), self._parser.feed(event.data))
                self._accepted = event
                self.stats = replace(self.stats, model=event.model or self.stats.model)
            case Prefilled(report):
                self.stats = _with_prefill(self.stats, report)
            case Token():
                self._take_token(event)
                self._save_soon()
            case Finished():
                with self._saving:
                    self._written = _extended(self._written, self._parser.finish())
                    self.stats, self.finished = _with_generation(self.stats, event), event
                    self._save()

    def rescue(self) -> None:
        """Store what has arrived, if the reply was interrupted or an earlier attempt to store it failed."""
        with self._saving:
            self._timer.cancel()
            if self.failure or (not self.finished and self.token_count > self._saved_tokens):
                self._save()

    def abandon(self) -> None:
        """Store nothing more, because the chat has been erased."""
        with self._saving:
            self._timer.cancel()
            self._saved_tokens, self.failure = self.token_count, None

    def _take_token(self, token: Token) -> None:
        now = time.monotonic()
        self._first_token_at = self._first_token_at or now
        if not self._written.text:
            self._reasoned = now - self._first_token_at
        self._ids.append(token.id)
        written = _extended(self._written, self._parser.feed(token.data))
        self._written = written._replace(token_count=len(self._ids))

    def _save_soon(self) -> None:
        """Save the first token at once and later ones on a timer, since the next token may be slow."""
        if not self._saved_at:
            self._save()
        elif not self._due:
            self._due, self._timer = True, Timer(SAVE_SECONDS, self._save)
            self._timer.daemon = True
            self._timer.start()

    def _save(self) -> None:
        with self._saving:
            self._due, count = False, self.token_count
            message = self.message
            if not self.finished:
                message = replace(message, stats={**message.stats, "generated_tokens": count})
            try:
                self._store.atomically(partial(self._write, message), self.chat_id)
            except StorageError as error:
                self.failure = error
            else:
                self.stored, self._saved_tokens, self.failure = True, count, None
            self._saved_at = time.monotonic()

    def _write(self, message: Message) -> None:
        if self.stored:
            columns = ("text", "reasoning", "tokens", "tokenizer", "status", "stats", "updated_at")
            self._store.update_message(self.id, **{name: getattr(message, name) for name in columns})
        else:
            self._store.add_messages([message])
        if not self._saved_tokens:
            self._store.update_chat(self.chat_id, last_reply_id=self.id)


def _extended(written: _Written, pieces: list[Piece]) -> _Written:
    reasoning = "".join(piece.text for piece in pieces if isinstance(piece, Reasoning))
    text = "".join(piece.text for piece in pieces if isinstance(piece, Text))
    return _Written(written.reasoning + reasoning, written.text + text, written.token_count)


# The names on the left are stored and exported. Listing them lets the events' own fields be renamed safely.
def _with_prefill(stats: ReplyStats, report: PrefillReport) -> ReplyStats:
    return replace(
        stats,
        prompt_tokens=report.prompt_tokens,
        reused_tokens=report.reused_tokens,
        read_ahead_tokens=report.read_ahead_tokens,
        converted_tokens=report.converted_tokens,
        prefilled_tokens=report.prefilled_tokens,
        encoded_pictures=report.encoded_pictures,
        omitted_pictures=report.omitted_pictures,
        invalidated_tokens=report.invalidated_tokens,
        cache_source=report.cache_source,
        miss=report.miss,
        context_size=report.context_size,
        cutoff=report.cutoff,
        dropped_messages=report.dropped_messages,
        approximate=report.approximate,
        restore_ms=report.restore_ms,
    )


def _with_generation(stats: ReplyStats, finished: Finished) -> ReplyStats:
    return replace(
        stats,
        generated_tokens=finished.generated_tokens,
        guessed_tokens=finished.guessed_tokens,
        load_ms=finished.load_ms,
        ttft_ms=finished.ttft_ms,
        tokens_per_second=finished.tokens_per_second,
        prefill_per_second=finished.prefill_per_second,
        peak_bytes=finished.peak_bytes,
        context_full=finished.context_full,
    )
