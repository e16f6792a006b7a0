"""What the server needs of a protocol."""

import json
import secrets
from collections.abc import Iterator
from typing import Any, Protocol

from warmchat.api.errors import ApiError
from warmchat.api.replies import ReplyEvent
from warmchat.api.request import ApiRequest
from warmchat.engine.protocol import Token

Json = dict[str, Any]
LEAST_LOGPROB = -9999.0  # JSON has no infinity


class Exchange(Protocol):
    """One request and its response. The methods that yield, yield server-sent events."""

    request: ApiRequest
    is_streamed: bool

    def __init__(self, body: bytes) -> None:
        """Raises ApiError if the request is malformed."""

    def opening(self) -> Iterator[str]:
        """The first events. `Checked` has been taken by then, unless the model is slow to load."""

    def take(self, event: ReplyEvent) -> Iterator[str]:
        """Add an event to the response, streamed or not."""

    def keep_alive(self) -> Iterator[str]:
        """A real event that adds nothing. Clients give up on a stream that has only comments or pings."""

    def failure(self, error: ApiError) -> Iterator[str]:
        """The last events of a stream that has failed."""

    def whole(self) -> Json:
        """The response to a request that is not streamed."""


def server_event(data: Json, *, named: bool = True) -> str:
    """It is all ASCII, since some clients also end a line at Unicode's line separators."""
    return (f"event: {data['type']}\n" if named else "") + f"data: {json.dumps(data)}\n\n"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def logprobs_of(token: Token | None) -> list[Json]:
    """A token's entry in OpenAI's lists of log probabilities, or none if it has none."""

    def entry(data: bytes, logprob: float) -> Json:
        return {
            "token": data.decode(errors="replace"),
            "bytes": list(data),
            "logprob": max(logprob, LEAST_LOGPROB),
        }

    if not (token and token.logprobs):
        return []
    alternatives = [entry(*each) for each in token.logprobs.alternatives]
    return [entry(token.data, token.logprobs.own) | {"top_logprobs": alternatives}]
