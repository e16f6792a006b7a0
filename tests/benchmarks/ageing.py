"""Prose in an engine that has been in use for a while."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from tests.benchmarks.generating import ROUNDS, prose_rounds
from tests.benchmarks.material import CODE, CONTEXT, STORY, TEMP
from tests.benchmarks.typist import Typist
from tests.benchmarks.waiting import stopped
from warmchat.base.progress import Progress
from warmchat.engine.protocol import Token

SETTINGS = {"max_tokens": 32, "temp": TEMP}
ROOM = 1536  # a chat with fewer tokens left is replaced, so that none drops a turn


def mixed_use(bench):
    """The servers stay idle meanwhile. They start first, so that Warmchat gets no rest before it is timed."""
    peers, user = bench.warm_peers(), User(bench)
    engine, began, actions = bench.ours.app.engine.pid, time.monotonic(), 0
    while (minutes := (time.monotonic() - began) / 60) < bench.minutes:
        actions += user.do_everything()
    yield from (("aged minutes", minutes), ("aged actions", actions))
    yield from prose_rounds(bench, peers, "aged prose", bench.rounds(ROUNDS))
    assert bench.ours.app.engine.pid == engine


class User:
    """Someone with two long chats and a short one."""

    def __init__(self, bench):
        self._bench, self._ours, self._random = bench, bench.ours, random.Random(bench.earlier_runs)
        self._take, self._chats = bench.prose.take, bench.ours.app.chats
        self._histories = (bench.history, bench.history, bench.history[:2])
        self._chat_ids = [self._start(history) for history in self._histories]
        self._open = 0

    def do_everything(self):
        """Each action once, in a random order. Returns their number."""
        actions = [
            self._type, self._paste, self._stop_reading, self._stop_writing, self._edit, self._regenerate,
            self._switch, self._switch, self._reply_in_all, self._ask_for_versions,
        ]  # fmt: skip
        self._random.shuffle(actions)
        for action in actions:
            self._replace_full_chats()
            action()
        return len(actions)

    @property
    def _chat_id(self):
        return self._chat_ids[self._open]

    @property
    def _question(self):
        return [message for message in self._chats.open(self._chat_id).branch if message.role == "user"][-1]

    def _start(self, history):
        self._ours.send(chat_id := self._ours.chat(history, **SETTINGS), self._take(20))
        return chat_id

    def _replace_full_chats(self):
        for number, chat_id in enumerate(self._chat_ids):
            texts = [message.text for message in self._chats.open(chat_id).branch]
            if self._bench.length(texts) > CONTEXT - ROOM:
                self._chat_ids[number] = self._start(self._histories[number])

    def _type(self, pasted=""):
        with closing(Typist(self._ours.app, self._chat_id)) as typist:
            typist.paste(pasted)
            typist.type(self._take(self._random.randint(5, 25)) + "?")
            typist.enter()

    def _paste(self):
        self._type(self._take(self._random.randint(100, 400)) + "\n\n")

    def _stop_reading(self):
        stopped(self._ours.app, self._chat_id, self._take(300), Progress, self._random.uniform(0.2, 2))

    def _stop_writing(self):
        stopped(self._ours.app, self._chat_id, STORY, Token, self._random.uniform(0.1, 0.5))

    def _edit(self):
        self._ours.answer(partial(self._chats.edit, self._question.id, self._take(30)))

    def _regenerate(self):
        self._ours.answer(lambda: self._question)

    def _ask_for_versions(self):
        self._ours.answer(lambda: self._question, versions=3)

    def _switch(self):
        self._open = (self._open + self._random.randint(1, 2)) % len(self._chat_ids)
        self._ours.read(self._chat_id)

    def _reply_in_all(self):
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._ours.send, self._chat_ids, (STORY, CODE, self._take(40))))
