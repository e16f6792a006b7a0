"""How fast replies are written."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.benchmarks.material import HISTORY, STORY
from tests.benchmarks.timing import joint_speed
from tests.benchmarks.typist import Typist

SHORT, PROSE_RUNS = 24, 8
SHORTER, FOUR_RUNS = 16, 4
TEMP = 0.7  # at temperature 0 small models repeat themselves, which flatters guessing
# The server's guesses are made as long as this CPU likes them: its defaults are slower.
PEER_MODES = {
    "simple": "ngram-simple --spec-ngram-simple-size-n 6 --spec-ngram-simple-size-m 63",
    "mod": "ngram-mod --spec-ngram-mod-n-match 12",
}
REWRITE = "Repeat the text below word for word, but fix its typos.\n\n"


def prose(bench):
    """Many short replies in changing order, since the machine's speed drifts within seconds."""
    ours, tokens = bench.ours, bench.tokens(STORY)
    settings = {"max_tokens": SHORT, "temp": TEMP}
    ours.restart()  # so that its context is as new as the others'
    bench.warm_peer()
    bench.bare.restart()
    bench.bare.load(bench.peer.state_file)
    bench.bare.generate(tokens[len(bench.history_tokens) :], 1)
    direct, shown = (ours.app.chats.send(bench.warm_chat(**settings), STORY) for _ in range(2))

    def bare():
        bench.bare.rewind(len(tokens) - 1)
        return bench.bare.generate(tokens[-1:], SHORT).speed

    with closing(Typist(ours.app, shown.chat_id)) as typist:
        contenders = deque({
            "prose ours": lambda: ours.answer(lambda: direct).speed,
            "prose peer": lambda: bench.peer_reply(STORY, SHORT, temp=TEMP, seed=-1).speed,
            "prose window": lambda: typist.reply_speed(shown.id),
            "prose bare": bare,
        }.items())  # fmt: skip
        for _ in range(bench.runs * PROSE_RUNS):
            yield from ((name, speed()) for name, speed in contenders)
            contenders.rotate()


def four(bench):
    """Four chats, each with its own copy of the history. Their replies are written again and again."""
    ours, context = bench.ours, HISTORY + 512
    bench.warm_peer(4, context=4 * context)
    texts = [f"{STORY} His name is {name}." for name in ("Abel", "Bruno", "Cyril", "Dmitri")]
    settings = {"ctx_size": context, "max_tokens": SHORTER, "temp": TEMP}
    messages = [ours.app.chats.send(bench.warm_chat(**settings), text) for text in texts]
    contenders = deque({
        "four ours": lambda slot: ours.answer(lambda: messages[slot]),
        "four peer": lambda slot: bench.peer_reply(texts[slot], SHORTER, temp=TEMP, seed=-1, slot=slot),
    }.items())  # fmt: skip
    with ThreadPoolExecutor(4) as threads:
        for _, reply in contenders:  # reads the messages
            list(threads.map(reply, range(4)))
        for _ in range(bench.runs * FOUR_RUNS):
            yield from ((name, joint_speed(list(threads.map(reply, range(4))))) for name, reply in contenders)
            contenders.rotate()
    ours.restart()


def rewriting(bench):
    for _ in range(bench.runs):
        message = REWRITE + _with_typos(bench.prose.take(400))
        yield "rewrite ours", bench.ours.send(bench.warm_chat(max_tokens=400), message).speed
        yield "rewrite tokens", bench.ours.stats.generated_tokens
        plain = bench.warm_chat(max_tokens=2 * SHORT, spec_type="none")  # its speed is steady
        yield "rewrite plain", bench.ours.send(plain, message).speed
        for name, mode in PEER_MODES.items():
            bench.warm_peer(speculation=mode)
            yield f"rewrite ngram {name}", bench.peer_reply(message, 400).speed


def _with_typos(text):
    """Two letters change places in the first long word of every forty."""
    words = text.split()
    for start in range(20, len(words), 40):
        if at := next((at for at in range(start, len(words)) if len(words[at]) > 6), None):
            word = words[at]
            words[at] = word[:3] + word[4] + word[3] + word[5:]
    return " ".join(words)
