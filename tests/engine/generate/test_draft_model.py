"""A draft model speeds a reply up without changing it, and its state is cached like any other."""

import random
import shutil

import pytest

from tests.support.driver import prose
from tests.support.marks import every_kind
from tests.support.tiny_models import make_model
from warmchat.engine.generate.draft_length import DraftLength
from warmchat.engine.llama.context import Context
from warmchat_storage.cache_store import CacheStore

COSTS = {2: 1.3, 4: 1.8, 8: 3.2, 16: 6}


@pytest.fixture
def always_drafts(monkeypatch):
    """Whatever this machine's clock says, and with nothing copied from the chat."""
    monkeypatch.setattr(DraftLength, "choose", lambda _, costs, step, missed, expected, most: min(3, most))
    monkeypatch.setattr("warmchat.engine.generate.speculation.Speculator.guess", lambda *_: [])


@pytest.fixture
def twin(tiny, tmp_path):
    """A draft model that guesses as the plain model does, though it is another file."""
    return str(make_model(tmp_path / "twin.gguf", trained=8000))


@pytest.fixture
def read_by_draft(monkeypatch):
    sizes, decode = [], Context.decode

    def noting(context, runs, abort=None):
        if context.model.header.shards[0].name == "twin.gguf":
            sizes.append(len(runs[0].tokens))
        return decode(context, runs, abort)

    monkeypatch.setattr(Context, "decode", noting)
    return sizes


@every_kind
@pytest.mark.usefixtures("always_drafts")
def test_a_seeded_reply_is_the_same_with_any_draft_model(drive, tiny, twin, kind):
    sampling = {"temp": 0.6, "seed": 7, "max_tokens": 60}
    alone = drive(kind, spec_type="none", model_draft=twin, **sampling).start(prose(150))
    chat = drive(kind, model_draft=twin if kind == "plain" else str(tiny["window"]), **sampling)
    drafted = chat.start(prose(150))
    assert (drafted.text, alone.stats.guessed_tokens, max(drafted.batches[-20:]) > 1) == (alone.text, 0, True)
    assert drafted.stats.guessed_tokens > 0 or kind != "plain"
    assert drafted.text != drive(kind, **sampling | {"seed": 8}).start(prose(150)).text
    chat.check_onward(drafted)


@pytest.mark.usefixtures("always_drafts")
def test_the_draft_models_state_comes_back_from_disk_and_follows_an_edit(drive, twin, read_by_draft):
    chat = drive(model_draft=twin, max_tokens=42)
    first, second = chat.talk(2, length=400)
    for act in (lambda: chat.send("So?"), lambda: chat.edit(second.question, "Other words")):
        chat.restart()
        read_by_draft.clear()
        result = chat.check(act())
        # The twin guesses every token only if its restored state is right.
        assert (result.stats.guessed_tokens, sum(read_by_draft) < 80) == (30, True)
        assert result.stats.miss is None
    assert (first.stats.guessed_tokens, chat.app.cache.verify()) == (30, [])
    assert {row.model for row in chat.app.cache.usage()} == {"tiny-plain", "twin"}

    chat.chats.delete(chat.chat_id, forever=True)
    assert chat.app.cache.stats().segments == 0


@pytest.mark.usefixtures("always_drafts")
def test_old_branches_are_evicted_before_either_models_latest_state(drive, twin):
    chat = drive(model_draft=twin)
    old = chat.start(prose(1500))
    chat.edit(old.question, prose(600, seed=1))
    store = CacheStore(chat.paths.cache_db)
    store.evict(store.size() * 6 // 10)
    with store.reading() as reader:
        whole = [each for each in reader.all_snapshots() if each.complete and each.stage == "prepared"]
    assert len([each for each in whole if each.message_id.startswith(chat.branch[-1].id)]) == 2


@pytest.mark.usefixtures("always_drafts")
@pytest.mark.parametrize(("spoil", "cause"), [("delete", "twin.gguf"), ("replace", "take back")])
def test_a_reply_goes_on_without_a_draft_model_that_cannot_be_used(drive, tiny, twin, tmp_path, spoil, cause):
    chat = drive(model_draft=twin)
    first = chat.start("Hello")
    (tmp_path / "twin.gguf").unlink()
    if spoil == "replace":
        shutil.copy(tiny["recurrent"], twin)
    again = chat.answer(first.id)
    (notice,) = again.notices
    assert (again.text, cause in notice, "without the draft model" in notice) == (first.text, True, True)


def simulated_speed(rates, step, read):
    """Tokens for each step's worth of time, when each token is guessed right at its rate."""
    chance, lengths, done, spent, missed = random.Random(0), DraftLength(), 0, 0, 0
    while done < len(rates):
        length = lengths.choose(COSTS, step, missed * read, 100 + done, 15)
        accepted = next((n for n in range(length) if chance.random() > rates[done]), length)
        if length:
            lengths.record(length, accepted)
        spent += COSTS[length + 1] + length * step + missed * read if length else 1
        done, missed = done + 1 + accepted, 0 if length else missed + 1
    return done / spent


def test_it_drafts_where_that_pays_and_backs_off_where_it_does_not():
    assert simulated_speed([0.9] * 600, step=0.15, read=0.04) > 1.4
    assert simulated_speed([0.2] * 600, step=0.15, read=0.04) > 0.98
    assert simulated_speed([0.9] * 600, step=0.9, read=0.3) == 1
    assert simulated_speed([0.2] * 300 + [0.95] * 2000, step=0.05, read=0.005) > 1.6
