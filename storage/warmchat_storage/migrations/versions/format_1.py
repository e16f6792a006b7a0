"""Chats, the message tree, attachments and preferences."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "chats",
        Column("id", Text, primary_key=True),
        Column("title", Text, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float, nullable=False, index=True),
        Column("prompt_date", Text, nullable=False),
        Column("settings", JSON, nullable=False),
        Column("last_reply_id", Text),
        Column("draft", Text, nullable=False),
        Column("deleted_at", Float),
    )
    op.create_table(
        "messages",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("chat_id", Text, ForeignKey("chats.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("parent_id", Text, ForeignKey("messages.id"), index=True),
        Column("role", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("pinned", Boolean, nullable=False),
        Column("picked", Integer, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float, nullable=False),
        Column("deleted_at", Float),
        Column("text", Text, nullable=False),
        Column("reasoning", Text, nullable=False),
        Column("tokens", LargeBinary, nullable=False),
        Column("tokenizer", Text, nullable=False),
        Column("stats", JSON, nullable=False),
    )
    op.create_table(
        "attachments",
        Column("message_id", Text, ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("text", Text, nullable=False),
    )
    op.create_table(
        "preferences",
        Column("name", Text, primary_key=True),
        Column("value", JSON, nullable=False),
    )
