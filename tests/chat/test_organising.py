import threading

from tests.support.driver import MARKERS, prose
from warmchat.chat.open_chat import chat_id_for
from warmchat_storage.records import StoredPart


def test_a_fork_ends_at_its_message_and_is_warm(drive):
    chat = drive()
    first, _ = chat.talk(2, length=300)
    original, before = chat.chat_id, chat.branch
    chat.chat_id = chat.app.organising.fork(first.id)
    chat.restart()
    assert [message.text for message in chat.branch] == [message.text for message in before[:3]]
    assert chat.check(chat.send("So?")).decoded <= 3 + MARKERS
    assert chat.chats.open(original).branch == before
    assert chat.chats.summaries()[0].title.startswith("Fork: ")


def test_a_document_is_read_once_for_all_chats_that_begin_with_it(drive):
    chat, document = drive(), [StoredPart("report.pdf", prose(900))]
    chat.start("What is it about?", attachments=document)
    chat.app.organising.rename(chat.chat_id, "A new title")
    assert chat.check(chat.send("Why?")).decoded <= 4 + MARKERS
    chat.restart()
    assert chat.check(chat.start("Who wrote it?", attachments=document)).decoded <= 13 + MARKERS


def test_a_temporary_chat_is_warm_in_memory_and_changes_no_file(drive):
    chat = drive()
    kept = chat.start(prose(100))

    def files():
        return {
            file: file.read_bytes()
            for file in chat.paths.data.rglob("*")
            if file.is_file() and "-shm" not in file.name
        }

    before = files()
    message = chat.chats.start(
        chat.settings.changed({"ctx_size": 999}), "", prose(300, seed=1), chat_id=chat_id_for(temporary=True)
    )
    chat.chat_id = message.chat_id
    chat.check(chat.answer(message.id))
    second = chat.check(chat.send("So?"))
    chat.check(chat.edit(second.question, "Why?"))
    chat.chats.delete(chat.app.organising.fork(second.id), forever=True)
    assert second.decoded <= 3 + MARKERS
    assert files() == before
    assert [each.id for each in chat.chats.summaries()] == [chat.chat_id, kept.request.job.chat_id]


def test_a_chat_that_ends_in_an_edited_reply_is_known_to_be_warm(drive):
    chat = drive()
    first = chat.start(prose(100))
    edited = chat.chats.edit(first.id, "My own words.")
    list(chat.app.turns.prepare(edited.id, threading.Event()))
    for version in (first.id, edited.id):
        chat.chats.switch(version)
        assert chat.app.cache.warm(chat.chats.summaries()) == {chat.chat_id}
