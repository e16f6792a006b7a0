"""What any stored text keeps to."""

import re
from collections.abc import Sequence

from warmchat.base.errors import WarmchatError
from warmchat_storage.records import Message, StoredPart

LONGEST_MESSAGE = 2**22  # characters, attachments included
TITLE_LENGTH, LONGEST_TITLE = 60, 200  # of an automatic one, and of any
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Half a surrogate pair can come from a clipboard, a command line or a file, and has no UTF-8 form."""
    return LONE_SURROGATE.sub("\ufffd", text)


def title_from(first: Message) -> str:
    """Taken from the first words, since asking the model would cost time and cache."""
    names = " ".join(file.name for file in first.attachments)
    words = " ".join(first.text[: TITLE_LENGTH * 20].split()) or names
    return (words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1].rstrip() + "…") or "New chat"


def check_length(text: str, attachments: Sequence[StoredPart] = ()) -> None:
    if (length := len(text) + sum(len(file.text) for file in attachments)) > LONGEST_MESSAGE:
        raise WarmchatError(
            "The message has {:,} characters, and the limit is {:,}.", length, LONGEST_MESSAGE
        )


def fenced(text: str, language: str = "text") -> str:
    """As a block of code in Markdown, which nothing within it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
