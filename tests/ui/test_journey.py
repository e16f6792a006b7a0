"""The program as it is launched, on an X server of its own, with a real model and real key presses."""

import os
import shutil
import subprocess

import pytest

from tests.support.waiting import until
from warmchat.chat.stats import ReplyStats
from warmchat.settings.values import Settings

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("Xvfb", "xdotool"))), reason="needs Xvfb and xdotool"
)


@pytest.fixture
def display(monkeypatch):
    reading, writing = os.pipe()
    command = f"Xvfb -displayfd {writing} -screen 0 1360x820x24 -nolisten tcp -noreset".split()
    with (
        subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server,
        os.fdopen(reading) as number,
    ):
        os.close(writing)
        monkeypatch.setenv("DISPLAY", f":{number.readline().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        yield
        server.terminate()


def xdotool(*arguments):
    return subprocess.run(
        ["xdotool", *map(str, arguments)], capture_output=True, text=True, check=False
    ).stdout.strip()


def focus(process):
    window = until(lambda: xdotool("search", "--onlyvisible", "--pid", process.pid), every=0.1).split()[0]
    xdotool("windowfocus", "--sync", window, "sleep", 0.5)


def type_and_send(text):
    xdotool("type", text)
    xdotool("key", "Return")


@pytest.mark.usefixtures("display")
def test_ask_restart_in_chinese_go_on_and_edit(app, warmchat, smollm, monkeypatch, request):
    def launch():
        process = warmchat.start()
        request.addfinalizer(lambda: (process.kill(), process.communicate()))
        return process

    def reply_to(question):
        def finished():
            branch = [m for chat in app.chats.summaries() for m in app.chats.open(chat.id).branch]
            done = len(branch) > 2 and branch[-2].text == question and branch[-1].status in ("stop", "length")
            return done and app.cache.warm(app.chats.summaries()) and branch[-1]

        return until(finished, every=0.1, seconds=120)

    def quit_cleanly(process):
        xdotool("key", "ctrl+q")
        assert process.wait(60) == 0
        assert b"Traceback" not in process.stderr.read()

    app.defaults.save(Settings(model=str(smollm), temp=0, max_tokens=16, threads=1))
    app.defaults.set_last_model(str(smollm))
    focus(first := launch())
    type_and_send("What is the capital of France?")
    assert "Paris" in reply_to("What is the capital of France?").text
    assert (launch().wait(60), first.poll()) == (0, None)
    xdotool("type", "And of ")
    quit_cleanly(first)

    monkeypatch.setenv("LANGUAGE", "zh_CN")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    focus(second := launch())
    type_and_send("Italy?")
    reply = reply_to("And of Italy?")
    assert "Rome" in reply.text
    assert ReplyStats.of(reply).prefilled_tokens < 12
    xdotool("key", "ctrl+e", "sleep", 0.5, "key", "ctrl+a")
    type_and_send("And of Spain?")
    reply = reply_to("And of Spain?")
    assert "Madrid" in reply.text
    assert ReplyStats.of(reply).invalidated_tokens > 0
    assert [match["snippet"] for match in warmchat("search", "italy?")[0]["matches"]] == ["And of Italy?"]
    quit_cleanly(second)
