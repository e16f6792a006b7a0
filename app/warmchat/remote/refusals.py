"""Turns a server's error response into an exception whose message names the cause."""

import re

from warmchat.base.errors import ContextFullError, ServerError, WarmchatError
from warmchat.base.i18n import tr

OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|context) length|max_model_len|prompt is too long",
    re.IGNORECASE,
)
NO_PICTURES = re.compile(r"image|multi-?modal|mmproj|vision\b", re.IGNORECASE)
LONGEST_QUOTE = 240


class RefusedError(ServerError):
    """The server refused a request, but may accept others.

    Some servers have no list of models, or hide it from some keys, and can still chat.
    """


class NoPicturesError(RefusedError):
    """The server refused a request because of its pictures."""


def refusal(host: str, status: int, told: object, key: str, retry_after: str = "") -> WarmchatError:
    """The exception for an error response. `told` is its body; `status` is 0 for an error in mid-stream."""
    quote = _quote(told, key)
    if status == 401:
        if key:
            return ServerError(
                "{} did not accept the key (401); add the server again, with the right one.", host
            )
        return ServerError(
            "{} needs a key (401); add the server again with it, or give --key-variable.", host
        )
    if status == 429:
        when = tr("in {} s", retry_after) if retry_after.isdigit() else tr("later")
        return ServerError(
            "{} has had too many requests, or the quota is used up (429); try again {}.", host, when
        )
    if OVERFLOW.search(quote) or "context_length_exceeded" in str(told):
        return ContextFullError("This chat does not fit the context of {}, which says: {}.", host, quote)
    if status in (400, 415, 422, 500, 501) and NO_PICTURES.search(quote):
        return NoPicturesError("{} answered {}: {}.", host, status, quote)
    if status == 404:
        return RefusedError("{} answered 404: {}. Check the address and the model's name.", host, quote)
    if 300 <= status < 400:
        return ServerError(
            "{} redirects elsewhere ({}), which is not followed; use the final address.", host, status
        )
    if status:
        return RefusedError("{} answered {}: {}.", host, status, quote)
    return ServerError("{} broke off the reply: {}.", host, quote)


def _quote(told: object, key: str) -> str:
    """The server's own message, shortened and with the API key removed. An HTML page is not quoted."""
    while isinstance(told, dict | list) and told:
        told = (
            told[0]
            if isinstance(told, list)
            else told.get("error") or told.get("message") or told.get("detail")
        )
    text = "" if str(told).lstrip().startswith("<") else " ".join(str(told or "").split())
    text = "".join(filter(str.isprintable, text.replace(key, "…") if key else text))
    return text[:LONGEST_QUOTE].rstrip(". ") or tr("no reason given")
