"""Drives chats on the real engine code, inside the test's own process: a restart then takes milliseconds."""

import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from threading import Event as Flag

import llama_cpp as ll

from warmchat.chat.app import App
from warmchat.chat.chats import written
from warmchat.chat.stats import ReplyStats
from warmchat.engine.protocol import Finished, Forecast, Generate, Notice, Prefilled
from warmchat.engine.turns import Turns
from warmchat.paths import Paths
from warmchat.settings import Settings
from warmchat_storage.cache_store import CacheStore

# The most that batching alone moves a log-probability on the tiny models. A quantised cache
# magnifies rounding, since a value near a step can land on either side of it.
TOLERANCE = {"f16": 0.005, "q8_0": 0.02, "q4_0": 0.08}
MARKERS = 12  # the most tokens that ChatML puts around one message of a tiny model


def prose(length, seed=0):
    """Text of exactly this many tokens, for a tiny model."""
    letters = random.Random(seed).choices("bcdefghijklmnopqr ", k=length)
    return "".join(["T", *letters[1:-1], "."])


def distance(first, second):
    """The largest difference between the log-probabilities of tokens that both lists hold."""
    first, second = dict(first), dict(second)
    return max((abs(first[token] - second[token]) for token in first.keys() & second.keys()), default=99)


class LocalEngine:
    def __init__(self, paths):
        self._paths = paths
        self.turns = None
        self.on_event = lambda event: None

    def run(self, request, stop):
        self.turns = self.turns or Turns(CacheStore(self._paths.cache_db))
        events = []

        def emit(event):
            events.append(event)
            self.on_event(event)

        try:
            self.turns.handle(request, emit, stop)
        finally:
            yield from events

    def close(self):
        if self.turns:
            self.turns.close()
        self.turns = None


@dataclass
class Result:
    request: Generate
    question: str
    id: str
    stats: ReplyStats
    finished: Finished | None
    notices: list[str]
    decoded: int  # tokens that really went through llama_decode before the first was sampled

    @property
    def logprobs(self):
        return self.finished.first_logprobs


class Driver:
    def __init__(self, home, model, **settings):
        self.paths = Paths.under(home)
        self.engine, self._reference = LocalEngine(self.paths), LocalEngine(self.paths)
        self.app = App(self.paths, self.engine)
        self.chats = self.app.chats
        self.settings = Settings(model=str(model), temp=0, max_tokens=8, threads=1).changed(settings)
        self.chat_id = None

    def close(self):
        self._reference.close()
        self.app.close()

    def restart(self):
        self.engine.close()

    @property
    def branch(self):
        return self.chats.open(self.chat_id).branch

    def start(self, text, system="", attachments=(), **options):
        message = self.chats.start(self.settings, system, text, attachments)
        self.chat_id = message.chat_id
        return self.answer(message.id, **options)

    def send(self, text, **options):
        return self.answer(self.chats.send(self.chat_id, text).id, **options)

    def talk(self, turns, length=100):
        return [self.start(prose(length)), *(self.send(prose(length, seed)) for seed in range(1, turns))]

    def edit(self, message_id, text):
        return self.answer(self.chats.edit(message_id, text).id)

    def change(self, **changes):
        self.chats.change_settings(self.chat_id, changes)

    def answer(self, message_id, **options):
        return self.run(self.app.turns.answer(message_id, logprobs=10), **options)

    def run(self, turn, stop_when=lambda event: False, prepare=True):
        stop, batches, decoded = Flag(), [], []
        turn = replace(turn, request=replace(turn.request, logprobs=10))

        def counting(context, batch):
            batches.append(batch.n_tokens)
            return real(context, batch)

        def watch(event):
            if isinstance(event, Prefilled):
                decoded.append(sum(batches))
            if stop_when(event):
                stop.set()

        real, ll.llama_decode, self.engine.on_event = ll.llama_decode, counting, watch
        try:
            events = list(self.app.turns.run(turn, stop))
        finally:
            ll.llama_decode, self.engine.on_event = real, lambda event: None
        reply = turn.reply
        if decoded:
            assert (
                decoded[0]
                == reply.stats.prefilled_tokens
                == reply.stats.prompt_tokens - reply.stats.reused_tokens
            )
        if prepare and reply.stored:
            events += self.app.turns.prepare(reply.id, Flag())
        notices = [event.text for event in events if isinstance(event, Notice)]
        return Result(
            turn.request, turn.question.id, reply.id, reply.stats, reply.finished, notices, sum(decoded[:1])
        )

    def forecast(self, branch):
        events = self.app.turns.predict(self.chats.open(self.chat_id), branch, Flag())
        return next(event for event in list(events) if isinstance(event, Forecast)).reading

    def forecast_edit(self, message_id, text):
        chat, old = self.chats.locate(message_id)
        before = chat.tree.before(old)
        return self.forecast([*before, written(before[-1], "user", text)])

    def cold(self, result):
        """The same job on another engine, computed from nothing."""
        job = result.request.job
        request = Generate(job, bypass_cache=True, logprobs=10)
        stop = Flag()
        self._reference.on_event = lambda event: isinstance(event, Prefilled) and stop.set()
        events = list(self._reference.run(request, stop))
        assert next(e for e in events if isinstance(e, Prefilled)).reading.reused_tokens == 0
        return next(event for event in events if isinstance(event, Finished)).first_logprobs

    def tolerance(self, result):
        settings = result.request.job.settings
        return max(TOLERANCE[settings.cache_type_k], TOLERANCE[settings.cache_type_v])

    def check(self, result):
        """Fails unless the reply began from the state that a cold run reaches."""
        assert distance(result.logprobs, self.cold(result)) <= self.tolerance(result)
        return result

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.paths.cache_db, isolation_level=None)) as database:
            return database.execute(statement, values).fetchall()

    def flip_byte(self, table, index):
        rows = self.sql(f"SELECT id, data FROM {table} WHERE length(data) ORDER BY id")
        if rows:
            row, data = rows[index % len(rows)]
            damaged = bytearray(data)
            damaged[len(data) // 2] ^= 0x40
            self.sql(f"UPDATE {table} SET data = ? WHERE id = ?", damaged, row)
        return bool(rows)
