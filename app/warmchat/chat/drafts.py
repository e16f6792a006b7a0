"""Messages that are not sent yet."""

from dataclasses import dataclass

from warmchat.chat.open_chat import OpenChat
from warmchat.text import storable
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
        self.unsaved: dict[str | None, Draft] = {}  # by chat, while the disk refuses them

    def of(self, chat: OpenChat) -> Draft:
        stored = self._store.chat(chat.id)
        if (key := stored.id if stored else None) in self.unsaved and not chat.record.temporary:
            return self.unsaved[key]
        if stored:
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
        whole, self.unsaved[chat_id] = chat_id in self.unsaved, draft
        if whole or draft.files != before.files:
            self._store.set_draft_attachments(chat_id, draft.files)
        if whole or draft.text != before.text:
            self._keep_text(chat_id, draft.text)
        del self.unsaved[chat_id]

    def _keep_text(self, chat_id: str | None, text: str) -> None:
        if chat_id:
            self._store.update_chat(chat_id, draft=storable(text))
        else:
            self._store.set_preference("draft", [text])

    def _new_chats_text(self) -> str:
        """A chats.db may hold it with the window's state instead."""
        match self._store.preference("draft"), self._store.preference("window"):
            case ([str(text)], _) | (None, {"draft": str(text)}):
                return text
        return ""
