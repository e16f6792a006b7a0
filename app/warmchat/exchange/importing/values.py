"""Taking values from JSON in which anything may be null or missing."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from html import unescape
from typing import Any

from warmchat.exchange.importing.model import FILES, IMAGES, OTHER, TOOLS, Node
from warmchat.text import storable
from warmchat_storage.records import LARGEST_NUMBER, Attachment

Json = dict[str, Any]
ROLES = {"human": "user", "developer": "system", "model": "assistant", "gpt": "assistant"}
THINKING = re.compile(r"\s*<(think|thinking|antThinking)>(.*?)</\1>\s*", re.DOTALL)


def text(*values: object) -> str:
    """The first that is text, or a number as an id may be."""
    found = (str(value) for value in values if isinstance(value, str | int) and not isinstance(value, bool))
    return storable(next(filter(None, found), ""))


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def moment(*values: object) -> float | None:
    """In seconds, from the first that is a time: ISO 8601, or seconds or a finer unit since 1970."""
    for value in values:
        if isinstance(value, str):
            with suppress(ValueError, OverflowError):
                parsed = datetime.fromisoformat(value)
                value = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        if isinstance(value, int | float) and 0 < value < 1e19:
            return next(value / unit for unit in (1, 1e3, 1e6, 1e9) if value / unit < LARGEST_NUMBER)
    return None


def role(value: object) -> str:
    return ROLES.get(name := text(value).lower(), name)


def add_text(node: Node, said: str) -> None:
    """Some apps leave a reply's reasoning in its text."""
    if node.role == "assistant" and not node.texts and (match := THINKING.match(said)):
        node.thoughts.append(match[2].strip())
        said = said[match.end() :]
    if said:
        node.texts.append(said)


def add_content(node: Node, content: object) -> None:
    """Text, or the list of typed parts that most apps have taken from OpenAI."""
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            add_text(node, text(part))
            continue
        kind = text(part.get("type"), part.get("content_type")).lower()
        said = text(part.get("text"), mapping(part.get("text")).get("value"))
        if kind in ("thinking", "reasoning"):
            node.thoughts.append(text(part.get("thinking"), part.get("reasoning"), said))
        elif kind in ("token_budget", "injected_prompt_block"):
            continue
        elif said or kind.endswith("text"):
            add_text(node, said)
        else:
            node.left_out[lost_as(f"{kind} {text(part.get('fileType'))}")] += 1


def add_file(node: Node, name: str, content: str, kind: str = "") -> None:
    if content:
        node.attachments.append(Attachment(name or "Pasted text", content))
    else:
        is_image = lost_as(kind) == IMAGES or name.lower().endswith(
            (".png", ".jpg", ".jpeg", ".webp", ".gif")
        )
        node.left_out[IMAGES if is_image else FILES] += 1


def lost_as(kind: str) -> str:
    kinds = {"image": IMAGES, "tool": TOOLS, "function": TOOLS, "file": FILES, "document": FILES}
    return next((lost for word, lost in kinds.items() if word in kind.lower()), OTHER)


def unquoted(html: str) -> str:
    return "\n".join(line.removeprefix(">").removeprefix(" ") for line in unescape(html).strip().split("\n"))
