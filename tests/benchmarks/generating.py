"""How fast replies are written."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from tests.benchmarks.material import STORY, TEMP
from tests.benchmarks.peer import AS_IT_COMES, FLASH, PLAIN, sample_name
from tests.benchmarks.time_sharing import in_turns
from tests.benchmarks.timing import joint_speed, wait_until_quiet
from tests.benchmarks.typist import Typist

REPLY, ROUNDS = 48, 4  # tokens; replies of each contender in one run
SHORT_REPLY = 16
REWRITTEN = 400
SIMPLE = "--spec-type ngram-simple --spec-ngram-simple-size-n {} --spec-ngram-simple-size-m {}"
MOD = "--spec-type ngram-mod --spec-ngram-mod-n-match {} --spec-ngram-mod-n-min {} --spec-ngram-mod-n-max {}"
# A step is the draft and one more token. A CPU's cheapest steps have 64 tokens with flash attention, and 8 to
# 16 without.
REWRITING_FLAGS = (
    f"{PLAIN} {SIMPLE.format(4, 15)}",
    f"{FLASH} {SIMPLE.format(6, 63)}",
    f"{PLAIN} {SIMPLE.format(3, 7)}",
    f"{FLASH} {MOD.format(12, 48, 63)}",
    f"{PLAIN} {MOD.format(6, 3, 15)}",
)
REWRITING_CONTEXT = 5376  # so that all the servers fit in memory at once
REWRITE = "Repeat the text below word for word, but fix its typos.\n\n"


def prose(bench):
    peers = bench.warm_peers()
    for run in bench.rounds():
        bench.ours.restart()
        yield from prose_rounds(bench, peers, "prose", range(run * ROUNDS, (run + 1) * ROUNDS))


def prose_rounds(bench, peers, work, rounds):
    """Each of Warmchat's replies is the first to its message, so no earlier version supplies draft tokens."""

    def ours(seed):
        return bench.ours.write(bench.warm_chat(), STORY, REPLY, seed=seed).speed

    def server(peer, seed):
        return bench.ask(peer, STORY, REPLY, temp=TEMP, seed=seed).speed

    servers = {sample_name(work, peer.flags): partial(server, peer) for peer in peers}
    yield from bench.take_turns({f"{work} ours": ours} | servers, rounds)


def shown(bench):
    """Prose in the window, against a bare loop without flash attention, which is the faster here."""
    tokens, state = bench.tokens(STORY), bench.history_file(PLAIN)
    bench.bare.restart(flash_attn=False)
    bench.bare.load(state)
    bench.bare.generate(tokens[bench.depth :], 1)

    def bare(_):
        bench.bare.rewind(len(tokens) - 1)
        return bench.bare.generate(tokens[-1:], REPLY).speed

    def window(seed):
        message = bench.ours.app.chats.send(bench.warm_chat(max_tokens=REPLY, temp=TEMP, seed=seed), STORY)
        with closing(Typist(bench.ours.app, message.chat_id)) as typist:
            return typist.reply_speed(message.id)

    yield from bench.take_turns({"prose window": window, "prose bare": bare}, bench.rounds(ROUNDS))


def four(bench):
    """Four chats, each with its own copy of the history. Their replies are written again and again."""
    ours, context, state = bench.ours, bench.depth + 512, bench.history_file(FLASH)
    peer = bench.cold_peer(f"-np 4 -kvu {FLASH}", context=4 * context)
    for slot in range(4):
        peer.restore(state, slot)
    texts = [f"{STORY} His name is {name}." for name in ("Abel", "Bruno", "Cyril", "Dmitri")]
    settings = {"ctx_size": context, "max_tokens": SHORT_REPLY, "temp": TEMP}
    messages = [ours.app.chats.send(bench.warm_chat(**settings), text) for text in texts]
    replies = {
        "four ours": lambda slot: ours.answer(lambda: messages[slot]),
        "four peer": lambda slot: bench.ask(peer, texts[slot], SHORT_REPLY, temp=TEMP, seed=-1, slot=slot),
    }
    with ThreadPoolExecutor(4) as threads:

        def together(reply, _):
            return joint_speed(list(threads.map(reply, range(4))))

        for reply in replies.values():  # reads the messages
            list(threads.map(reply, range(4)))
        contenders = {name: partial(together, reply) for name, reply in replies.items()}
        yield from bench.take_turns(contenders, bench.rounds(ROUNDS))


def rewriting(bench):
    """Each server is new, so that none remembers the reply. Without speculation a part of it suffices."""
    for _ in range(bench.runs):
        message = REWRITE + _with_typos(bench.prose.take(REWRITTEN))
        plain = bench.ours.send(bench.warm_chat(max_tokens=REPLY, spec_type="none"), message)
        yield "rewrite plain", plain.speed
        peers = [
            bench.warm_peer(flags, context=REWRITING_CONTEXT)
            for flags in (AS_IT_COMES, *bench.tuned(*REWRITING_FLAGS))
        ]
        jobs = {
            "ours": (
                bench.ours.app.engine.pid,
                partial(bench.ours.send, bench.warm_chat(max_tokens=REWRITTEN), message),
            )
        }
        for peer in peers:
            peer.hold(bench.tokens(message), lasting=False)  # the message is read once for each path
            ask = partial(bench.ask, peer, message, REWRITTEN if peer.flags else REPLY, may_end=True)
            jobs[sample_name("", peer.flags).strip()] = (peer.pid, ask)
        wait_until_quiet()
        for name, reply in zip(jobs, in_turns(jobs.values()), strict=True):
            yield from ((f"rewrite {name}", reply.speed), (f"rewritten tokens {name}", len(reply.times)))
        for peer in peers:
            peer.close()


def _with_typos(text):
    """Two letters change places in the first long word of every forty."""
    words = text.split()
    for start in range(20, len(words), 40):
        if at := next((at for at in range(start, len(words)) if len(words[at]) > 6), None):
            word = words[at]
            words[at] = word[:3] + word[4] + word[3] + word[5:]
    return " ".join(words)
