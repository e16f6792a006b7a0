"""Stop ends a batch from another thread, and loses no more than that batch."""

import threading

import llama_cpp as ll
import pytest

from tests.support.driver import prose
from warmchat.base.progress import Progress, Stage
from warmchat.engine.llama.context import ABORTED


@pytest.mark.parametrize(
    ("kind", "on_gpu", "aborts"), [("plain", False, True), ("hybrid", False, True), ("hybrid", True, False)]
)
def test_stop_in_mid_batch_keeps_what_was_read_before(drive, monkeypatch, kind, on_gpu, aborts):
    """A GPU's slices have no checkpoints, so aborting one would lose a hybrid model's whole state."""
    chat, stop, statuses, decode = drive(kind, batch_size=128), threading.Event(), [], ll.llama_decode
    chat.start("Hello")
    chat.runtime.model.on_gpu = on_gpu
    turn = chat.turn(prose(900))

    def press_stop():
        stop.set()
        chat.engine.dispatcher.wake()

    def stopping(context, batch):
        if len(statuses) == 3:
            (thread := threading.Thread(target=press_stop)).start()
            thread.join()
        statuses.append(decode(context, batch))
        return statuses[-1]

    with monkeypatch.context() as patch:
        patch.setattr(ll, "llama_decode", stopping)
        events = list(chat.app.turns.run(turn, stop))

    read = max(each.done for each in events if isinstance(each, Progress) and each.stage is Stage.PREFILLING)
    assert (statuses, read) == ([0, 0, 0, ABORTED * aborts], 384)
    chat.restart()
    assert chat.check(chat.answer(turn.question.id)).stats.reused_tokens > read
