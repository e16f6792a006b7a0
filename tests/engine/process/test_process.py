"""The real child process."""

import os
import signal
import threading

import pytest

from tests.support.driver import MARKERS, prose
from tests.support.marks import long
from warmchat.base.errors import EngineDiedError, PromptError
from warmchat.engine import client
from warmchat.settings.values import Settings


@pytest.fixture
def settings(tiny):
    return Settings(model=str(tiny["plain"]), max_tokens=5, threads=1)


def answer(app, message, **changes):
    turn = app.turns.answer(message.id, changes)
    list(app.turns.run(turn, threading.Event()))
    return turn.reply


def test_a_kill_while_idle_and_a_chat_switch_cost_no_reading(app, settings):
    first = answer(app, app.chats.start(settings, "", prose(500)))
    os.kill(app.engine.pid, signal.SIGKILL)
    after_kill = answer(app, app.chats.send(first.chat_id, prose(20)))
    in_memory = answer(app, app.chats.send(first.chat_id, prose(20)))
    answer(app, app.chats.start(settings, "", prose(500, seed=1)))
    after_switch = answer(app, app.chats.send(first.chat_id, prose(20)))

    replies = (after_kill, in_memory, after_switch)
    assert [reply.stats.cache_source for reply in replies] == ["disk", "memory", "disk"]
    assert all(reply.stats.prefilled_tokens <= 20 + MARKERS for reply in replies)


def test_a_hung_engine_is_ended_and_the_next_message_works(app, settings, monkeypatch):
    message = app.chats.start(settings, "", "Hello")
    answer(app, message)
    os.kill(app.engine.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(client, "SILENT_TICKS", 4)
        with pytest.raises(EngineDiedError, match="stopped responding"):
            answer(app, message)
    assert answer(app, message).finished


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ messages.__class__.__mro__[1].__subclasses__() }}", "unsafe"),
        ("{% for message in %}", "template failed"),
        long("{{ 9 ** (9 ** (messages | length * 99)) }}", "did not finish"),
    ],
)
def test_a_hostile_template_is_a_prompt_error_and_is_not_remembered(app, settings, template, cause):
    message = app.chats.start(settings, "", "Hello")
    with pytest.raises(PromptError, match=cause):
        answer(app, message, chat_template=template)
    assert answer(app, message).finished
