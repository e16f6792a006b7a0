import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from tests.support.files import sql
from tests.support.stored import FORMAT_1
from warmchat_storage.chat_store import ChatStore
from warmchat_storage.chat_tables import metadata
from warmchat_storage.errors import DamagedError, StorageError
from warmchat_storage.records import Chat, Message, StoredPart


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a folder? 100% 奇怪#" / "chats.db"
    ChatStore(path).close()
    return path


def _is_no_index_table(name, kind, parents):
    return not (kind == "table" and name.startswith("search"))


def test_the_migrations_make_the_tables_that_the_code_uses(path):
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(path), poolclass=NullPool)
    with engine.connect() as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(connection, opts={"include_name": _is_no_index_table}), metadata
            )
            == []
        )


def test_a_file_from_a_newer_version_is_refused_untouched(path):
    sql(path, "UPDATE alembic_version SET version_num = '999'")
    before = path.read_bytes()
    with pytest.raises(StorageError, match="newer Warmchat"):
        ChatStore(path)
    assert path.read_bytes() == before


def test_a_damaged_file_is_never_overwritten(path):
    path.write_bytes(b"precious" * 999)
    with pytest.raises(DamagedError):
        ChatStore(path)
    assert path.read_bytes() == b"precious" * 999


def test_a_write_that_fails_halfway_leaves_nothing_and_can_be_tried_again(path):
    chat, message = Chat("c", "Title", 0, 0, "2025-01-01", {}), Message("m", "c", None, "system", "", 0, 0)
    with closing(ChatStore(path)) as store:
        with pytest.raises(StorageError):
            store.add_chat(chat, [message, message])
        assert store.summaries() == []
        store.add_chat(chat, [message])
        assert [stored.id for stored in store.messages("c")] == ["m"]


def test_a_format_1_file_opens_whole_and_is_backed_up_first(tmp_path):
    def rows(file, table):
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]

    with closing(ChatStore(path := shutil.copy(FORMAT_1, tmp_path / "chats.db"))) as store:
        (chat,), (backup,) = store.summaries(), store.backups.all()
        question = store.messages(chat.id)[1]
        assert (question.text, question.attachments) == ("去成都", (StoredPart("plan.txt", "Words\n"),))
        assert all(
            question.id in {hit.message_id for hit in store.search(w, None)} for w in ("成都", "plan.txt")
        )
    for table in ("chats", "messages", "attachments", "preferences"):
        pairs = list(zip(rows(FORMAT_1, table), rows(path, table), rows(backup, table), strict=True))
        assert pairs
        assert all(old.items() <= new.items() and old == kept for old, new, kept in pairs)


def test_a_store_tells_another_programs_writes_from_its_own(path):
    with closing(ChatStore(path)) as ours, closing(ChatStore(path)) as theirs:
        ours.set_preference("a", 1)
        assert not ours.written_elsewhere()
        theirs.set_preference("b", 1)
        ours.set_preference("a", 2)
        assert ours.written_elsewhere()
        assert not ours.written_elsewhere()
