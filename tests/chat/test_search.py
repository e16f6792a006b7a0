import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmchat.settings.values import Settings

TEXTS = [
    "我想去成都旅游",
    "成功的首都",
    "Use C++ or a.b() -> NOT c",
    'She said "Café* AND résumé"',
    "plain c code",
    "ＡＢＣ 🦙",
]


@pytest.fixture
def said(app):
    chat_id = app.chats.start(Settings(), "", "Opening").chat_id
    return {app.chats.send(chat_id, text).id: text for text in TEXTS}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("成都", [0]), ("都", [1, 0]), ("旅游 成都", [0]), ("c++", [2]), ("a.b()", [2]), ("->", [2]),
        ("NOT", [2]),
        ('"cafe*', [3]), ("AND resum", [3]), ("abc", [5]), ("🦙", [5]), ("c code", [4]), ("成都 code", []),
        ("“café", [3]), ("terms:plain", []), ("%", []), ("\0", []), ("\ud800", []),
    ],
    ids=ascii,
)  # fmt: skip
def test_words_and_punctuation_are_found_as_text(app, said, words, found):
    assert [said[each.message_id] for each in app.search.find(words)] == [TEXTS[index] for index in found]


@given(text=st.text(min_size=1, max_size=30).filter(lambda text: text.isprintable() and text.strip()))
def test_a_message_is_found_by_its_own_words(app, text):
    message = app.chats.start(Settings(), "", f"x {text}")
    assert message.id in [found.message_id for found in app.search.find(f"x {text}")]


def test_hidden_branches_replies_and_titles_are_found_but_nothing_deleted(drive):
    chat = drive()
    first = chat.start("MANGO")
    pear = chat.edit(first.question, "PEAR")
    chat.app.organising.rename(chat.chat_id, "Fruit bowl")

    def find(words):
        return [found.message_id for found in chat.app.search.find(words)]

    assert find("mango") == [first.question]
    assert find("BOWL") == [None]
    assert pear.id in find(pear.text)
    chat.chats.delete_message(pear.question)
    assert find("pear") == []
    chat.chats.delete(chat.chat_id)
    assert find("mango") == find("bowl") == []
    chat.app.organising.empty_trash()
    assert not any(b"mango" in file.read_bytes().lower() for file in chat.paths.data.glob("chats.db*"))
