import json
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtWidgets import QFileDialog

from tests.support.exports import OLD, QUESTION, THANKS, chatgpt
from tests.support.texts import AWKWARD
from warmchat.messages.text import storable
from warmchat.ui import application, faults
from warmchat.ui.state.background import Background


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    user.composer.box.insertFromMimeData(data)


def test_a_dropped_export_is_imported_and_other_json_is_attached(scripted, tmp_path, monkeypatch):
    (plain := tmp_path / "package.json").write_text('{"name": "x"}')
    drop(scripted, plain)
    scripted.wait(lambda: scripted.composer.tray.files)
    (export := tmp_path / "conversations.json").write_text(
        json.dumps([chatgpt(), {"mapping": 1, "title": "Bad"}])
    )
    drop(scripted, export)
    page = scripted.window.import_page
    scripted.wait(lambda: "Chats imported: 1" in page.status.text() and scripted.chats())
    assert "images (1)" in page.status.text()
    assert page.skipped.toPlainText().startswith("Bad: ")

    scripted.window.open_chat(scripted.chats()[0].chat_id)
    assert scripted.texts() == [QUESTION, OLD, THANKS]
    assert scripted.view(1).footer.stats.whole == "Imported from ChatGPT"
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: (str(tmp_path / Path(given[2]).name), "")
    )
    scripted.window.exporter.ask("html", everything=False)
    scripted.wait(lambda: "Exported" in scripted.window.toast.text.text())
    assert OLD in (tmp_path / "Trip.html").read_text(encoding="utf-8")


def test_on_a_full_disk_the_draft_and_the_reply_stay_on_screen(disk, scripted):
    user = scripted
    user.converse("First", "Fine.")
    user.engine.may_end.clear()
    user.engine.reply, user.engine.tokens_a_second = "word " * 400, 2000
    user.send("Second")
    user.wait_for_words()
    disk.fill()
    user.engine.may_end.set()
    user.settle()
    assert user.texts()[-1] == "word " * 400
    assert "not saved" in user.view(-1).error.text()
    user.send("Third")
    assert user.composer.box.text() == "Third"
    assert "disk is full" in user.composer.problem.text()
    assert not user.window.close()

    disk.free()
    user.engine.reply = "Done."
    user.press(user.composer.box)
    user.settle()
    assert [message.text for message in user.session.chat.branch[3:]] == [
        "Second",
        "word " * 400,
        "Third",
        "Done.",
    ]


def test_after_damage_the_window_offers_the_chats_back(scripted):
    scripted.converse("Keep me", "Kept.")
    scripted.app.backup_service.do_daily()
    paths = scripted.app.paths
    scripted.quit()
    paths.chats_db.write_bytes(b"junk" * 999)
    application._open(paths).close()
    scripted.launch().click_named("Bring my chats back")
    scripted.wait(scripted.chats)
    assert scripted.chats()[0].title == "Keep me"


def test_diagnostics_have_no_chat_text_and_a_bug_on_any_thread_is_shown(scripted, monkeypatch):
    window = scripted.window
    scripted.converse("Private words", "Yes.")
    window.show_page("diagnostics")
    report = window.pages.page("diagnostics").report
    scripted.wait(lambda: "chats.db            OK" in report.toPlainText())
    assert "Private" not in report.toPlainText()

    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    faults.show_all(scripted.app.paths, Background(window), window.toast.say)
    threading.Thread(target=lambda: 1 / 0).start()
    scripted.wait(lambda: "ZeroDivisionError" in window.toast.text.text())
    assert "ZeroDivisionError" in (scripted.app.paths.logs / "window.log").read_text()


@pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
def test_awkward_text_can_be_typed_and_shown(scripted, text):
    scripted.converse("Hello", "Yes.")
    scripted.session.edit(scripted.session.chat.branch[-1].id, text)
    scripted.finish_writes()
    scripted.window.repaint()
    data = QMimeData()
    data.setText(text)
    scripted.composer.box.insertFromMimeData(data)
    scripted.window.repaint()
    scripted.session.send(text, (), scripted.composer.box.clear)
    scripted.settle()
    scripted.view(1)
    scripted.window.repaint()
    assert scripted.texts()[1:3] == [storable(text)] * 2
