"""Brings chats.db to the current format."""

from pathlib import Path

from sqlalchemy import Connection

from warmchat_storage.database import Database
from warmchat_storage.errors import StorageError

# Oldest first. Listed here so that an ordinary start need not import Alembic.
FORMATS = ("1", "2")


def migrate(database: Database) -> None:
    with database.transaction(write=False) as connection:
        found = _stored_format(connection)
    if found == FORMATS[-1]:
        return
    if found is not None and found not in FORMATS:
        raise StorageError(f"{database.path} was written by a newer Warmchat; update Warmchat to open it.")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with database.transaction(write=True) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _stored_format(connection: Connection) -> str | None:
    if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
