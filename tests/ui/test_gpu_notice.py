import sys
import threading

import pytest
from PySide6.QtGui import QGuiApplication

from tests.support.computer import Computer
from warmchat.chat.upkeep import unused_gpu


@pytest.mark.skipif(sys.platform != "linux", reason="the made-up computer runs Linux")
def test_an_unused_gpu_is_pointed_out_until_the_user_says_no(scripted, tmp_path, monkeypatch):
    Computer(tmp_path / "computer", monkeypatch).plug_nvidia()
    asked_on = []
    monkeypatch.setattr(unused_gpu, "built_for_gpu", lambda: asked_on.append(threading.current_thread()))
    notice = scripted.window.gpu_notice
    assert not notice.isVisible()

    notice.check()
    scripted.wait(notice.isVisible)
    assert notice.text.text() == "Replies could be faster if Warmchat used your NVIDIA GeForce RTX 4070."
    scripted.click_named("Show me how")
    scripted.click_named("Copy")
    assert QGuiApplication.clipboard().text() == "sudo apt install nvidia-cuda-toolkit"
    scripted.click_named("Back to the chat")
    scripted.click(notice.dismiss_button)
    assert not notice.isVisible()

    scripted.quit()
    notice = scripted.launch(engine=scripted.engine).window.gpu_notice
    notice.check()
    notice._background.wait(60)
    assert len(asked_on) == 1
    assert asked_on[0] is not threading.main_thread()
