"""`warmchat serve` as a process, and a client that behaves like a coding agent."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.benchmarks.timing import Arrivals
from tests.support.command_line import CommandLine

CHAT = "/v1/chat/completions"
INSTRUCTIONS = 6000  # tokens
FILES = {"type": "object", "properties": {"path": {"enum": ["a.py", "b.py"]}}, "required": ["path"]}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": FILES}} for name in ("read", "test")]


@contextmanager
def serving(home, model):
    """Yields a client of a new server whose model is loaded. Its `pid` is the server's."""
    flags = ("--model", model, "--port", 0, "--json")
    with CommandLine(home).start("serve", *flags, stderr=subprocess.DEVNULL) as process:
        try:
            said = json.loads(process.stdout.readline())
            headers = {"x-api-key": Path(said["key_file"]).read_text().strip()}
            with httpx2.Client(
                base_url=said["url"], headers=headers, timeout=None, trust_env=False
            ) as client:
                client.pid = process.pid
                count(client, "Hello")
                yield client
        finally:
            process.terminate()


def count(client, text):
    """The tokens of a text, without the template's."""

    def whole(content):
        body = {"messages": [{"role": "user", "content": content}]}
        return client.post("/v1/messages/count_tokens", json=body).raise_for_status().json()["input_tokens"]

    return whole(text) - whole("?") + 1


def stream(client, **body):
    """The arrivals of a reply's tokens."""
    arrivals = Arrivals()
    with client.stream("POST", CHAT, json=body | {"stream": True}) as response:
        for line in response.raise_for_status().iter_lines():
            if line.startswith("data: {") and json.loads(line[6:])["choices"][0]["delta"].get("content"):
                arrivals.note()
    return arrivals


class Agent:
    def __init__(self, instructions):
        self._system, self._messages = {"role": "system", "content": instructions}, []

    def body(self, task):
        self._messages = [self._system, {"role": "user", "content": task}]
        return {"messages": self._messages, "tools": TOOLS}

    def begin(self, client, task):
        """Start a task with a call. Returns the prompt's tokens, and how many of them were read."""
        self.body(task)
        return self._call(client)

    def go_on(self, client, result):
        self._messages += [{"role": "tool", "tool_call_id": self._call_id, "content": result}]
        return self._call(client)

    def _call(self, client):
        body = {"messages": self._messages, "tools": TOOLS, "tool_choice": TOOLS[0]}
        reply = client.post(CHAT, json=body).raise_for_status().json()
        self._messages.append(said := reply["choices"][0]["message"])
        self._call_id, usage = said["tool_calls"][0]["id"], reply["usage"]
        return usage["prompt_tokens"], usage["prompt_tokens"] - usage["prompt_tokens_details"][
            "cached_tokens"
        ]
