from datetime import date, datetime

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLineEdit

from warmchat.ui.sidebar.entries import grouped
from warmchat_storage.records import ChatSummary


def listed(user, *titles):
    user.wait(lambda: [entry.title for entry in user.window.sidebar.list.entries] == list(titles))


def menu_of(user, title, *choices):
    chats = user.window.sidebar.list
    chats.menu_asked.emit(next(entry for entry in chats.entries if entry.title == title), QPoint())
    user.pick(*choices)


def new_chat(user, question, reply="Yes."):
    user.window.open_chat(None)
    return user.converse(question, reply)


def current_mark(user):
    """The text of the current match, if it is scrolled into view."""
    transcript = user.window.transcript
    for view in transcript.views.values():
        for index, block in enumerate(view.body.blocks):
            for cursor, shade in view.body.highlights(index):
                y = view.body.mapTo(transcript, QPoint(0, int(block.top))).y()
                if shade == "found_current" and 0 <= y < transcript.height():
                    return cursor.block().text()
    return None


def test_chats_are_grouped_by_date_under_the_pinned():
    days = ["2026-03-10", "2026-03-09", "2026-03-05", "2026-02-01", "2025-02-01", "2020-01-01"]
    chats = [
        ChatSummary(day, day, datetime.fromisoformat(day).timestamp(), None, day < "2021", False, {})
        for day in days
    ]
    headings = [entry.title for entry in grouped(chats, set(), set(), date(2026, 3, 10)) if not entry.chat_id]
    assert headings == ["Pinned", "Today", "Yesterday", "Last 7 days", "February", "February 2025"]


def test_rename_pin_and_archive(scripted, qtbot):
    sidebar = scripted.window.sidebar
    for title in ("One", "Two"):
        new_chat(scripted, title)
    listed(scripted, "Today", "Two", "One")
    scripted.shortcut("F2")
    scripted.wait(lambda: sidebar.list.findChild(QLineEdit))
    editor = sidebar.list.findChild(QLineEdit)
    editor.setText("<b>二</b>")
    scripted.press(editor)
    listed(scripted, "Today", "<b>二</b>", "One")
    assert scripted.window.header.title.whole == "<b>二</b>"
    menu_of(scripted, "One", "Pin")
    listed(scripted, "Pinned", "One", "Today", "<b>二</b>")
    scripted.shortcut("Ctrl+Shift+E")
    listed(scripted, "Pinned", "One")
    scripted.shortcut("F2")  # renaming must find the chat in the archive
    listed(scripted, "Today", "<b>二</b>")
    scripted.wait(lambda: sidebar.list.state() == sidebar.list.State.EditingState)
    scripted.press(QApplication.focusWidget(), Qt.Key.Key_Escape)
    scripted.ask("Writing in it brings it back")
    listed(scripted)


def test_the_trash_gives_back_or_deletes_for_good(scripted):
    sidebar = scripted.window.sidebar
    for title in ("One", "Two", "Three"):
        new_chat(scripted, title)
    scripted.shortcut("Ctrl+Shift+Del")
    listed(scripted, "Today", "Two", "One")
    scripted.shortcut("Ctrl+Z")
    listed(scripted, "Today", "Three", "Two", "One")
    for title in ("One", "Two", "Three"):
        menu_of(scripted, title, "Delete")
    scripted.click(sidebar.trash_button)
    listed(scripted, "Three", "Two", "One")
    menu_of(scripted, "Two", "Restore")
    menu_of(scripted, "One", "Delete for good", "Yes, this cannot be undone")
    listed(scripted, "Three")
    scripted.click_named("Empty…")
    scripted.click_named("Delete for good")
    listed(scripted)
    assert [chat.title for chat in scripted.app.chats.summaries()] == ["Two"]
    assert scripted.texts() == ["Two", "Yes."]


def test_a_fork_opens_as_a_chat_of_its_own(scripted):
    scripted.converse("One", "First.")
    scripted.converse("Two", "Second.")
    scripted.click(scripted.view(1).footer.more)
    scripted.pick("Fork a new chat from here")
    listed(scripted, "Today", "Fork: One", "One")
    assert scripted.texts() == ["One", "First."]


def test_search_jumps_to_a_message_on_a_hidden_branch(scripted):
    sidebar = scripted.window.sidebar
    scripted.converse("Where to?", "Words.\n\n" * 200 + "去成都吧\n\n" + "More.\n\n" * 200)
    scripted.engine.reply = "Elsewhere."
    scripted.shortcut("Ctrl+R")
    scripted.settle()
    new_chat(scripted, "Another chat")
    scripted.shortcut("Ctrl+K")
    QApplication.focusWidget().setText("成都")
    listed(scripted, "Where to?")
    assert "去成都吧" in sidebar.list.entries[0].snippet
    scripted.press(sidebar.search)
    scripted.wait(lambda: current_mark(scripted) == "去成都吧")
    scripted.press(sidebar.search, Qt.Key.Key_Escape)
    listed(scripted, "Today", "Another chat", "Where to?")


def test_find_steps_through_a_chats_matches(scripted):
    scripted.converse(
        "Filler. " * 200 + "\nA (needle) in a folded paste", "Hay.\n\n" * 100 + "First **(NEEDLE)**"
    )
    scripted.converse("More", "Hay.\n\n" * 100 + "🦙 last (needle)\n\n" + "Hay.\n\n" * 100)
    bar = scripted.window.find_bar
    scripted.shortcut("Ctrl+F")
    scripted.enter(bar.box, "(needle")
    for count, line in (
        ("3 of 3", "🦙 last (needle)"),
        ("2 of 3", "First (NEEDLE)"),
        ("1 of 3", "A (needle) in a folded paste"),
    ):
        assert (bar.count.text(), current_mark(scripted)) == (count, line)
        scripted.press(bar.box, modifier=Qt.KeyboardModifier.ShiftModifier)
    scripted.press(bar.box, Qt.Key.Key_Escape)
    assert not bar.isVisible()
    assert current_mark(scripted) is None
    assert scripted.composer.box.hasFocus()


def test_a_temporary_chat_is_listed_until_the_window_closes_and_leaves_no_word(scripted, home):
    new_chat(scripted, "Kept")
    scripted.click(scripted.window.sidebar.temporary_button)
    scripted.converse("Zebra question", "Zebra reply")
    listed(scripted, "Temporary", "Zebra question", "Today", "Kept")
    scripted.composer.box.insertPlainText("Zebra draft")
    scripted.window.transcript.edit_last()
    scripted.quit()
    assert not any(b"zebra" in file.read_bytes().lower() for file in home.rglob("*") if file.is_file())
    assert scripted.launch(engine=scripted.engine).texts() == ["Kept", "Yes."]
