"""How long the first token takes. Each function yields named samples, the contenders taking turns."""

import threading
import time
from contextlib import closing
from functools import partial
from threading import Timer

from tests.benchmarks.material import QUICK_RUNS, STORY
from tests.benchmarks.peer import AS_IT_COMES, FLASH, PLAIN, sample_name
from tests.benchmarks.timing import drop_from_page_cache, milliseconds, wait_until_quiet
from tests.benchmarks.typist import KEYS_A_SECOND, Typist
from warmchat.base.progress import Progress
from warmchat.engine.protocol import Token


def restart(bench):
    """As it comes, the server reads everything again. That is measured by the part `cold`."""
    ours = bench.ours
    files = {flags: bench.history_file(flags) for flags in bench.tuned(PLAIN, FLASH)}
    for _ in range(bench.runs * QUICK_RUNS):
        chat_id, message, other = bench.warm_chat(), bench.prose.take(20), bench.prose.take(20)
        ours.restart(chat_id)
        wait_until_quiet()
        yield "restart ours", ours.send(chat_id, message).first_ms
        assert (ours.stats.cache_source, ours.stats.reused_tokens >= bench.depth) == ("disk", True)
        for flags, file in files.items():
            with closing(bench.cold_peer(flags)) as peer:
                wait_until_quiet()
                restored = milliseconds(partial(peer.restore, file))
                yield sample_name("restart", flags), restored + bench.ask(peer, message).first_ms
        ours.restart(chat_id)
        wait_until_quiet()
        yield "edit ours", ours.answer(partial(ours.app.chats.edit, ours.turn.question.id, other)).first_ms


def restore(bench):
    """llama.cpp's own file is loaded on each attention path, since the plain one copies V row by row."""
    chat_id = bench.warm_chat()
    states = {"flash": bench.history_file(FLASH), "plain": bench.history_file(PLAIN)}
    for _ in range(bench.runs * QUICK_RUNS):
        for name in ("restore cold", "restore"):
            bench.ours.restart(chat_id)
            for file in (bench.ours.paths.cache_db, *states.values()) if "cold" in name else ():
                drop_from_page_cache(file)
            reading = bench.ours.read(chat_id)
            assert (reading.cache_source, reading.prefilled_tokens) == ("disk", 0)
            yield f"{name} ours", reading.restore_ms
            for path, state in states.items():
                bench.bare.restart(flash_attn=path == "flash")
                yield f"{name} {path}", milliseconds(partial(bench.bare.load, state))


def binding(bench):
    files = (bench.history_file(FLASH), bench.scratch / "state.pickle")
    for save, load, size in bench.bare.pickled_states(bench.history_tokens, *files, bench.runs):
        yield from (("binding save", save), ("binding load", load), ("binding bytes", size / 1e6))


def typing(bench):
    peers = bench.warm_peers()
    for _ in range(bench.runs):
        for name, pause in (("pause", 0.5 - 1 / KEYS_A_SECOND), ("no pause", 0)):
            yield from _typed(bench, peers, name, "", bench.prose.take(59) + "?", pause)


def pasting(bench):
    peers = [bench.warm_peer(AS_IT_COMES)]
    for _ in range(bench.runs):
        question = bench.prose.take(100)[: 30 * KEYS_A_SECOND - 1] + "?"
        yield from _typed(bench, peers, "paste", bench.prose.take(2000) + "\n\n", question, 0)


def _typed(bench, peers, name, pasted, typed, pause):
    with closing(Typist(bench.ours.app, bench.warm_chat())) as typist:
        typist.paste(pasted)
        typist.type(typed)
        typist.wait(pause)
        yield f"{name} ours", typist.enter().first_ms
    for peer in peers:
        wait_until_quiet()
        yield sample_name(name, peer.flags), bench.ask(peer, pasted + typed).first_ms


def stopping(bench):
    for run in range(bench.runs * QUICK_RUNS):
        delay = 0.3 + run * 0.137 % 0.7
        for name, message, after in (
            ("prefill", bench.prose.take(1000), Progress),
            ("generation", STORY, Token),
        ):
            if took := stopped(bench.ours.app, bench.warm_chat(max_tokens=-1), message, after, delay):
                yield f"stop {name}", took


def stopped(app, chat_id, message, after, delay):
    """Milliseconds until the engine has ended the request and saved what it had. None if it ended first."""
    stop, pressed = threading.Event(), []
    press = Timer(delay, lambda: (pressed.append(time.perf_counter()), stop.set()))
    turn = app.turns.answer(app.chats.send(chat_id, message).id)
    for event in app.turns.run(turn, stop):
        if isinstance(event, after) and not press.ident:
            press.start()
    press.cancel()
    return (time.perf_counter() - pressed[0]) * 1000 if pressed else None
