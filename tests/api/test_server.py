"""The server's guards, limits and keep-alive events."""

import json
import threading
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tiny_models import make_model
from tests.support.waiting import until
from warmchat.api.access import Access
from warmchat.api.errors import ApiError
from warmchat.api.protocols.chat_completions import ChatCompletion
from warmchat.api.protocols.messages import Message
from warmchat.api.protocols.responses import Response
from warmchat.api.server import LARGEST_BODY
from warmchat.engine.llama.context import Context
from warmchat.engine.protocol import Token

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
HELLO = [{"role": "user", "content": "Hello"}]
GOOD = {"messages": HELLO, "input": "Hello", "max_tokens": 2, "max_output_tokens": 2}
JSON = {"Content-Type": "application/json"}


def said(*content, role="user", **fields):
    return {"messages": [{"role": role, "content": list(content), **fields}]}


def test_only_a_program_with_the_key_gets_in(api):
    def status(**headers):
        return api.http.post(
            CHAT, json=GOOD, headers={k.replace("_", "-"): v for k, v in headers.items()}
        ).status_code

    assert status() == status(Host="localhost:1") == status(Sec_Fetch_Mode="cors") == 200
    assert status(Authorization="") == status(Authorization="Bearer key", x_api_key="") == 401
    assert status(Host="rebound.test") == status(Origin="http://page.test") == status(Origin="null") == 403
    assert status(Content_Type="text/plain") == 415
    without_key = {"Authorization": ""}
    assert api.http.get("/v1/models", headers=without_key).json()["error"]["type"] == "authentication_error"
    assert api.http.get("/health", headers=without_key).json() == {"status": "ok"}
    assert api.http.get("/v1/other").status_code == 404


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_a_network"),
    [("[::1]:80", True, True), ("192.0.2.1:80", False, True), ("localhost.test", False, False),
     ("[", False, False), ("", False, False)],
)  # fmt: skip
def test_a_host_is_never_a_name_that_others_control(host, on_loopback, on_a_network):
    for is_loopback, is_allowed in ((True, on_loopback), (False, on_a_network)):
        with ExitStack() as stack:
            if not is_allowed:
                stack.enter_context(pytest.raises(ApiError, match="Host"))
            Access("key", "127.0.0.1", is_loopback=is_loopback).check_origin({"host": host})


MALFORMED = [
    (CHAT, {"messages": None}, "messages: Field required"),
    (CHAT, {"messages": []}, "messages:"),
    (CHAT, said(role="king"), "messages[0].role:"),
    (CHAT, said({"type": "text"}), "messages[0].content[0].text: Field required"),
    (CHAT, said({"type": "image_url", "image_url": {"url": "x"}}),
        "messages[0].content[0].image_url: an image has to be sent in base64"),
    (CHAT, said({"type": "input_audio"}), "messages[0].content: Warmchat takes text and images"),
    (CHAT, said(role="tool", tool_call_id="a"), "messages[0].tool_call_id:"),
    (CHAT, said(tool_calls=[{"id": "a", "function": {"name": "f", "arguments": "{"}}]),
        "messages[0].tool_calls[0].function.arguments:"),
    (CHAT, {"temperature": "1"}, "temperature:"),
    (CHAT, {"n": 99}, "n:"),
    (CHAT, {"stop": [""]}, "stop[0]:"),
    (CHAT, {"tool_choice": "required"}, "tool_choice:"),
    (CHAT, {"tool_choice": {"function": {}}}, "tool_choice.function.name: Field required"),
    (CHAT, {"tools": [{"function": {"name": "a b"}}]}, "tools[0].function.name:"),
    (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "x"}}}},
        "The schema cannot be enforced"),
    (RESPONSES, {"previous_response_id": "resp_1"}, "previous_response_id:"),
    (RESPONSES, {"input": [{"type": "function_call", "name": "f"}]}, "input[0].call_id: Field required"),
    (RESPONSES, {"input": [{"type": "item_reference"}]}, "input[0]:"),
    (MESSAGES, said({"type": "text", "text": 1}), "messages[0].content[0].text:"),
    (MESSAGES, said(), "messages:"),
    (MESSAGES, {"max_tokens": 0}, "max_tokens:"),
]  # fmt: skip


def test_a_malformed_request_is_told_the_field(api):
    for path, changes, start in MALFORMED:
        response = api.http.post(path, json=GOOD | changes)
        assert (response.status_code, response.json()["error"]["message"][: len(start)]) == (400, start)
    assert api.served == []


def test_bodies_have_limits(api):
    bodies = {b"{": "not valid JSON", b"\xff": "UTF-8", b"[]": "body:", b'{"a": 1e999}': "not valid JSON"}
    for body, cause in (bodies | {b"[" * 70 + b"]" * 70: "64 levels", b"[" * 10**5: "64 levels"}).items():
        response = api.http.post(CHAT, content=body, headers=JSON)
        assert (response.status_code, cause in response.text) == (400, True)
    for content in (b" " * (LARGEST_BODY + 1), iter([b" " * LARGEST_BODY, b" "])):
        assert (
            api.http.post(MESSAGES, content=content, headers=JSON).json()["error"]["type"]
            == "request_too_large"
        )
    half_a_pair = json.dumps(GOOD | said({"type": "text", "text": "a\ud83d"}))
    assert api.http.post(CHAT, content=half_a_pair, headers=JSON).status_code == 200


KEYS = [
    "messages",
    "input",
    "role",
    "content",
    "type",
    "text",
    "tools",
    "function",
    "name",
    "tool_choice",
    "stop",
    "id",
]
WORDS = [
    "user",
    "assistant",
    "tool",
    "text",
    "function",
    "namespace",
    "tool_use",
    "required",
    "reasoning",
    "",
]
values = st.recursive(
    st.none() | st.integers(-1, 2) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(KEYS), values, max_size=2))
def test_any_json_is_read_or_refused(changes):
    for exchange in (ChatCompletion, Response, Message):
        try:
            outcome = bool(exchange(json.dumps(GOOD | changes).encode()).request.messages)
        except ApiError as error:
            outcome = error.status == 400 and bool(error.field)
        assert outcome


def test_a_model_is_chosen_by_name_and_never_by_path(api, tiny, tmp_path):
    api.app.library.add(tiny["hybrid"])
    outside = make_model(tmp_path / "outside.gguf")
    assert [model.id for model in api.openai.models.list()] == ["tiny-plain", "tiny-hybrid"]
    for name, answers in (
        ("tiny-hybrid", "tiny-hybrid"),
        (str(outside), "tiny-plain"),
        ("gpt", "tiny-plain"),
    ):
        assert api.chat("Hello", model=name, max_tokens=1).model == answers


@pytest.fixture
def stalled(monkeypatch):
    """No token is decoded until this is set."""
    moving, decode = threading.Event(), Context.decode
    monkeypatch.setattr(Context, "decode", lambda *given: moving.wait(60) and decode(*given))
    yield moving
    moving.set()


@pytest.mark.parametrize(
    ("path", "event"),
    [(CHAT, '"delta": {}'), (RESPONSES, '"response.in_progress"'), (MESSAGES, '"text": ""}')],
)
def test_real_events_flow_during_a_long_prefill(api, stalled, monkeypatch, path, event):
    monkeypatch.setattr("warmchat.api.responding.KEEP_ALIVE_SECONDS", 0.02)
    seen = 0
    with api.http.stream("POST", path, json=GOOD | {"stream": True}) as response:
        for line in response.iter_lines():
            if (seen := seen + (event in line)) == 4:
                stalled.set()
    assert stalled.is_set()
    until(lambda: api.served)
    assert api.served[0].written == 2


def test_a_full_queue_is_refused_until_there_is_room(serve, endless, monkeypatch):
    monkeypatch.setattr("warmchat.api.answering.MOST_REQUESTS", 2)
    api = serve(endless, max_tokens=-1, parallel=1)
    with ExitStack() as stack:
        for _ in range(2):
            assert b" 200 " in stack.enter_context(
                api.connect(CHAT, {"messages": HELLO, "stream": True})
            ).recv(99)
        refusal = api.http.post(CHAT, json=GOOD)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")
    until(lambda: api.http.post(CHAT, json=GOOD).is_success)


def test_counting_does_not_wait_for_a_reply(serve, endless):
    api = serve(endless, max_tokens=-1, parallel=1)
    with api.chat("Hello", stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
        assert api.anthropic.messages.count_tokens(model="local", messages=HELLO).input_tokens == 13


def test_a_reply_that_the_engine_stops_is_an_error_and_not_a_short_answer(serve, endless):
    api = serve(endless, max_tokens=-1)
    run = api.engine.run

    def stopped_by_the_engine(request, _):
        for event in run(request, stop := threading.Event()):
            if isinstance(event, Token):
                stop.set()
            yield event

    api.engine.run = stopped_by_the_engine
    assert api.http.post(CHAT, json={"messages": HELLO}).status_code == 503
