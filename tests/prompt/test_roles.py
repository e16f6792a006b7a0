"""Messages in any order of roles, as another program may send them."""

import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmchat.engine.protocol import Generate, Job
from warmchat.messages.parts import History, PromptMessage
from warmchat.prompt.abilities import Abilities
from warmchat.prompt.fitting import Fitter
from warmchat.prompt.markers import Markers
from warmchat.prompt.rendering import render
from warmchat.prompt.template import CHATML, ChatTemplate
from warmchat.remote.http_client import ServedModel
from warmchat.remote.requests import body
from warmchat.settings.values import Settings

roles = st.lists(st.sampled_from(["system", "user", "assistant"]), max_size=7).map(lambda r: [*r, "user"])
ALTERNATING = (
    "{% set turns = messages[1:] if messages[0].role == 'system' else messages %}"
    "{% for message in turns %}{% if message.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}{% endfor %}" + CHATML
)
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}" + ALTERNATING


def history(order):
    return History(tuple(PromptMessage.of(role, f"#{n}") for n, role in enumerate(order)), date(2025, 1, 1))


def numbers_in(text):
    return list(map(int, re.findall(r"#(\d)", text)))


@given(order=roles)
def test_each_message_that_is_not_dropped_appears_once_and_in_order(order):
    whole = history(order)
    fitter = Fitter(lambda kept: kept.messages, whole)
    job = Job(whole, Settings(), 0)
    for cutoff in fitter.cutoffs:
        dropped = fitter.dropped(cutoff)
        kept = [n for n, message in enumerate(whole.messages) if message not in dropped]
        assert numbers_in(repr(fitter.prompt(cutoff))) == kept
        assert numbers_in(repr(body(Generate(job), whole, ServedModel(""), cutoff, 0)["messages"])) == kept


@pytest.mark.parametrize("source", [CHATML, ALTERNATING, NO_SYSTEM], ids=["any", "alternating", "no system"])
@given(order=roles)
def test_a_template_that_refuses_some_orders_is_given_each_message_once_and_in_order(source, order):
    template = ChatTemplate(source, "", "")
    text = render(template, Abilities(template, source), Markers([]), history(order)).text
    assert numbers_in(text) == list(range(len(order)))
