"""chats.db: once a method returns, what it wrote survives a crash."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool, delete, func, insert, select, update
from sqlalchemy.dialects.sqlite import insert as upsert

from warmchat_storage.chat_tables import attachments, chats, messages, preferences
from warmchat_storage.database import Database
from warmchat_storage.migrations import migrate
from warmchat_storage.records import Attachment, Chat, ChatSummary, Message

MESSAGE_COLUMNS = [column for column in messages.c if column.name != "number"]


class ChatStore:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, page_size=4096, pragmas=["synchronous=FULL"], pool=QueuePool)
        try:
            migrate(self._database)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def summaries(self, *, containing: str = "", deleted: bool = False) -> list[ChatSummary]:
        """Newest first."""
        query = select(chats.c.id, chats.c.title, chats.c.updated_at, chats.c.last_reply_id, chats.c.settings)
        query = query.where(chats.c.deleted_at.is_not(None) if deleted else chats.c.deleted_at.is_(None))
        if containing:
            saying = select(messages.c.chat_id).where(
                messages.c.text.icontains(containing, autoescape=True), messages.c.deleted_at.is_(None)
            )
            query = query.where(chats.c.title.icontains(containing, autoescape=True) | chats.c.id.in_(saying))
        with self._database.transaction(write=False) as connection:
            return [
                ChatSummary(*row) for row in connection.execute(query.order_by(chats.c.updated_at.desc()))
            ]

    def chat(self, chat_id: str) -> Chat | None:
        with self._database.transaction(write=False) as connection:
            row = connection.execute(select(chats).where(chats.c.id == chat_id)).first()
        return Chat(**row._asdict()) if row else None

    def chat_id_of(self, message_id: str) -> str | None:
        with self._database.transaction(write=False) as connection:
            chat_id: str | None = connection.scalar(select(messages.c.chat_id).filter_by(id=message_id))
        return chat_id

    def messages(self, chat_id: str) -> list[Message]:
        """Every version on every branch, in order of arrival."""
        of_chat = messages.c.chat_id == chat_id
        attached = defaultdict(list)
        with self._database.transaction(write=False) as connection:
            files = select(attachments).join(messages).where(of_chat).order_by(attachments.c.position)
            for file in connection.execute(files):
                attached[file.message_id].append(Attachment(file.name, file.text))
            rows = connection.execute(select(*MESSAGE_COLUMNS).where(of_chat).order_by(messages.c.number))
            return [Message(**row._asdict(), attachments=tuple(attached.get(row.id, ()))) for row in rows]

    def reply_stats(self, chat_id: str | None, most: int | None) -> list[tuple[float, str, Any]]:
        """When each reply was begun, its chat and its figures. Newest first."""
        query = select(messages.c.created_at, messages.c.chat_id, messages.c.stats).filter_by(
            role="assistant"
        )
        query = query.filter_by(chat_id=chat_id) if chat_id else query
        with self._database.transaction(write=False) as connection:
            rows = connection.execute(query.order_by(messages.c.number.desc()).limit(most))
            return [(row.created_at, row.chat_id, row.stats) for row in rows]

    def add_chat(self, chat: Chat, first_messages: Sequence[Message]) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(insert(chats).values(vars(chat)))
            _add_messages(connection, first_messages)

    def add_messages(self, added: Sequence[Message]) -> None:
        """Add messages of one chat, parents first. Each becomes the visible one among its versions."""
        with self._database.transaction(write=True) as connection:
            _add_messages(connection, added)

    def update_chat(self, chat_id: str, **values: object) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(update(chats).where(chats.c.id == chat_id).values(values))

    def update_message(self, message_id: str, **values: object) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(update(messages).where(messages.c.id == message_id).values(values))

    def pick(self, chat_id: str, message_ids: Sequence[str]) -> None:
        """Make each of these the visible one among its versions."""
        with self._database.transaction(write=True) as connection:
            chosen = update(messages).where(messages.c.id.in_(message_ids))
            connection.execute(chosen.values(picked=_next_pick(connection, chat_id)))

    def erase_chat(self, chat_id: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(chats).where(chats.c.id == chat_id))
        self._database.shrink()

    def preference(self, name: str) -> Any:
        with self._database.transaction(write=False) as connection:
            return connection.scalar(select(preferences.c.value).where(preferences.c.name == name))

    def set_preference(self, name: str, value: object) -> None:
        statement = upsert(preferences).values(name=name, value=value)
        with self._database.transaction(write=True) as connection:
            connection.execute(
                statement.on_conflict_do_update(index_elements=["name"], set_={"value": value})
            )


def _add_messages(connection: Connection, added: Sequence[Message]) -> None:
    chat_id = added[0].chat_id
    picked = _next_pick(connection, chat_id)
    rows = [{c.name: getattr(message, c.name) for c in MESSAGE_COLUMNS} for message in added]
    connection.execute(insert(messages), [row | {"picked": picked} for row in rows])
    for message in added:
        for position, file in enumerate(message.attachments):
            row = {"message_id": message.id, "position": position, **vars(file)}
            connection.execute(insert(attachments).values(row))
    newest = max(message.created_at for message in added)
    connection.execute(update(chats).where(chats.c.id == chat_id).values(updated_at=newest))


def _next_pick(connection: Connection, chat_id: str) -> int:
    highest = connection.scalar(select(func.max(messages.c.picked)).where(messages.c.chat_id == chat_id))
    return int(highest or 0) + 1
