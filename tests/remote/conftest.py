import threading

import pytest

from warmchat.settings.values import OnServer


class Talk:
    """One chat with a model on a server."""

    def __init__(self, app, address, model="", key_variable="", **changes):
        self.app, self.chat_id = app, None
        self.settings = app.defaults.of(
            str(OnServer(app.connections.add(address, key_variable=key_variable).address, model))
        ).changed(changes)

    def say(self, text, **options):
        if self.chat_id:
            message = self.app.chats.send(self.chat_id, text)
        else:
            message = self.app.chats.start(self.settings, "Be brief.", text)
        self.chat_id = message.chat_id
        return self.run(self.app.turns.answer(message.id), **options)

    def run(self, turn, stop_after=None):
        stop = threading.Event()
        for _ in self.app.turns.run(turn, stop):
            if stop_after is not None and turn.token_count >= stop_after:
                stop.set()
        return turn.reply

    @property
    def branch(self):
        return self.app.chats.open(self.chat_id).branch


@pytest.fixture
def talk(app):
    return lambda *server, **changes: Talk(app, *server, **changes)
