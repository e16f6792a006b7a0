"""Warmchat, with its real engine process and both databases."""

import threading
from contextlib import closing

from tests.benchmarks.material import CONTEXT
from tests.benchmarks.timing import Arrivals
from warmchat.base.paths import Paths
from warmchat.chat.app import App
from warmchat.chat.open_chat import unsaved_chat
from warmchat.engine.protocol import Prefilled, Token
from warmchat.messages.versions import written
from warmchat.settings.values import Settings
from warmchat_storage.chat_store import ChatStore


class Ours:
    def __init__(self, model, home):
        self.paths = Paths.under(home)
        self.app = App(self.paths)
        self.settings = Settings(model=str(model), ctx_size=CONTEXT, temp=0, max_tokens=1)
        self.app.preferences.set_read_ahead("always")

    def close(self):
        self.app.close()

    def restart(self):
        """Returns once the model is loaded, with nothing restored."""
        self.app.engine.close()
        chat = unsaved_chat(self.settings, "")
        list(self.app.turns.predict(chat, chat.branch, threading.Event()))

    def chat(self, texts, system="", **changes):
        """A stored chat whose messages alternate from a user's."""
        last = self.app.chats.start(self.settings.changed(changes), system, texts[0])
        with closing(ChatStore(self.paths.chats_db)) as store:
            for number, text in enumerate(texts[1:], 1):
                store.add_messages([last := written(last, ("user", "assistant")[number % 2], text)])
        return last.chat_id

    def read(self, chat_id):
        """What opening the chat does. Returns how it was read."""
        events = list(self.app.turns.warm(self.app.chats.open(chat_id), threading.Event()))
        return next(event.report for event in events if isinstance(event, Prefilled))

    def send(self, chat_id, text):
        return self.answer(lambda: self.app.chats.send(chat_id, text))

    def answer(self, store_message, **options):
        """The clock starts before the message is stored."""
        arrivals = Arrivals()
        self.turn = turn = self.app.turns.answer(store_message().id, **options)
        for event in self.app.turns.run(turn, threading.Event()):
            if isinstance(event, Token):
                arrivals.note()
        assert not turn.reply.stats.dropped_messages
        return arrivals

    @property
    def stats(self):
        return self.turn.reply.stats
