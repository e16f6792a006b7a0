"""Asking the model. Making a turn is quick; running one blocks, so the window does that on a thread."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event as Flag
from typing import Any

from warmchat.chat.chats import Chats, OpenChat, new_id
from warmchat.chat.disk_cache import DiskCache
from warmchat.chat.jobs import make_job
from warmchat.chat.preferences import Preferences
from warmchat.chat.reply import Reply
from warmchat.engine.client import Engine
from warmchat.engine.protocol import Accepted, Event, Generate, Predict, Prepare
from warmchat.errors import MessageTooLongError, WarmchatError
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.records import Message

CUT = ("length", "cancelled", "unfinished")


@dataclass(frozen=True)
class Turn:
    request: Generate
    question: Message  # the message that the reply follows
    reply: Reply
    changes: Mapping[str, Any] = field(default_factory=dict)


class Turns:
    def __init__(
        self, store: ChatStore, chats: Chats, cache: DiskCache, preferences: Preferences, engine: Engine
    ) -> None:
        self._store, self._chats, self._cache = store, chats, cache
        self._preferences, self._engine = preferences, engine

    def answer(
        self,
        message_id: str,
        changes: Mapping[str, Any] | None = None,
        *,
        bypass_cache: bool = False,
        logprobs: int = 0,
    ) -> Turn:
        """A reply to a user's message, or another version of a reply.

        The chat remembers `changes` to its settings once the engine has accepted them.
        """
        chat, message = self._chats.locate(message_id)
        if message.role == "system":
            raise WarmchatError("A system prompt is not written by the model; edit it instead.")
        branch = chat.tree.before(message) + ([message] if message.role == "user" else [])
        if len(branch) == 1:
            raise WarmchatError("There is no message before this reply to answer.")
        settings = chat.settings.changed(changes or {})
        job = make_job(chat, branch, settings, reply_id=new_id(), cache_limit=self._cache.limit())
        if message.id not in {visible.id for visible in chat.branch}:
            self._chats.switch(message.id)
        reply = Reply(self._store, job, branch[-1], None)
        return Turn(Generate(job, bypass_cache, logprobs), branch[-1], reply, changes or {})

    def go_on(self, message_id: str) -> Turn:
        """Continue a cut reply. It only grows, so it stays the same version."""
        chat, message = self._chats.locate(message_id)
        if not can_continue(chat, message):
            raise WarmchatError("Only a cut reply at the end of a chat can be continued.")
        branch = chat.tree.before(message)
        job = make_job(
            chat, branch, chat.settings, reply_id=message.id, cache_limit=self._cache.limit(), started=message
        )
        return Turn(Generate(job), branch[-1], Reply(self._store, job, branch[-1], message))

    def run(self, turn: Turn, stop: Flag) -> Iterator[Event]:
        """Whatever happens, the question and as much of the reply as arrived are stored."""
        try:
            for event in self._engine.run(turn.request, stop):
                turn.reply.take(event)
                if isinstance(event, Accepted):
                    self._accept(turn)
                yield event
        except MessageTooLongError:
            if not turn.request.job.repeated and turn.question.role == "user":
                self._store.update_message(turn.question.id, status="refused")
            raise
        finally:
            turn.reply.rescue()

    def prepare(self, reply_id: str, stop: Flag) -> Iterator[Event]:
        """Read a reply as the template will show it from now on, so that the next turn need not."""
        chat, reply = self._chats.locate(reply_id)
        branch = [*chat.tree.before(reply), reply]
        job = make_job(chat, branch, chat.settings, reply_id=reply_id, cache_limit=self._cache.limit())
        return self._engine.run(Prepare(job), stop)

    def predict(self, chat: OpenChat, branch: Sequence[Message], stop: Flag) -> Iterator[Event]:
        """What the next turn would reuse if the chat's branch were this one. Ends in a Forecast."""
        job = make_job(chat, branch, chat.settings, reply_id="", cache_limit=self._cache.limit())
        return self._engine.run(Predict(job, open_ended=branch[-1].role != "user"), stop)

    def _accept(self, turn: Turn) -> None:
        if turn.question.status == "refused":
            self._store.update_message(turn.question.id, status="written")
        if turn.changes:
            self._chats.change_settings(turn.reply.chat_id, turn.changes)
        self._preferences.remember_model(turn.request.job.settings.model)


def can_continue(chat: OpenChat, message: Message) -> bool:
    return message.status in CUT and not chat.tree.after(message)
