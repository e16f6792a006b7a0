"""The local API under coding agents' work. `measure` takes times, and `measure_load` only counts."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import psutil

from tests.benchmarks.agent import CHAT, INSTRUCTIONS, Agent, count, serving, stream
from tests.benchmarks.bare import Bare
from tests.benchmarks.material import STORY, TEMP, TINY, Prose, model_file
from tests.benchmarks.ours import Ours
from tests.benchmarks.page import Page, table
from tests.benchmarks.peer import AS_IT_COMES, Peer
from tests.benchmarks.report import DOCS
from tests.benchmarks.rows import SMALL, Row
from tests.benchmarks.timing import MB, wait_until_quiet
from tests.benchmarks.typist import Typist
from tests.support.command_line import CommandLine
from tests.support.driver import prose as letters
from tests.support.tiny_models import make_model
from warmchat.chat.stats import ReplyStats

RESTARTS, ROUNDS, REPLY, STEPS, CLIENTS, MINUTES = 3, 6, 100, 10, 32, 5
ROWS = (
    Row("First token of a new task after a restart; server as it comes", "ours", "peer", "ms", "50x sooner"),
    Row("Tokens a second through HTTP; the command line", "http", "command", "tok/s", "0.97x as fast"),
)


def measure():
    with TemporaryDirectory() as home, closing(Bare(model := model_file(SMALL))) as bare:
        figures = _restart(Path(home), model, bare.vocabulary) | _writing(Path(home), model)
    lines = [[row.work, row.goal, row.cell(figures, SMALL)] for row in ROWS]
    _put("api", table(["Work", "Target", "360M q8_0"], lines))


def measure_load():
    with TemporaryDirectory() as home, closing(Bare(model := model_file(TINY))) as bare:
        prose, lines = Prose(bare.vocabulary), [_hybrid_restart(Path(home, "hybrid"))]
        with serving(Path(home), model) as client, closing(Ours(model, Path(home), max_tokens=8)) as person:
            chat_id = person.chat([prose.take(500), prose.take(20)])
            with closing(Typist(person.app, chat_id)) as typist:
                lines += _taking_turns(
                    client, typist, lambda: person.app.chats.open(chat_id).branch[-1], prose
                )
            lines.append(_crowd(client, prose))
    _put("api-load", table(["Work", "Target", "Measured"], lines))


def _put(name, text):
    click.echo(text)
    page = Page(DOCS / "performance.md")
    page.put(name, text)
    page.save()


def _restart(home, model, vocabulary):
    """As it comes, a new server has nothing cached. So it reads as many tokens as Warmchat's prompt has."""
    prose, times = Prose(vocabulary), []
    agent = Agent(prose.take(INSTRUCTIONS))
    with serving(home, model) as client:
        length, _ = agent.begin(client, prose.take(20))
    for _ in range(RESTARTS):
        with serving(home, model) as client:
            wait_until_quiet()
            times.append(stream(client, **agent.body(prose.take(20)), max_tokens=8, temperature=0).first_ms)
    with closing(Peer(model, home, AS_IT_COMES)) as peer:
        theirs = peer.reply(vocabulary.tokenize(prose.take(length))).first_ms
    return {"ours": median(times), "peer": theirs}


def _writing(home, model):
    """The command's speed is the engine's own figure. The other is timed in the HTTP client."""
    speeds, options = {"http": [], "command": []}, {"max_tokens": REPLY, "temperature": TEMP}
    with serving(home, model) as client:
        for seed in range(ROUNDS):
            flags = ("--model", model, "--max-tokens", REPLY, "--temp", TEMP, "--seed", seed)
            for name in sorted(speeds, reverse=bool(seed % 2)):
                wait_until_quiet()
                speeds[name].append(
                    stream(client, messages=[{"role": "user", "content": STORY}], seed=seed, **options).speed
                    if name == "http"
                    else CommandLine(home)("ask", STORY, *flags)["tokens_per_second"]
                )
    click.echo(speeds, err=True)
    return {name: median(each) for name, each in speeds.items()}


def _hybrid_restart(home):
    """This model is generated, and a token is a letter."""
    home.mkdir()
    model, agent = make_model(home / "hybrid.gguf", "hybrid"), Agent(letters(INSTRUCTIONS))
    for task in (letters(100, 1), letters(100, 2)):
        with serving(home, model) as client:
            beyond = agent.begin(client, task)[1] - count(client, task)
    return [
        "A new task on a hybrid model, after a restart",
        "the task + 64 tokens at most",
        f"the task + {beyond}",
    ]


def _taking_turns(client, typist, last_reply, prose):
    agents, beyond, again = [Agent(f"{n} {prose.take(INSTRUCTIONS)}") for n in range(3)], [], 0
    lengths = [agent.begin(client, prose.take(20))[0] for agent in agents]
    chat_length = 0
    for _ in range(STEPS):
        for number, agent in enumerate(agents):
            length, read = agent.go_on(client, result := prose.take(60))
            again += max(0, lengths[number] - (length - read))
            lengths[number] = length
            beyond.append(read - count(client, result))
        typist.paste(prose.take(20))
        typist.enter()
        stats = ReplyStats.of(last_reply())
        assert stats.prompt_tokens > chat_length, "the window sent nothing"
        again += max(0, chat_length - stats.reused_tokens)
        chat_length = stats.prompt_tokens
    return (
        [
            f"Each of {STEPS} steps of a tool loop",
            "the result and markers",
            f"the result + {max(beyond)} at most",
        ],
        [
            "Three such loops and the window, taking turns",
            "nothing is read twice",
            f"{again} tokens read twice",
        ],
    )


def _crowd(client, prose):
    """A quarter of the requests hang up. Any other outcome than those counted raises."""
    systems, end = [f"{n} {prose.take(200)}" for n in range(8)], time.monotonic() + MINUTES * 60

    def keep_asking(seed):
        numbers, outcomes = random.Random(seed), Counter()
        while time.monotonic() < end:
            texts = {"system": numbers.choice(systems), "user": f"{STORY} {numbers.random()}"}
            body = {
                "messages": [{"role": role, "content": text} for role, text in texts.items()],
                "max_tokens": 8,
            }
            outcomes[_outcome(client, body | {"stream": True}, hangs_up=numbers.random() < 0.25)] += 1
        return outcomes

    server, resident = psutil.Process(client.pid), []
    with ThreadPoolExecutor(CLIENTS) as threads:
        asking = threads.map(keep_asking, range(CLIENTS))
        for _ in range(MINUTES):
            time.sleep(60)
            resident.append(sum(each.memory_info().rss for each in (server, *server.children())) / MB)
        counts = sum(asking, Counter())
    outcomes = ", ".join(f"{counts[name]:,} {name}" for name in ("answered", "hung up", "refused"))
    memory = ", ".join(f"{each:,.0f}" for each in resident)
    work, target = f"{CLIENTS} clients for {MINUTES} minutes", "a reply or a clean refusal; flat memory"
    return [work, target, f"{outcomes}. Both processes after each minute: {memory} MB"]


def _outcome(client, body, *, hangs_up):
    with client.stream("POST", CHAT, json=body) as response:
        if response.status_code == 503:
            time.sleep(int(response.headers["Retry-After"]))
            return "refused"
        if response.raise_for_status() and hangs_up:
            return "hung up"
        assert response.read().endswith(b"data: [DONE]\n\n")
        return "answered"
