"""A reply on its way from the engine into chats.db."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from threading import RLock, Timer
from typing import Any

from warmchat.cache.tokens import pack
from warmchat.chat.stats import ReplyStats
from warmchat.engine.protocol import Accepted, Finished, Prefilled, Token
from warmchat.models.names import name_of
from warmchat.prompt import reasoning
from warmchat.prompt.vocabulary import readable
from warmchat.settings.values import Settings
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.errors import StorageError
from warmchat_storage.records import Message

SAVE_SECONDS = 0.8  # so that with the write itself a crash costs a second at most


class Reply:
    """Stored with its first token, then every second. Another thread may read `message` at any time.

    If it cannot be stored it goes on arriving, and `failure` says why.
    """

    def __init__(
        self,
        store: ChatStore,
        reply_id: str,
        settings: Settings,
        parent: Message,
        continued: Message | None = None,
    ) -> None:
        self._store = store
        self.chat_id, self.id, self.parent_id = parent.chat_id, reply_id, parent.id
        now = time.time()
        self._base = continued or Message(reply_id, parent.chat_id, parent.id, "assistant", "", now, now)
        self.stored = continued is not None
        values = {name: value for name, value in vars(settings).items() if name != "chat_template"}
        self.stats = ReplyStats(name_of(settings.model), context_setting=settings.ctx_size, settings=values)
        self.finished: Finished | None = None
        self._accepted: Accepted | None = None
        self._tokens: list[Token] = []
        self._arrivals: list[float] = []
        self._reasoned_before = (ReplyStats.of(self._base) or self.stats).reasoning_seconds
        self._saved_at, self._saved_tokens = 0.0, 0
        self._saving, self._timer = RLock(), Timer(0, self._save)
        self._due = False  # the timer has been set for the tokens that are not saved
        self.failure: StorageError | None = None

    @property
    def token_count(self) -> int:
        return len(self._tokens)

    @property
    def message(self) -> Message:
        if not self._accepted:
            return self._base
        new = list(self._tokens)
        text, _ = readable(self._accepted.data + b"".join(token.data for token in new))
        thought, answer = reasoning.split(text, self._accepted.opened, finished=self.finished is not None)
        return replace(
            self._base,
            text=answer,
            reasoning=thought,
            tokens=pack([*self._accepted.tokens, *(token.id for token in new if self._accepted.tokenizer)]),
            tokenizer=self._accepted.tokenizer,
            status=self.finished.reason if self.finished else "unfinished",
            stats=vars(self.stats)
            | {"reasoning_seconds": self._reasoning_time(new, answer) if thought else 0.0},
            updated_at=time.time(),
        )

    def take(self, event: object) -> None:
        match event:
            case Accepted():
                self._accepted = event
                self._note({"model": event.model or self.stats.model})
            case Prefilled(report):
                self._note(asdict(report))
            case Token():
                self._arrivals.append(time.monotonic())
                self._tokens.append(event)
                self._save_soon()
            case Finished():
                with self._saving:
                    self._note(asdict(event))
                    self.finished = event
                    self._save()

    def rescue(self) -> None:
        """Keep what has arrived of a reply that will not be finished, or could not be stored."""
        with self._saving:
            self._timer.cancel()
            if self.failure or (not self.finished and len(self._tokens) > self._saved_tokens):
                self._save()

    def abandon(self) -> None:
        """Store nothing more, because the chat has been erased."""
        with self._saving:
            self._timer.cancel()
            self._saved_tokens, self.failure = len(self._tokens), None

    def _reasoning_time(self, tokens: list[Token], answer: str) -> float:
        """Until the token with which the answer began."""
        index, left = len(tokens), len(answer.encode())
        while index > 0 and (left > 0 or index == len(tokens)):
            left -= len(tokens[(index := index - 1)].data)
        return self._reasoned_before + (self._arrivals[index] - self._arrivals[0] if tokens else 0)

    def _note(self, figures: Mapping[str, Any]) -> None:
        self.stats = replace(
            self.stats, **{name: figures[name] for name in vars(self.stats) if name in figures}
        )

    def _save_soon(self) -> None:
        """By a timer, since the next token may be long in coming."""
        if not self._saved_at:
            self._save()
        elif not self._due:
            self._due, self._timer = True, Timer(SAVE_SECONDS, self._save)
            self._timer.daemon = True
            self._timer.start()

    def _save(self) -> None:
        with self._saving:
            self._due, count = False, len(self._tokens)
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
