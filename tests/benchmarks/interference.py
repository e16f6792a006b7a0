"""What a request with a long prompt costs the other requests in the same engine."""

import threading
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from tests.benchmarks.bare import Bare
from tests.benchmarks.material import HISTORY, STORY, Prose, model_file
from tests.benchmarks.ours import Ours
from tests.benchmarks.page import Page, table
from tests.benchmarks.report import DOCS
from tests.benchmarks.timing import Arrivals, amount
from tests.support.waiting import until
from warmchat.chat.open_chat import unsaved_chat
from warmchat.engine.protocol import Finished, Token
from warmchat.messages.versions import written

LENGTHS, RUNS = (8_000, 32_000, 128_000), 3


def measure():
    model = model_file("smollm2-360m")
    with TemporaryDirectory() as home, closing(Bare(model)) as bare, closing(Ours(model, Path(home))) as ours:
        prose = Prose(bare.vocabulary)
        lines = [
            [
                f"Pause in a reply while a prompt of {length:,} tokens is built",
                _ms(_pause, ours, prose, length),
            ]
            for length in LENGTHS
        ]
        lines.append(
            [f"Wait for queued saves after a prefill of {HISTORY:,} tokens", _ms(_saving, ours, prose)]
        )
    click.echo(text := table(["Cost", "Measured"], lines))
    page = Page(DOCS / "performance.md")
    page.put("interference", text)
    page.save()


def _ms(take, *arguments):
    return amount(median(take(*arguments) for _ in range(RUNS)) * 1000, "ms")


def _pause(ours, prose, length):
    """How much longer than usual the longest gap between two tokens is, during a forecast of that prompt."""
    app, arrivals, stop = ours.app, Arrivals(), threading.Event()
    turn = app.turns.answer(app.chats.start(ours.settings.changed({"max_tokens": -1}), "", STORY).id)
    chat = unsaved_chat(ours.settings, "")
    branch = [*chat.branch, written(chat.branch[0], "user", prose.take(length))]

    def write():
        for event in app.turns.run(turn, stop):
            if isinstance(event, Token):
                arrivals.note()

    (writing := threading.Thread(target=write)).start()
    until(lambda: len(arrivals.times) > 10)
    list(app.turns.predict(chat, branch, stop, ours.settings.changed({"ctx_size": 2 * length})))
    count = len(arrivals.times)
    until(lambda: len(arrivals.times) > count + 3)
    stop.set()
    writing.join()
    gaps = [later - earlier for earlier, later in pairwise(arrivals.times)]
    return max(gaps) - median(gaps)


def _saving(ours, prose):
    """From the end of a one-token reply until its writes are done, which is the most that another waits."""
    turn = ours.app.turns.answer(ours.app.chats.start(ours.settings, "", prose.take(HISTORY)).id)
    for event in ours.app.turns.run(turn, threading.Event()):
        if isinstance(event, Finished):
            finished = time.perf_counter()
    return time.perf_counter() - finished
