"""How long the first token takes. Each function yields named samples, the contenders taking turns."""

import threading
import time
from contextlib import closing
from threading import Timer

from tests.benchmarks.material import QUICK_RUNS, STORY
from tests.benchmarks.timing import drop_from_page_cache, milliseconds
from tests.benchmarks.typist import KEYS_A_SECOND, Typist
from warmchat.base.progress import Progress
from warmchat.engine.protocol import Token


def cold(bench):
    for _ in range(bench.runs):
        message = bench.prose.take(20)
        bench.ours.app.cache.clear()
        bench.ours.restart()
        chat_id, tokens = bench.ours.chat(bench.history), bench.tokens(message)
        ours = bench.ours.send(chat_id, message).first_ms
        assert bench.ours.stats.prefilled_tokens == len(tokens)
        bench.peer.restart()
        for name, took in (("ours", ours), ("peer", bench.peer.reply(tokens).first_ms)):
            yield from ((f"cold {name}", took), (f"prefill {name}", len(tokens) / took * 1000))
    bench.peer.save(bench.history_tokens)


def restart(bench):
    ours = bench.ours
    bench.warm_peer()
    for _ in range(bench.runs * QUICK_RUNS):
        chat_id, message, other = bench.warm_chat(), bench.prose.take(20), bench.prose.take(20)
        ours.restart()
        yield "restart ours", ours.send(chat_id, message).first_ms
        assert ours.stats.cache_source == "disk"
        bench.peer.restart()
        yield "restart peer", milliseconds(bench.peer.restore) + bench.peer_reply(message).first_ms
        ours.restart()
        yield "edit ours", ours.answer(lambda t=other: ours.app.chats.edit(ours.turn.question.id, t)).first_ms


def restore(bench):
    chat_id = bench.warm_chat()
    bench.warm_peer()
    for _ in range(bench.runs * QUICK_RUNS):
        for name in ("restore cold", "restore"):
            bench.ours.restart()
            bench.bare.restart()
            for file in (bench.ours.paths.cache_db, bench.peer.state_file) if "cold" in name else ():
                drop_from_page_cache(file)
            reading = bench.ours.read(chat_id)
            assert (reading.cache_source, reading.prefilled_tokens) == ("disk", 0)
            yield f"{name} ours", reading.restore_ms
            yield f"{name} bare", milliseconds(lambda: bench.bare.load(bench.peer.state_file))


def binding(bench):
    bench.warm_peer()
    files = (bench.peer.state_file, bench.folder / "state.pickle")
    for save, load, size in bench.bare.pickled_states(bench.history_tokens, *files, bench.runs):
        yield from (("binding save", save), ("binding load", load), ("binding bytes", size / 1e6))


def typing(bench):
    bench.warm_peer()
    for _ in range(bench.runs):
        for name, pause in (("pause", 0.5 - 1 / KEYS_A_SECOND), ("no pause", 0)):
            yield from _typed(bench, name, "", bench.prose.take(59) + "?", pause)


def pasting(bench):
    bench.warm_peer()
    for _ in range(bench.runs):
        question = bench.prose.take(100)[: 30 * KEYS_A_SECOND - 1] + "?"
        yield from _typed(bench, "paste", bench.prose.take(2000) + "\n\n", question, 0)


def _typed(bench, name, pasted, typed, pause):
    with closing(Typist(bench.ours.app, bench.warm_chat())) as typist:
        typist.paste(pasted)
        typist.type(typed)
        typist.wait(pause)
        yield f"{name} ours", typist.enter().first_ms
    yield f"{name} peer", bench.peer_reply(pasted + typed).first_ms


def stopping(bench):
    for run in range(bench.runs * QUICK_RUNS):
        delay = 0.3 + run * 0.137 % 0.7
        yield "stop prefill", _stopped(bench, bench.prose.take(1000), Progress, delay)
        yield "stop generation", _stopped(bench, STORY, Token, delay)


def _stopped(bench, message, after, delay):
    """Milliseconds until the engine has ended the request and saved what it had."""
    app, stop, pressed = bench.ours.app, threading.Event(), []
    press = Timer(delay, lambda: (pressed.append(time.perf_counter()), stop.set()))
    turn = app.turns.answer(app.chats.send(bench.warm_chat(max_tokens=-1), message).id)
    for event in app.turns.run(turn, stop):
        if isinstance(event, after) and not press.ident:
            press.start()
    return (time.perf_counter() - pressed[0]) * 1000
