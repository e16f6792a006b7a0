"""A person's chat beside other programs' requests."""

import threading
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue

import pytest

from tests.support.driver import prose
from tests.support.running import Running
from tests.support.waiting import until
from warmchat.api.served import State
from warmchat.engine.llama.context import Context
from warmchat.engine.protocol import Done, Prepare, Queued, Wait
from warmchat.settings.values import AUTO_PARALLEL, Settings

CHAT = "/v1/chat/completions"


def asking(text, **more):
    return {"messages": [{"role": "user", "content": text}], "stream": True, **more}


def person_asks(api, model, **changes):
    settings = Settings(model=str(model), threads=1, max_tokens=8, spec_type="none").changed(changes)
    return Running(api.app, api.app.turns.answer(api.app.chats.start(settings, "", prose(300, 5)).id))


def test_a_long_prompt_of_a_program_pauses_until_the_persons_reply_has_ended(serve, endless, monkeypatch):
    api, long_reads, decode = serve(endless), [], Context.decode
    reading, asked = threading.Event(), threading.Event()
    submit = api.engine.dispatcher.submit

    def watched(context, runs, *more):
        long_reads.append(runs[0].sequence == 0)
        if runs[0].position > 200 and not reading.is_set():
            reading.set()
            asked.wait(60)
        return decode(context, runs, *more)

    monkeypatch.setattr(Context, "decode", watched)
    with api.connect(CHAT, asking(prose(3000), max_tokens=1)):
        assert reading.wait(60)
        monkeypatch.setattr(api.engine.dispatcher, "submit", lambda *given: (submit(*given), asked.set()))
        person_asks(api, endless).result()
        until(lambda: api.served)

    first = long_reads.index(False)
    last = len(long_reads) - long_reads[::-1].index(False)
    assert last - first >= 8
    assert not any(long_reads[first:last])
    assert sum(long_reads[last:]) > 5


def test_programs_cannot_take_up_a_persons_places(serve, endless):
    api = serve(endless, max_tokens=-1)
    with ExitStack() as stack:
        for number in range(AUTO_PARALLEL + 2):
            stack.enter_context(api.connect(CHAT, asking(f"Task {number}")))
        until(
            lambda: (
                len(api.engine.dispatcher._running) == AUTO_PARALLEL and len(api.checked) == AUTO_PARALLEL + 2
            )
        )
        person_asks(api, endless).result()
        assert api.served == []


def test_a_person_is_next_in_line(serve, endless):
    api = serve(endless, max_tokens=-1, parallel=1)
    with api.connect(CHAT, asking("First")) as first:
        until(lambda: api.checked and api.engine.dispatcher._running)
        with api.connect(CHAT, asking("Second")):
            until(lambda: api.engine.dispatcher._waiting and len(api.checked) == 2)
            person = person_asks(api, endless, parallel=1).wait_for(Queued)
            first.close()
            person.result()
            assert len(api.served) == 1


@pytest.mark.parametrize(("seconds", "loaded"), [(60, "plain"), (0, "hybrid")])
def test_idle_work_leaves_the_model_that_another_client_has_just_used(
    api, tiny, monkeypatch, seconds, loaded
):
    monkeypatch.setattr("warmchat.engine.schedule.admission.HOLD_SECONDS", seconds)
    job = person_asks(api, tiny["plain"]).result().request.job
    elsewhere, events = replace(job, settings=replace(job.settings, model=str(tiny["hybrid"]))), SimpleQueue()
    api.engine.dispatcher.submit(Prepare(elsewhere), events.put, threading.Event(), "another client")
    until(lambda: isinstance(events.get(), Done), every=0)
    assert api.engine.dispatcher.runtime.model.header.shards[0].name == tiny[loaded].name


def test_a_request_for_another_model_keeps_its_place_in_line(serve, endless, tiny):
    api = serve(endless, max_tokens=-1)
    api.app.library.add(tiny["hybrid"])
    waiting = api.engine.dispatcher._waiting
    with ExitStack() as stack:
        first = stack.enter_context(api.connect(CHAT, asking("First")))
        until(lambda: api.checked and api.engine.dispatcher._running)
        stack.enter_context(api.connect(CHAT, asking("Second", model="tiny-hybrid", max_tokens=1)))
        until(lambda: waiting)
        stack.enter_context(api.connect(CHAT, asking("Third", max_tokens=1)))
        until(lambda: len(waiting) == 2 and waiting[-1].waits_for is Wait.TURN)
        first.close()
        until(lambda: len(api.served) == 3)
    assert {each.model for each in api.served if each.state is State.FINISHED} == {"endless", "tiny-hybrid"}
