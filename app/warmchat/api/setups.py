"""The configuration that each known client needs in order to use the local API."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from warmchat.base.i18n import tr_noop

LONGEST_REPLY = 4096  # agents keep this much of the context free


@dataclass(frozen=True)
class Endpoint:
    """What a client has to be told."""

    url: str
    key: str
    model: str
    context: int


@dataclass(frozen=True)
class Setup:
    """One client's configuration, and where it goes."""

    place: str
    write: Callable[[Endpoint], str]


def _opencode(at: Endpoint) -> str:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{at.url}/v1", "apiKey": at.key},
        "models": {at.model: {"limit": {"context": at.context, "output": LONGEST_REPLY}}},
    }
    return _json({"model": f"warmchat/{at.model}", "provider": {"warmchat": provider}})


def _codex(at: Endpoint) -> str:
    return f"""model = {_json(at.model)}
model_provider = "warmchat"
model_context_window = {at.context}
web_search = "disabled"

[model_providers.warmchat]
name = "Warmchat"
base_url = "{at.url}/v1"
wire_api = "responses"
http_headers = {{ "x-api-key" = {_json(at.key)} }}"""


def _claude_code(at: Endpoint) -> str:
    variables = {
        "ANTHROPIC_BASE_URL": at.url,
        "ANTHROPIC_AUTH_TOKEN": at.key,
        "ANTHROPIC_MODEL": at.model,
        "ANTHROPIC_DEFAULT_HAIKU_MODEL": at.model,
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(at.context),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(LONGEST_REPLY),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return _json({"env": variables})


def _openai(at: Endpoint) -> str:
    return f"""from openai import OpenAI

client = OpenAI(base_url="{at.url}/v1", api_key={_json(at.key)})
messages = [{{"role": "user", "content": "Hello"}}]
reply = client.chat.completions.create(model={_json(at.model)}, messages=messages)
print(reply.choices[0].message.content)"""


def _anthropic(at: Endpoint) -> str:
    return f"""from anthropic import Anthropic

client = Anthropic(base_url="{at.url}", api_key={_json(at.key)})
messages = [{{"role": "user", "content": "Hello"}}]
reply = client.messages.create(model={_json(at.model)}, messages=messages, max_tokens=200)
print(reply.content[0].text)"""


def _json(value: object) -> str:
    """A JSON string is also a valid string in TOML and in Python."""
    return json.dumps(value, indent=2, ensure_ascii=False)


SETUPS = {
    "opencode": Setup(tr_noop("Put this in ~/.config/opencode/opencode.json."), _opencode),
    "Codex": Setup(tr_noop("Put this at the top of ~/.codex/config.toml."), _codex),
    "Claude Code": Setup(tr_noop("Put this in ~/.claude/settings.json."), _claude_code),
    "Python: openai": Setup(tr_noop("Run this with the openai package installed."), _openai),
    "Python: anthropic": Setup(tr_noop("Run this with the anthropic package installed."), _anthropic),
}
