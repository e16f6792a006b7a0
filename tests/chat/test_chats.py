"""The message tree, with no model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warmchat.base.errors import WarmchatError
from warmchat.messages.text import LONGEST_MESSAGE
from warmchat.settings.values import Settings


def start(app, *texts):
    first = app.chats.start(Settings(), "Orders", texts[0])
    return [first, *(app.chats.send(first.chat_id, text) for text in texts[1:])]


def shown(app, message):
    return [each.text for each in app.chats.open(message.chat_id).branch]


def test_each_version_keeps_its_own_branch(app):
    _, second, third = start(app, "1", "2", "3")
    other = app.chats.edit(second.id, "2b")
    app.chats.send(second.chat_id, "3b")

    app.chats.switch(third.id)
    assert shown(app, second) == ["Orders", "1", "2", "3"]
    app.chats.switch(other.id)
    assert shown(app, second) == ["Orders", "1", "2b", "3b"]


def test_a_new_system_prompt_keeps_the_chat_and_the_old_prompt(app):
    first, _ = start(app, "1", "2")
    app.chats.set_system_prompt(first.chat_id, "Other")
    assert shown(app, first) == ["Other", "1", "2"]
    app.chats.switch(first.parent_id)
    assert shown(app, first) == ["Orders", "1", "2"]


def test_deleting_a_message_keeps_what_follows_and_can_be_undone(app):
    _, second, _ = start(app, "1", "2", "3")
    app.chats.delete_message(second.id)
    assert shown(app, second) == ["Orders", "1", "3"]
    app.chats.undelete_message(second.id)
    assert shown(app, second) == ["Orders", "1", "2", "3"]


@settings(max_examples=25)
@given(steps=st.lists(st.tuples(st.sampled_from(["send", "edit", "switch"]), st.integers(0, 99), st.text())))
def test_whatever_was_written_can_be_shown_again_unchanged(app, steps):
    written = start(app, "First")
    texts = ["First"]
    for action, index, text in steps[:12]:
        target = written[index % len(written)]
        if action == "switch":
            app.chats.switch(target.id)
            continue
        texts.append(f"x{text}")
        change, key = (app.chats.send, target.chat_id) if action == "send" else (app.chats.edit, target.id)
        written.append(change(key, texts[-1]))
        assert shown(app, target)[-1] == texts[-1]
    for message, text in zip(written, texts, strict=True):
        app.chats.switch(message.id)
        assert (message.id, text) in [(m.id, m.text) for m in app.chats.open(message.chat_id).branch]


def test_empty_and_oversized_messages_are_refused_and_half_a_character_is_mended(app):
    (first,) = start(app, "half \ud83e")
    for text, cause in ((" \n", "empty"), ("x" * (LONGEST_MESSAGE + 1), "limit is 4,194,304")):
        with pytest.raises(WarmchatError, match=cause):
            app.chats.send(first.chat_id, text)
    assert shown(app, first) == ["Orders", "half \ufffd"]
