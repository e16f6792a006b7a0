"""Disk and memory."""

import os
import subprocess
import sys
import time
from contextlib import closing
from threading import Thread

import psutil

from tests.benchmarks.ours import Ours
from tests.benchmarks.peer import AS_IT_COMES
from tests.benchmarks.timing import MB, processor_time
from tests.support.driver import prose
from tests.support.tiny_models import make_model
from warmchat.chat.drafts import Draft


def fifty_turns(bench):
    token_bytes = bench.bare.token_bytes()
    with closing(Ours(bench.model, bench.scratch / "fifty")) as ours:
        ours.settings = ours.settings.changed({"max_tokens": 8})
        ours.answer(lambda: ours.app.chats.start(ours.settings, "", bench.prose.take(64)))
        turns, between = [ours.stats], []
        while len(turns) < 50:
            between.append(ours.read(ours.turn.reply.chat_id).prefilled_tokens)
            ours.send(ours.turn.reply.chat_id, bench.prose.take(64))
            turns.append(ours.stats)
        states = [(turn.prompt_tokens + turn.generated_tokens) * token_bytes for turn in turns]
        yield "stored ours", ours.app.cache.stats().bytes / MB
        yield "stored state", states[-1] / MB
        yield "written ours", psutil.Process(ours.app.engine.pid).io_counters().write_chars / MB
        yield "written whole", sum(states) / MB
    yield "twenty read", sum(turn.prefilled_tokens for turn in turns[:20]) + sum(between[:19])
    yield "twenty uncached", sum(turn.prompt_tokens for turn in turns[:20])


def resident(bench):
    """The app as a user starts it, once it has restored the history and read a draft."""
    for _ in range(bench.runs):
        chat_id, draft = bench.warm_chat(), bench.prose.take(520)
        bench.ours.app.drafts.hold(bench.ours.app.chats.open(chat_id), Draft(draft))
        bench.ours.app.drafts.save()
        bench.ours.app.preferences.set_window_state({"chat": chat_id})
        environment = os.environ | {"WARMCHAT_HOME": str(bench.ours.paths.data)}
        with subprocess.Popen([sys.executable, "-m", "warmchat"], env=environment) as window:
            try:
                processes = _once_quiet(psutil.Process(window.pid))
                yield "resident ours", sum(process.memory_info().rss for process in processes) / MB
                time.sleep(2)  # the caret stops blinking
                before = processor_time(processes)
                time.sleep(5)
                yield "idle ours", (processor_time(processes) - before) / 5 * 100
            finally:
                window.kill()
        with closing(bench.warm_peer(AS_IT_COMES)) as peer:
            bench.ask(peer, draft)
            yield "resident peer", peer.resident / MB


def _once_quiet(window):
    spent = -1
    while (now := processor_time(processes := [window, *window.children()])) > spent + 0.1:
        spent = now
        time.sleep(2)
    assert len(processes) == 2
    return processes


def large_state(bench):
    """A generated model with 1 MiB of state for each token. Extra is the peak above a loaded engine."""
    model = make_model(bench.scratch / "wide.gguf", layers=32, kv_heads=64, head=128)
    with closing(Ours(model, bench.scratch / "wide")) as ours:
        ours.settings = ours.settings.changed({"ctx_size": 2304})
        chat_id = ours.chat([prose(2100), "Yes."])
        for name, limit in (("unsaved", 0), ("save", 2**33), ("restore", 2**33)):
            ours.app.cache.set_limit(limit)
            ours.restart()
            engine = psutil.Process(ours.app.engine.pid)
            loaded = engine.memory_info().rss
            yield f"large {name}", (_peak(engine, lambda: ours.send(chat_id, "So?")) - loaded) / MB
        assert ours.stats.reused_tokens > 2100
        yield "large bytes", ours.app.cache.stats().bytes / MB


def _peak(process, work):
    (worker := Thread(target=work)).start()
    peak = 0
    while worker.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    return peak
