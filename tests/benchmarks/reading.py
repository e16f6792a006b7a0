"""The parts that read the whole history. That takes minutes, so each read serves several rows."""

from contextlib import closing
from functools import partial

from tests.benchmarks.material import STORY, TEMP
from tests.benchmarks.peer import AS_IT_COMES, FLASH, PLAIN, sample_name
from tests.benchmarks.timing import MB, wait_until_quiet
from warmchat.chat.stats import ReplyStats

TURN = 300  # tokens written
Q8_0 = {"cache_type_k": "q8_0", "cache_type_v": "q8_0"}


def cold(bench):
    """A whole turn of the server as it comes, and of Warmchat. Both leave the history for the other parts."""
    for run in bench.rounds():
        turns = (partial(_server_turn, bench, AS_IT_COMES), partial(_our_turn, bench))
        for turn in bench.in_turn(turns, run):
            yield from turn(run)


def cold_flags(bench):
    """The same for the server's other flags. It is compared with `cold`, so it should follow that at once."""
    for run in bench.rounds():
        for flags in bench.in_turn(bench.tuned(PLAIN, FLASH), run):
            yield from _server_turn(bench, flags, run)


def _our_turn(bench, run):
    ours = bench.cold_ours(new_machine=run == 0)
    chat_id = ours.chat(bench.history)
    wait_until_quiet()
    reply = ours.write(chat_id, STORY, TURN, seed=run)
    first = ReplyStats.of(ours.app.chats.open(chat_id).branch[len(bench.history) + 2])
    assert first.prefilled_tokens == len(bench.tokens(STORY))
    yield from ((f"{work} ours", value) for work, value in _figures(bench, reply))
    yield from (("peak turn", ours.peak / MB), ("estimate f16", ours.estimate() / MB))
    bench.home.keep_cache()
    ours.answer(partial(ours.app.chats.send, chat_id, bench.prose.take(20)), changes=Q8_0 | {"max_tokens": 8})
    wait_until_quiet()
    yield "peak change", ours.peak / MB


def _server_turn(bench, flags, run):
    with closing(bench.cold_peer(flags)) as peer:
        wait_until_quiet()
        reply = peer.reply(bench.tokens(STORY), TURN, temp=TEMP, seed=run)
        peer.hold(bench.history_tokens)
    yield from ((sample_name(work, flags), value) for work, value in _figures(bench, reply))


def _figures(bench, reply):
    assert len(reply.times) == TURN
    prefill = len(bench.tokens(STORY)) / reply.first_ms * 1000
    return (
        ("cold", reply.first_ms),
        ("prefill", prefill),
        ("turn", reply.last_ms),
        ("turn writing", reply.speed),
    )


def q8_0(bench):
    """The server cannot convert its cache, so its cold read is also its first token after the change.

    A q8_0 V cache needs flash attention, which it has as it comes. So no other flags are tried by default.
    """
    for run in bench.rounds():
        message = bench.prose.take(20)
        servers = (partial(_server_reads_q8_0, flags=flags) for flags in (AS_IT_COMES, *bench.tuned()))
        for turn in bench.in_turn((_we_read_q8_0, *servers, _we_change_to_q8_0), run):
            yield from turn(bench, message)


def _we_read_q8_0(bench, message):
    ours, count = bench.cold_ours(**Q8_0), len(bench.tokens(message))
    chat_id = ours.chat(bench.history)
    wait_until_quiet()
    yield "q8_0 prefill ours", count / ours.send(chat_id, message).first_ms * 1000
    assert ours.stats.prefilled_tokens == count
    yield from (("peak q8_0", ours.peak / MB), ("estimate q8_0", ours.estimate() / MB))


def _we_change_to_q8_0(bench, message):
    """The clock starts before the setting is changed."""
    ours = bench.warm_ours()
    chat_id = bench.warm_chat()
    wait_until_quiet()

    def change_and_send():
        ours.app.chats.change_settings(chat_id, Q8_0)
        return ours.app.chats.send(chat_id, message)

    yield "change ours", ours.answer(change_and_send).first_ms
    assert ours.turn.request.job.settings.cache_type == "q8_0"
    yield "change converted tokens", ours.stats.converted_tokens


def _server_reads_q8_0(bench, message, flags):
    with closing(bench.cold_peer(flags, cache_type="q8_0")) as peer:
        wait_until_quiet()
        took = peer.reply(tokens := bench.tokens(message)).first_ms
    yield sample_name("change", flags), took
    yield sample_name("q8_0 prefill", flags), len(tokens) / took * 1000
