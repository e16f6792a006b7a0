import json
import socket
from contextlib import ExitStack, closing
from itertools import count

import anthropic
import httpx2
import openai
import pytest

from tests.support.threaded_engine import ThreadedEngine
from warmchat.api.answering import Answering
from warmchat.api.server import Server
from warmchat.base.paths import Paths
from warmchat.chat.app import App

KEY = "key-for-tests"


class Api:
    """The real server and engine on loopback, with the official clients."""

    def __init__(self, home, model, **changes):
        self.engine, self.served, self.checked = ThreadedEngine(paths := Paths.under(home)), [], set()
        self.app = App(paths, self.engine)
        changes = {"model": str(model), "temp": 0, "threads": 1, "max_tokens": 300} | changes
        self.server = Server(
            Answering(self.app, self.engine, changes, lambda: 0, self._note), KEY, "127.0.0.1", 0
        )
        url, headers = self.server.url, {"Authorization": f"Bearer {KEY}"}
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False)
        options = {"api_key": KEY, "max_retries": 0, "timeout": 60, "_strict_response_validation": True}
        self._plain = options["http_client"] = httpx2.Client(trust_env=False)
        self.openai = openai.OpenAI(base_url=f"{url}/v1", **options)
        self.anthropic = anthropic.Anthropic(base_url=url, **options)

    def _note(self, served):
        self.checked.add(served.number)
        if served.has_ended:
            self.served.append(served)

    def close(self):
        self.http.close()
        self._plain.close()
        self.server.close()
        self.engine.close()
        self.app.close()

    def connect(self, path, body):
        """A socket that has sent the request. Closing it is what a client does when it gives up."""
        data = json.dumps(body).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nx-api-key: {KEY}\r\nContent-Length: {len(data)}\r\n"
        )
        connection = socket.create_connection(("127.0.0.1", self.http.base_url.port))
        connection.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + data)
        return connection

    def chat(self, *messages, **options):
        messages = [{"role": "user", "content": each} if isinstance(each, str) else each for each in messages]
        return self.openai.chat.completions.create(**{"model": "local", "messages": messages} | options)


@pytest.fixture
def serve(tiny, tmp_path):
    numbers = count()
    with ExitStack() as stack:

        def make(model="plain", **changes):
            return stack.enter_context(
                closing(Api(tmp_path / f"api{next(numbers)}", tiny.get(model, model), **changes))
            )

        yield make


@pytest.fixture
def api(serve):
    return serve()
