"""Messages that are not sent yet."""

from dataclasses import dataclass

from warmchat.chat.chats import OpenChat, storable
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.records import Attachment


@dataclass(frozen=True)
class Draft:
    text: str = ""
    files: tuple[Attachment, ...] = ()


class Drafts:
    """All chats that have no message yet share one draft; a temporary one's stays in memory."""

    def __init__(self, store: ChatStore) -> None:
        self._store = store
        self._temporary = Draft()

    def of(self, chat: OpenChat) -> Draft:
        if stored := self._store.chat(chat.id):
            return Draft(stored.draft, tuple(self._store.draft_attachments(chat.id)))
        if chat.record.temporary:
            return self._temporary
        return Draft(self._new_chats_text(), tuple(self._store.draft_attachments(None)))

    def keep(self, chat: OpenChat, draft: Draft, before: Draft) -> None:
        """Writes only what differs from `before`."""
        chat_id = chat.id if self._store.chat(chat.id) else None
        if not chat_id and chat.record.temporary:
            self._temporary = draft
            return
        if draft.files != before.files:
            self._store.set_draft_attachments(chat_id, draft.files)
        if draft.text != before.text and chat_id:
            self._store.update_chat(chat_id, draft=storable(draft.text))
        elif draft.text != before.text:
            self._store.set_preference("draft", [draft.text])

    def _new_chats_text(self) -> str:
        """A chats.db may hold it with the window's state instead."""
        match self._store.preference("draft"), self._store.preference("window"):
            case ([str(text)], _) | (None, {"draft": str(text)}):
                return text
        return ""
