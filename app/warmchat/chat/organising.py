"""Organising chats: names, pins, the archive, forks and the trash."""

import time
from dataclasses import replace

from warmchat.base.errors import WarmchatError
from warmchat.base.i18n import tr
from warmchat.chat.chats import Chats
from warmchat.chat.open_chat import chat_id_for
from warmchat.messages.text import LONGEST_TITLE, storable
from warmchat.messages.versions import new_id
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.records import Message


class Organising:
    """Renames, pins, archives and forks chats, and empties the trash."""

    def __init__(self, store: ChatStore, chats: Chats) -> None:
        self._store, self._chats = store, chats

    def rename(self, chat_id: str, title: str) -> None:
        if not 0 < len(title := " ".join(storable(title).split())) <= LONGEST_TITLE:
            raise WarmchatError("A title must have 1 to {} characters.", LONGEST_TITLE)
        self._store.update_chat(chat_id, title=title)

    def pin(self, chat_id: str, pinned: bool) -> None:
        self._store.update_chat(chat_id, pinned=pinned)

    def archive(self, chat_id: str, archived: bool) -> None:
        self._store.update_chat(chat_id, archived=archived)

    def fork(self, message_id: str) -> str:
        """Copy the branch up to a message into a new chat, and return that chat's id.

        The copy has the same tokens, so it shares the original's cache.
        """
        chat, message = self._chats.locate(message_id)
        fork_id, now = chat_id_for(temporary=chat.record.temporary), time.time()
        copies: list[Message] = []
        for original in (*chat.tree.before(message), message):
            copies.append(
                replace(original, id=new_id(), chat_id=fork_id, parent_id=copies[-1].id if copies else None)
            )
        last_reply = next((copy.id for copy in reversed(copies) if copy.role == "assistant"), None)
        title = tr("Fork: {}", chat.record.title.removeprefix(tr("Fork: {}", ""))[: LONGEST_TITLE - 10])
        fresh = replace(chat.record, id=fork_id, title=title, created_at=now, updated_at=now, draft="")
        self._store.add_chat(replace(fresh, last_reply_id=last_reply, pinned=False, archived=False), copies)
        return fork_id

    def empty_trash(self) -> None:
        self._chats.erase([chat.id for chat in self._chats.summaries(deleted=True)])
