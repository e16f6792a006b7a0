"""Kills the app, the engine or both at a random moment. WARMCHAT_KILLS=300 makes it that many rounds."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Thread

import psutil
import pytest

from tests.support.driver import Driver, prose
from tests.support.exports import chatgpt
from tests.support.stored import FORMAT_1
from tests.support.waiting import has_ended, until
from warmchat.chat.turns import can_continue
from warmchat_storage import health

# With how many seconds after it has begun the kill may come.
WORK = {
    "sending": 0.1,
    "streaming": 2.0,
    "saving": 0.06,
    "evicting": 0.5,
    "migrating": 0.25,
    "importing": 0.4,
}
ROUNDS = int(os.environ.get("WARMCHAT_KILLS", len(WORK)))
IMPORTED, OLD_MESSAGES = 400, 3000


def prepare(home, work, model):
    """Returns the chat that the victim writes in."""
    if work != "migrating":
        (home / "export.json").write_text(
            json.dumps([chatgpt(str(n)) for n in range(IMPORTED * (work == "importing"))])
        )
        with closing(Driver(home, model, ctx_size=4096)) as chat:
            chat.app.cache.set_limit(2_000_000 if work == "evicting" else None)
            return chat.start(prose(300)).request.job.chat_id
    with closing(sqlite3.connect(shutil.copy(FORMAT_1, home / "chats.db"))) as old, old:
        (chat_id,) = old.execute("SELECT id FROM chats WHERE deleted_at IS NULL").fetchone()
        values = "NULL, ?, chat_id, parent_id, role, status, 0, 0, 1, 1, NULL, ?, '', x'', '', '{}'"
        copy = f"SELECT {values} FROM messages WHERE number = 2"
        old.executemany(
            f"INSERT INTO messages {copy}", ((f"old{n}", prose(200, n)) for n in range(OLD_MESSAGES))
        )
    return chat_id


def kill(process, target, delay):
    """Returns what it had said, its engines, and when the app was killed."""
    news = []
    reader = Thread(
        target=lambda: [news.append(json.loads(line)) for line in process.stdout if line.endswith(b"\n")]
    )
    reader.start()
    until(lambda: any(each.get("ready") for each in news), every=0.002)
    time.sleep(delay)
    engines, killed_at = psutil.Process(process.pid).children(), time.time()
    for engine in engines if target != "app" else ():
        engine.kill()
    if engines and target == "engine":  # the app goes on, with a new one
        told = len(news)
        until(lambda: any(each.get("message") for each in news[told + 1 :]))
        engines += psutil.Process(process.pid).children()
    process.kill()
    reader.join()
    return news, engines, killed_at


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_kill_loses_nothing_that_was_acknowledged(home, tiny, seed):
    numbers, work = random.Random(seed), list(WORK)[seed % len(WORK)]
    model, target = numbers.choice(list(tiny.values())), ("app", "engine", "both")[(seed + seed // 6 + 2) % 3]
    home.mkdir()
    chat_id = prepare(home, work, model)
    command = [sys.executable, Path(__file__).with_name("victim.py"), work, chat_id, home / "export.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            news, engines, killed_at = kill(process, target, numbers.random() * WORK[work])
        finally:
            process.kill()

    until(lambda: all(map(has_ended, engines)))
    assert [health.faults(home / name) for name in ("chats.db", "cache.db")] == [[], []]
    with closing(Driver(home, model)) as chat:
        opened = chat.chats.open(chat_id)
        for each in news:
            if "message" in each:
                assert opened.tree.get(each["message"]).text == each["text"]
            elif "reply" in each and each["at"] < killed_at - 1:
                assert opened.tree.get(each["reply"]).text.startswith(each["text"])
        if (last := opened.branch[-1]).role == "assistant" and work == "streaming":
            assert can_continue(opened, last)
        if work == "migrating":
            assert len(opened.tree.versions(opened.branch[1])) == OLD_MESSAGES + 1
        if work == "importing":
            again = chat.app.import_export.import_from(home / "export.json", lambda _: None)
            assert (again.chats + again.unchanged, again.extended) == (IMPORTED, 0)
        assert chat.app.cache.verify() == []
        chat.chat_id = chat_id
        chat.change(model=str(model), max_tokens=2, temp=0, threads=1, ctx_size=4096)
        chat.check(chat.send("And now?"))
