"""What any stored text keeps to."""

import re

from warmchat_storage.records import Message

LONGEST_MESSAGE = 2**22  # characters, attachments included
TITLE_LENGTH, LONGEST_TITLE = 60, 200  # of an automatic one, and of any
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Half a surrogate pair can come from a clipboard, a command line or a file, and has no UTF-8 form."""
    return LONE_SURROGATE.sub("\ufffd", text)


def title_from(first: Message) -> str:
    """Taken from the first words, since asking the model would cost time and cache."""
    words = " ".join(first.text[: TITLE_LENGTH * 20].split()) or " ".join(
        file.name for file in first.attachments
    )
    return (words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1].rstrip() + "…") or "New chat"
