"""Requests in the shapes that coding agents send, and what the cache makes of them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.driver import MARKERS, TOLERANCE, distance, prose
from tests.support.files import sql
from tests.support.marks import every_kind, long
from tests.support.running import Running
from tests.support.waiting import until
from warmchat.api.served import State
from warmchat.engine.llama.context import Context
from warmchat.settings.values import Settings

INSTRUCTIONS, NOTES = prose(1200, seed=1), prose(300, seed=2)
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "line": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in ("read", "edit")]
SYSTEM = {"role": "system", "content": INSTRUCTIONS}
SCORED = {"logprobs": True, "top_logprobs": 10, "max_tokens": 1}


@pytest.fixture
def decoded(monkeypatch):
    """The number of tokens in each batch that really goes to llama.cpp."""
    sizes, decode = [], Context.decode

    def counting(context, runs, *more):
        sizes.append(sum(len(run.tokens) for run in runs))
        return decode(context, runs, *more)

    monkeypatch.setattr(Context, "decode", counting)
    return sizes


def read_by(completion):
    return completion.usage.prompt_tokens - completion.usage.prompt_tokens_details.cached_tokens


def scores(completion):
    return [(each.token, each.logprob) for each in completion.choices[0].logprobs.content[0].top_logprobs]


def settled(api, requests):
    """A response does not wait for its prompt to be saved."""
    until(lambda: len(api.served) == requests)


@every_kind
def test_a_new_task_after_a_restart_reads_only_itself(serve, decoded, kind):
    api, notes = serve(kind), {"role": "user", "content": NOTES}
    api.chat(SYSTEM, notes, "Mend the tests.", tools=TOOLS, **SCORED)
    settled(api, 1)
    api.engine.close()
    decoded.clear()

    warm = api.chat(SYSTEM, notes, "Write docs.", tools=TOOLS[::-1], **SCORED)

    assert sum(decoded) == read_by(warm) <= len("Write docs.") + MARKERS
    cold = serve(kind).chat(SYSTEM, notes, "Write docs.", tools=TOOLS, **SCORED)
    other = api.chat(SYSTEM, {"role": "user", "content": prose(300)}, "Write docs.", tools=TOOLS, **SCORED)
    assert distance(scores(warm), scores(cold)) <= TOLERANCE["f16"] < distance(scores(other), scores(cold))


@pytest.mark.parametrize("kind", [long("plain"), "hybrid"])
@pytest.mark.parametrize("template", ["", "Qwen3.5-4B"])
def test_a_tool_loop_reads_only_each_result(serve, script, templates, kind, template):
    source = (templates / f"{template}.jinja").read_text() if template else ""
    api, messages, result = serve(kind, chat_template=source, spec_type="none"), [SYSTEM, "Go."], prose(100)
    as_json = '<tool_call>\n{"name": "read", "arguments": {"path": "a", "line": 1}}\n</tool_call>'
    as_xml = "<parameter=path>\na\n</parameter>\n<parameter=line>\n1\n</parameter>\n"
    reply = (
        f"Hm\n</think>\n\n<tool_call>\n<function=read>\n{as_xml}</function>\n</tool_call>"
        if template
        else as_json
    )
    script(reply)
    reads = []
    for step in range(6):
        completion = api.chat(*messages, tools=TOOLS)
        reads.append(read_by(completion))
        said = completion.choices[0].message.model_dump()
        function = said["tool_calls"][0]["function"]
        keys = ("line", "path") if step == 3 else ("path", "line")
        function["arguments"] = json.dumps(
            {key: json.loads(function["arguments"])[key] for key in keys}, indent=1
        )
        messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]

    only_result = len(f"<tool_response>\n{result}\n</tool_response>") + MARKERS + 1
    assert max(reads[1:4] + reads[5:]) <= only_result
    assert only_result < reads[4] <= only_result + len(reply) + MARKERS  # its keys came back in another order


def test_agents_that_take_turns_or_start_together_read_nothing_twice(api, decoded):
    systems = [{"role": "system", "content": prose(600, seed)} for seed in range(3)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda n: api.chat(systems[n % 3], f"Task {n}", max_tokens=3), range(6)))
    for number in range(6):
        api.chat(systems[number % 3], f"Other {number}", max_tokens=3)
    assert 3 * 600 < sum(decoded) < 4 * 600


def test_claude_codes_billing_block_and_late_system_message_cost_nothing(api):
    def ask(version, *later):
        system = [f"x-anthropic-billing-header: cc_version={version};", INSTRUCTIONS]
        first = [
            {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}} for text in (NOTES, "Go.")
        ]
        body = {
            "model": "claude-of-its-own",
            "system": [{"type": "text", "text": text} for text in system],
            "messages": [{"role": "user", "content": first}, {"role": "system", "content": "Mind."}, *later],
            "tools": [{"name": "read", "input_schema": SCHEMA}, {"name": "search", "type": "web_search_1"}],
            "thinking": {"type": "adaptive"},
            "context_management": {"edits": []},
            "metadata": {"user_id": version},
            "max_tokens": 2,
        }
        return api.http.post("/v1/messages?beta=true", json=body).raise_for_status().json()["usage"]

    first = ask("1.a")
    call = [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}},
    ]
    result = [{"type": "tool_result", "tool_use_id": "toolu_1", "content": [{"type": "text", "text": "A"}]}]
    second = ask("1.b", {"role": "assistant", "content": call}, {"role": "user", "content": result})
    assert second["cache_read_input_tokens"] >= first["input_tokens"]


def test_codexs_namespaces_are_flattened_and_given_back(api, script):
    script('<tool_call>\n{"name": "files__read", "arguments": {"path": "a"}}\n</tool_call>')
    tools = [
        {
            "type": "namespace",
            "name": "files",
            "tools": [{"type": "function", "name": "read", "parameters": SCHEMA}],
        }
    ]
    items = [
        {"role": role, "content": [{"type": "input_text", "text": role}]}
        for role in ("developer", "developer", "user")
    ]

    def ask():
        body = {"input": items, "tools": tools, "store": False, "prompt_cache_key": str(len(items))}
        return api.http.post("/v1/responses", json=body).raise_for_status().json()

    first = ask()
    (call,) = first["output"]
    assert (call["namespace"], call["name"]) == ("files", "read")
    items += [call, {"type": "function_call_output", "call_id": call["call_id"], "output": "A"}]
    assert ask()["usage"]["input_tokens_details"]["cached_tokens"] >= first["usage"]["total_tokens"]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_client_that_gives_up_stops_its_work_and_its_retry_goes_on(api, monkeypatch, streamed):
    gone, stuck, decode = threading.Event(), threading.Event(), Context.decode

    def slow(context, runs, stopped=None):
        if runs[0].position > 600 and not gone.is_set():
            stuck.set()
            until(stopped)
            gone.set()
        return decode(context, runs, stopped)

    monkeypatch.setattr(Context, "decode", slow)
    with api.connect("/v1/chat/completions", {"messages": [SYSTEM], "stream": streamed}):
        assert stuck.wait(60)
    settled(api, 1)
    api.engine.close()

    assert api.served[0].state is State.ENDED_EARLY
    assert 600 < api.chat(SYSTEM, max_tokens=1).usage.prompt_tokens_details.cached_tokens < 1200


def test_prompts_become_no_chats_and_clearing_the_cache_erases_them(api):
    api.chat(SYSTEM, "Hello", max_tokens=1)
    settled(api, 1)
    assert (api.app.chats.summaries(), bool(sql(api.app.paths.cache_db, "SELECT * FROM segments"))) == (
        [],
        True,
    )
    api.app.cache.clear()
    assert not list(api.app.paths.cache.glob("cache.db*"))


def test_prompts_are_evicted_before_a_chat_that_was_used_less_recently(api, tiny):
    settings = Settings(model=str(tiny["plain"]), threads=1, max_tokens=2)
    Running(api.app, api.app.turns.answer(api.app.chats.start(settings, "", prose(1500)).id)).result()
    chat_alone = api.app.cache.stats().bytes
    api.chat(SYSTEM, "Hello", max_tokens=1)
    settled(api, 1)
    api.engine.close()

    api.app.cache.set_limit((chat_alone + api.app.cache.stats().bytes) // 2)

    assert len(api.app.cache.warm(api.app.chats.summaries())) == 1
    assert 0 < api.chat(SYSTEM, "Hello", max_tokens=1).usage.prompt_tokens_details.cached_tokens < 1200
