"""Exports chats as JSON, Markdown or HTML. Markdown and HTML hold only the visible branch."""

import json
import re
from collections.abc import Iterable, Iterator
from html import escape

from markdown_it import MarkdownIt

from warmchat.base.i18n import tr
from warmchat.exchange import html_page, own_format
from warmchat.exchange.html_page import shown, speaker
from warmchat.exchange.picture_files import to_data_url
from warmchat.messages.text import LONE_SURROGATE, fenced
from warmchat_storage.records import WholeChat

PARSER = MarkdownIt("commonmark", {"maxNesting": 40})
END = "end of the message"
# Matches typed text that a Markdown viewer would not show as it was typed.
MARKUP = re.compile(r"[<*_`\[\\|~$&]|^\s*(?:[#>=+-]|\d+[.)])|^[ \t]|[^\n]\n[^\n]", re.MULTILINE)


def export(wholes: Iterable[WholeChat], kind: str, *, several: bool) -> Iterator[str]:
    if kind == "html":
        return html_page.page(wholes)
    return (
        _json(wholes, several)
        if kind == "json"
        else (piece for whole in wholes for piece in _markdown(whole))
    )


def _json(wholes: Iterable[WholeChat], several: bool) -> Iterator[str]:
    yield "[\n" * several
    for number, whole in enumerate(wholes):
        text = json.dumps(own_format.to_json(whole), ensure_ascii=False, indent=None if several else 1)
        yield ",\n" * bool(number) + LONE_SURROGATE.sub(lambda found: f"\\u{ord(found[0]):x}", text)
    yield "\n]\n" if several else "\n"


def _markdown(whole: WholeChat) -> Iterator[str]:
    yield f"# {_line(whole.chat.title)}\n\n"
    for message in shown(whole):
        yield f"## {_line(speaker(message))}\n\n"
        for file in message.attachments:
            if data := whole.blobs.get(file.blob or ""):
                yield f"![{_line(file.name)}]({to_data_url(data)})\n\n"
            else:
                yield f"**{_line(file.name)}**\n\n{fenced(file.text)}\n\n"
        if message.reasoning:
            yield f"**{tr('Reasoning')}**\n\n{fenced(message.reasoning)}\n\n"
        is_inert = _is_inert(message.text) if message.role == "assistant" else not MARKUP.search(message.text)
        yield f"{message.text if is_inert else fenced(message.text)}\n\n"


def _is_inert(reply: str) -> bool:
    """Whether a reply is safe to export as Markdown without a code fence around it.

    It must have no HTML, image or link definition, and no open block that would swallow the next message.
    """
    found: dict[str, object] = {}
    blocks = PARSER.parse(f"{reply}\n\n{END}", found)
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    is_closed = len(blocks) > 1 and blocks[-2].content == END and all(block.level < 30 for block in blocks)
    return is_closed and not found and not kinds & {"html_block", "html_inline", "image"}


def _line(text: str) -> str:
    return re.sub(r"([\\`*_\[\]#$~|])", r"\\\1", escape(" ".join(text.split()), quote=False))
