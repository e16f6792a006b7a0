import subprocess
import sys

from warmchat.settings import Settings

WRITER = """
import sys
from warmchat.chat.app import App
from warmchat.paths import Paths
app, (chat_id, name) = App(Paths.default()), sys.argv[1:]
for number in range(1, 21):
    app.chats.send(chat_id, f"{name} {number}")
    app.chats.change_settings(chat_id, {name: number})
    app.library.remember(f"/{name}/{number}")
    if number % 10 == 0:
        app.safekeeping.backups.make(name)
        app.chats.delete(app.chats.start(app.defaults.of(""), "", "Brief").chat_id, forever=True)
"""
NAMES = ("top_k", "seed", "max_tokens", "threads")


def test_programs_that_write_at_once_lose_nothing(app):
    chat_id = app.chats.start(Settings(), "", "Start").chat_id
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, chat_id, name]) for name in NAMES]
    renamed = 0
    while any(writer.poll() is None for writer in writers):
        app.shelf.rename(chat_id, str(renamed := renamed + 1))
        app.search.find("Start")
    chat = app.chats.open(chat_id)
    assert [writer.returncode for writer in writers] == [0] * 4
    assert (chat.settings.only(NAMES), chat.record.title) == (dict.fromkeys(NAMES, 20), str(renamed))
    assert (len(app._store.messages(chat_id)), len(app._store.preference("opened_models"))) == (82, 80)
