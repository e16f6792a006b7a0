"""Reads the pictures of an export: those in its JSON, and those in files that came with it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from warmchat.base.errors import PictureError
from warmchat.base.i18n import tr
from warmchat.exchange.importing.conversation import IMAGES, Node
from warmchat.exchange.importing.files import UNREADABLE, File, file_id
from warmchat.exchange.picture_files import LARGEST_PICTURE, from_data_url

# Gives the bytes of the file that a chat knows by this name. They are empty if it is absent.
FindFile = Callable[[str], bytes]


def attach_pictures(node: Node, find: FindFile) -> None:
    """Turn a user's pictures into attachments. Any other, and any that cannot be read, counts as left out."""
    for name, source in node.pictures:
        before = len(node.attachments)
        if node.role == "user" and (data := from_data_url(source) or find(source)):
            from warmchat.exchange.pictures import read_pictures  # slow to import, and often not needed

            with suppress(PictureError):
                node.attachments += read_pictures(data, name or tr("Picture"), all_pages=False)
        node.left_out[IMAGES] += len(node.attachments) == before


def finder(beside: dict[str, File], chat_file: File) -> FindFile:
    """`beside` has the export's other files, by `file_id`."""

    def find(source: str) -> bytes:
        file = beside.get(file_id(source.rpartition("://")[2])) or _lm_studios(chat_file, source)
        with suppress(*UNREADABLE, ValueError):
            if file:
                with file.open() as data:
                    return data.read(LARGEST_PICTURE + 1)
        return b""

    return find


def _lm_studios(chat_file: File, name: str) -> File | None:
    """LM Studio keeps attachments in a folder beside that of its conversations."""
    path = Path(chat_file.name)
    home = next((folder.parent for folder in path.parents if folder.name == "conversations"), None)
    if not (home and path.name.endswith(".conversation.json") and name and Path(name).name == name):
        return None
    file = home / "user-files" / name
    return File(chat_file.name, 0, lambda: file.open("rb"))
