"""The parts that read the whole history. That takes minutes, so each read serves several rows."""

from functools import partial

from tests.benchmarks.material import STORY, TEMP
from tests.benchmarks.peer import AS_IT_COMES, FLASH, PLAIN, sample_name
from tests.benchmarks.time_sharing import in_turns
from tests.benchmarks.timing import MB, wait_until_quiet
from warmchat.chat.stats import ReplyStats

TURN = 300  # tokens written
Q8_0 = {"cache_type_k": "q8_0", "cache_type_v": "q8_0"}


def cold(bench):
    """A whole turn of Warmchat and of each server. They leave the history for the other parts."""
    tokens = bench.tokens(STORY)
    for run in bench.rounds():
        ours = bench.cold_ours(new_machine=run == 0)
        ours.restart(chat_id := ours.chat(bench.history))
        peers = [bench.cold_peer(flags) for flags in (AS_IT_COMES, *bench.tuned(PLAIN, FLASH))]
        wait_until_quiet()
        jobs = [(peer.pid, partial(peer.reply, tokens, TURN, temp=TEMP, seed=run)) for peer in peers]
        reply, *theirs = in_turns(
            [(ours.app.engine.pid, partial(ours.write, chat_id, STORY, TURN, seed=run)), *jobs]
        )
        for peer, other in zip(peers, theirs, strict=True):
            yield from ((sample_name(work, peer.flags), value) for work, value in _figures(bench, other))
            peer.hold(bench.history_tokens)
            peer.close()
        first = ReplyStats.of(ours.app.chats.open(chat_id).branch[len(bench.history) + 2])
        assert first.prefilled_tokens == len(tokens)
        yield from ((f"{work} ours", value) for work, value in _figures(bench, reply))
        yield from (("peak turn", ours.peak / MB), ("estimate f16", ours.estimate() / MB))
        bench.home.keep_cache()
        ours.answer(
            partial(ours.app.chats.send, chat_id, bench.prose.take(20)), changes=Q8_0 | {"max_tokens": 8}
        )
        wait_until_quiet()
        yield "peak change", ours.peak / MB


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
    for _ in bench.rounds():
        message = bench.prose.take(20)
        ours, tokens = bench.cold_ours(**Q8_0), bench.tokens(message)
        ours.restart(chat_id := ours.chat(bench.history))
        peers = [bench.cold_peer(flags, cache_type="q8_0") for flags in (AS_IT_COMES, *bench.tuned())]
        wait_until_quiet()
        jobs = [(peer.pid, partial(peer.reply, tokens)) for peer in peers]
        reply, *theirs = in_turns([(ours.app.engine.pid, partial(ours.send, chat_id, message)), *jobs])
        for peer, other in zip(peers, theirs, strict=True):
            yield sample_name("change", peer.flags), other.first_ms
            yield sample_name("q8_0 prefill", peer.flags), len(tokens) / other.first_ms * 1000
            peer.close()
        assert ours.stats.prefilled_tokens == len(tokens)
        yield "q8_0 prefill ours", len(tokens) / reply.first_ms * 1000
        yield from (("peak q8_0", ours.peak / MB), ("estimate q8_0", ours.estimate() / MB))
        yield from _we_change_to_q8_0(bench, message)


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
