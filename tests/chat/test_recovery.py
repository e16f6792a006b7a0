import os
import signal
import threading

import pytest

from tests.support.driver import prose
from tests.support.tiny_models import make_model
from tests.support.waiting import until
from warmchat.base.errors import EngineDiedError, SettingError
from warmchat.chat.recovery import FellBackError
from warmchat.engine.protocol import Accepted, Token
from warmchat.settings.values import Settings


def test_settings_that_do_not_load_give_way_to_the_last_that_worked(drive, free_memory):
    free_memory(128)
    chat = drive(ctx_size=512, cache_type_k="q8_0")
    first = chat.start(prose(100))
    chat.change(ctx_size=2**20, cache_type_k="f16", temp=1)
    with pytest.raises(
        FellBackError, match=r"is free\. The last .* back: Context size 512; K cache type q8_0\.$"
    ):
        chat.answer(first.question)
    assert chat.chats.open(chat.chat_id).settings == chat.settings.changed({"temp": 1})
    assert chat.check(chat.answer(first.question)).decoded == 1


def test_a_bad_default_is_mended_for_every_chat_and_a_bad_flag_is_just_refused(drive, free_memory):
    free_memory(128)
    chat = drive()
    chat.app.defaults.save(bad := chat.settings.changed({"ctx_size": 2**20}))
    chat.settings = bad
    with pytest.raises(FellBackError, match="Context size Auto"):
        chat.start("Hello")
    assert chat.app.defaults.of(bad.model) == bad.changed({"ctx_size": 0, "threads": 0})
    with pytest.raises(SettingError, match="choose a smaller context"):
        chat.run(chat.app.turns.answer(chat.branch[-1].id, {"ctx_size": 2**20}))


def test_a_model_that_does_not_load_gives_way_to_the_last_that_did(drive, tmp_path):
    chat, broken = drive(threads=0), make_model(tmp_path / "broken.gguf")
    broken.write_bytes(broken.read_bytes().replace(b"blk.0.attn_q", b"blk.0.attn_x"))
    first = chat.start("Hello")
    chat.change(model=str(broken))
    with pytest.raises(FellBackError, match=r"could not load .* back: Model tiny-plain\.gguf"):
        chat.answer(first.question)
    assert chat.answer(first.question).text == first.text


def test_a_killed_engine_undoes_new_settings_but_not_proven_ones(app, endless):
    message = app.chats.start(Settings(model=str(endless), ctx_size=32768, threads=1), "", "Hello")

    def kill_at(kind):
        for event in app.turns.run(app.turns.answer(message.id), threading.Event()):
            if isinstance(event, kind):
                os.kill(app.engine.pid, signal.SIGKILL)

    with pytest.raises(EngineDiedError):
        kill_at(Token)
    message = app.chats.send(message.chat_id, prose(20000))
    app.chats.change_settings(message.chat_id, {"ctx_size": 65536})
    with pytest.raises(FellBackError, match=r"lack of memory\. The last settings .*: Context size 32,768"):
        kill_at(Accepted)


def test_settings_that_took_the_whole_app_down_are_not_tried_at_the_next_launch(app, warmchat, endless):
    chat_id = warmchat("ask", "Hi", "--model", endless, "--max-tokens", 1, "--ctx-size", 65536)["chat_id"]
    app.chats.change_settings(chat_id, {"ctx_size": 131072})
    with warmchat.start("ask", prose(60000), "--chat", chat_id) as process:
        until(lambda: app._store.preference("trying") or process.poll() is not None)
        assert process.poll() is None
        assert app.recovery.after_crash() is None
        process.kill()
    assert "did not close properly" in str(app.recovery.after_crash())
    assert (app.chats.open(chat_id).settings.ctx_size, app.recovery.after_crash()) == (65536, None)
