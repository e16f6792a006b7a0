"""Does one kind of work for ever, and says what was acknowledged: `victim.py WORK CHAT_ID EXPORT`."""

import json
import sys
import threading
import time
from itertools import count
from pathlib import Path

from warmchat.base.errors import EngineDiedError
from warmchat.base.paths import Paths
from warmchat.chat.app import App
from warmchat.engine.protocol import Finished, Token


def tell(**news):
    print(json.dumps(news), flush=True)


def turn(app, chat_id, text, work):
    message = app.chats.send(chat_id, text)
    tell(message=message.id, text=text)
    running = app.turns.answer(message.id, {"max_tokens": 4000 if work == "streaming" else 4})
    for event in app.turns.run(running, threading.Event()):
        if isinstance(event, Token) and running.token_count % 20 == 1:
            tell(reply=running.reply.id, text=running.reply.message.text, at=time.time())
        if isinstance(event, Token if work == "streaming" else Finished):
            tell(ready=True)
    list(app.turns.prepare(running.reply.id, threading.Event()))


def main(work, chat_id, file):
    if work == "migrating":
        import alembic.command  # noqa: F401  so that the kill does not land in importing it
        import filelock  # noqa: F401

        tell(ready=True)
    app = App(Paths.default())
    if work == "importing":
        app.import_export.import_from(Path(file), lambda progress: tell(ready=True))
    for number in count():
        text = f"Message {number} at {time.time()}. " * 8
        try:
            if work in ("sending", "migrating", "importing"):
                tell(message=app.chats.send(chat_id, text).id, text=text, ready=True)
                continue
            turn(app, chat_id, text, work)
            if work == "evicting":
                app.cache.set_limit(2_000_000 + number % 2 * 1_000_000)
        except EngineDiedError:
            tell(survived=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
