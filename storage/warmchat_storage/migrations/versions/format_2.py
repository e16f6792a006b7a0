"""Pinned and archived chats, the attachments of drafts, token counts, and the search index."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text

from warmchat_storage import search_index

revision = "2"
down_revision = "1"

TEXTS = """SELECT number, text || ' ' || coalesce(
    (SELECT group_concat(name, ' ') FROM attachments WHERE message_id = messages.id), '') FROM messages"""


def upgrade() -> None:
    for flag in ("pinned", "archived"):
        op.add_column("chats", Column(flag, Boolean, nullable=False, server_default="0"))
    op.add_column("attachments", Column("tokens", Integer, nullable=False, server_default="0"))
    op.create_table(
        "draft_attachments",
        Column("number", Integer, primary_key=True),
        Column("chat_id", Text, ForeignKey("chats.id", ondelete="CASCADE"), index=True),
        Column("name", Text, nullable=False),
        Column("text", Text, nullable=False),
        Column("tokens", Integer, nullable=False),
    )
    op.execute("CREATE VIRTUAL TABLE search USING fts5(terms, tokenize=ascii, prefix='2 3', columnsize=0)")
    op.execute(
        "CREATE TRIGGER unindex AFTER DELETE ON messages "
        "BEGIN DELETE FROM search WHERE rowid = old.number; END"
    )
    connection = op.get_bind()
    for rows in connection.exec_driver_sql(TEXTS).partitions(1000):
        search_index.put(connection, ((number, text) for number, text in rows))
