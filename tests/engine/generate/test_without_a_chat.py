"""Jobs that belong to no stored chat, as another program's requests do."""

import threading
from datetime import date

import pytest

from tests.support.driver import MARKERS, TOLERANCE, distance, prose
from tests.support.marks import every_kind
from warmchat.engine.protocol import Finished, Generate, Job, Prefilled, Token
from warmchat.messages.parts import History, PromptMessage

SYSTEM = prose(600, seed=9)


class Caller:
    """Sends whole conversations, and keeps nothing in chats.db."""

    def __init__(self, driver):
        self._driver = driver

    def request(self, *texts, system=SYSTEM, **options):
        roles = ["system", *("user", "assistant") * len(texts)]
        messages = tuple(map(PromptMessage.of, roles, (system, *texts)))
        job = Job(History(messages, date.today()), self._driver.settings, 2**30)
        return Generate(job, logprobs=10, **options)

    def run(self, request):
        return list(self._driver.engine.run(request, threading.Event()))

    def ask(self, *texts, **options):
        """Returns the reply and its report, having checked both against what llama.cpp really did."""
        request = self.request(*texts, **options)
        with self._driver.watching() as batches:
            events = self.run(request)
        report, finished = (next(e for e in events if isinstance(e, kind)) for kind in (Prefilled, Finished))
        self.logprobs, report = finished.first_logprobs, report.report
        assert sum(batches) == report.prefilled_tokens + finished.generated_tokens - 1
        assert distance(self.logprobs, self._driver.cold_job(request.job)) <= TOLERANCE["f16"]
        return b"".join(event.data for event in events if isinstance(event, Token)).decode(), report


@pytest.fixture
def calling(drive):
    def make(kind="plain", **settings):
        driver = drive(kind, spec_type="none", **settings)
        return driver, Caller(driver)

    return make


@every_kind
def test_conversations_stay_warm_through_a_restart_and_keep_one_snapshot_each(calling, kind):
    chat, caller = calling(kind)
    conversations = [[prose(80, seed)] for seed in (1, 2)]
    for turn in range(3):
        for texts in conversations:
            chat.restart()
            reply, report = caller.ask(*texts)
            if turn or texts is conversations[1]:
                assert report.prefilled_tokens <= len(texts[-1]) + 2 * MARKERS
            texts += [reply, prose(30, seed=turn)]

    assert chat.sql("SELECT count(*), count(DISTINCT chat_id) FROM snapshots") == [(2, 2)]
    assert (chat.chats.summaries(), chat.app.cache.verify()) == ([], [])
    known = caller.logprobs
    caller.ask(*conversations[1][:-2], system=prose(600, seed=8))
    assert distance(known, caller.logprobs) > TOLERANCE["f16"]


def test_chats_and_other_programs_reuse_nothing_of_each_other(calling):
    chat, caller = calling()
    chat.start("Hello", system=SYSTEM)
    assert caller.ask("Hello")[1].reused_tokens == 0
    caller.ask("Hello", system=prose(300, seed=7))
    assert chat.check(chat.start("Hello", system=prose(300, seed=7))).stats.reused_tokens < MARKERS


def test_a_request_takes_the_free_slot_with_the_longest_prefix(calling):
    chat, caller = calling()
    systems = [prose(200, seed) for seed in range(3)]
    streams = [chat.engine.run(caller.request("Hi", system=each), threading.Event()) for each in systems]
    for stream in streams:
        list(stream)
    assert len(chat.runtime.pool.slots) == 3

    for system in (systems[1], systems[2], systems[2], systems[0]):
        report = caller.ask(f"Another task, {len(chat.sql('SELECT * FROM snapshots'))}", system=system)[1]
        assert (report.cache_source, report.reused_tokens > 200) == ("memory", True)


def test_several_versions_can_be_written_without_a_chat(calling):
    chat, caller = calling(temp=1.5)
    events = caller.run(caller.request("Hi", other_versions=("1", "2")))
    assert sum(isinstance(getattr(event, "event", event), Finished) for event in events) == 3
    chat.restart()
    assert caller.ask("Hi")[1].prefilled_tokens == 1
    assert chat.app.cache.verify() == []


def test_all_such_requests_are_one_row_of_the_usage_and_are_cleared_together(calling):
    chat, caller = calling()
    kept = chat.start(prose(100))
    for text in ("One", "Two"):
        caller.ask(text)

    rows = {row.title: row for row in chat.app.cache.usage()}
    assert rows.keys() == {"API", chat.chats.record(chat.chat_id).title}
    chat.app.cache.forget(rows["API"].chat_id)

    chat.restart()
    assert caller.ask("One")[1].reused_tokens == 0
    assert chat.check_onward(kept).decoded <= 3 + MARKERS
