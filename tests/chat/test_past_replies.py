import csv

import pytest

from tests.support.driver import prose
from warmchat.chat.past_replies import Record, as_csv, seconds_saved
from warmchat.chat.stats import ReplyStats


def test_every_reply_records_its_settings_and_costs_once(drive):
    chat = drive(ctx_size=1024, stop=("secret",))
    chat.start("secret " + prose(300))
    chat.change(cache_type_k="q8_0")
    chat.send("So?")
    chat.chats.set_system_prompt(chat.chat_id, "This copies both replies.")
    records = chat.app.past_replies.records()
    assert [record.settings.cache_type for record in records] == ["q8_0/f16", "f16"]
    assert set(chat.app.past_replies.reading_speeds(chat.settings.model)) == {"q8_0/f16", "f16"}
    first, second = csv.DictReader((text := as_csv(records)).splitlines())
    assert (first["ctx_size"], first["cache_type_k"], second["cache_type_k"]) == ("1024", "f16", "q8_0")
    assert all(float(first[name]) > 0 for name in ("ttft_ms", "tokens_per_second", "prefill_per_second"))
    assert int(first["peak_bytes"]) > 2**25
    assert "secret" not in text


def test_time_saved_is_the_reused_tokens_at_the_models_own_speed():
    replies = (
        ReplyStats("a", reused_tokens=1000, prefill_per_second=100),
        ReplyStats("a", reused_tokens=2000, restore_ms=500),
        ReplyStats("a", reused_tokens=100, prefill_per_second=2),
        ReplyStats("a", prefill_per_second=110),
        ReplyStats("never timed", reused_tokens=9000),
    )
    assert seconds_saved([Record(0, "", stats) for stats in replies]) == pytest.approx(10 + 20 + 1 - 0.5)


def test_a_models_name_is_no_formula_in_a_spreadsheet():
    assert ",'=cmd()," in as_csv([Record(0, "", ReplyStats("=cmd()"))])
