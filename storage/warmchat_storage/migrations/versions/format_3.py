"""Attachments become parts with a kind, and parts can refer to blobs."""

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "blobs", Column("digest", Text, primary_key=True), Column("data", LargeBinary, nullable=False)
    )
    op.drop_index("ix_draft_attachments_chat_id")
    for old, table in (("attachments", "parts"), ("draft_attachments", "draft_parts")):
        op.rename_table(old, table)
        op.add_column(table, Column("kind", Text, nullable=False, server_default="document"))
        op.add_column(table, Column("page", Integer))
        op.add_column(table, Column("call_id", Text, nullable=False, server_default=""))
        # Alembic would add the foreign key in a second statement, which SQLite does not have.
        op.execute(f"ALTER TABLE {table} ADD COLUMN blob TEXT REFERENCES blobs (digest)")
        op.create_index(f"ix_{table}_blob", table, ["blob"])
    op.create_index("ix_draft_parts_chat_id", "draft_parts", ["chat_id"])
