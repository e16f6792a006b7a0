"""Guessing ahead changes how many batches a reply takes, and nothing else."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.driver import prose
from tests.support.marks import every_kind
from warmchat.chat.turns import EARLIER_VERSIONS
from warmchat.engine.generate.speculation import MATCHES, Lookup, Speculator
from warmchat.engine.protocol import Token
from warmchat.engine.slots.batch_costs import SIZES, BatchCosts

THIS_CPU = {1: 1, 2: 1.5, 4: 3.4, 8: 3.8, 16: 6, 32: 11, 64: 13}  # roughly, in single steps


@every_kind
@pytest.mark.usefixtures("eager_guesses")
@pytest.mark.parametrize("temp", [0, 1.2])
def test_a_reply_is_the_same_with_right_and_wrong_guesses(drive, kind, temp):
    chat = drive(kind, temp=temp, seed=7, max_tokens=150, spec_type="none", repeat_penalty=1.1)
    plain = chat.start(prose(100))
    flawed = "".join("?" if place % 21 == 20 else letter for place, letter in enumerate(plain.text))

    for _ in range(EARLIER_VERSIONS):  # so that only the flawed version is left to guess from
        chat.chats.edit(plain.id, flawed)
    chat.change(spec_type="ngram")

    guessed = chat.answer(plain.id)

    assert (guessed.text, plain.stats.guessed_tokens) == (plain.text, 0)
    assert guessed.stats.guessed_tokens > 30
    assert sum(guessed.batches) > 160 > 125 > len(guessed.batches)  # some guesses were wrong
    assert chat.check_onward(guessed).stats.cache_source == "memory"
    chat.restart()
    assert chat.check_onward(guessed).decoded <= 16


@every_kind
@pytest.mark.usefixtures("eager_guesses")
def test_stop_and_the_length_limit_hold_in_the_middle_of_a_guess(drive, kind):
    chat = drive(kind, max_tokens=60)
    first = chat.start(prose(100))
    chat.change(max_tokens=29)
    assert chat.answer(first.id).text == first.text[:29]

    seen = []
    stopped = chat.answer(
        first.id, stop_when=lambda e: isinstance(e, Token) and (seen.append(e) or len(seen) > 12)
    )

    assert stopped.finished.reason == "cancelled"
    assert first.text.startswith(stopped.text)
    chat.check(chat.run(chat.app.turns.continue_reply(stopped.id)))
    assert first.text.startswith(chat.branch[-1].text)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80), st.lists(st.integers(0, 3), max_size=20))
def test_lookup_finds_the_longest_earlier_occurrence(text, other):
    lookup = Lookup([other], text[:1])
    for token in text[1:]:
        lookup.append(token)
    known = "".join(map(str, other)) + "|" + "".join(map(str, text))

    length, following = lookup.guess(5)

    assert length == max(
        n for n in range(min(MATCHES[-1], len(text)) + 1) if known[len(known) - n :] in known[:-1]
    )
    assert known[len(known) - length :] + "".join(map(str, following)) in known


def simulated_speed(source, reply, costs_by_size, chance=1.0):
    """Tokens for each single step's time, when `reply` is what the model is going to say."""
    costs, spent, done = BatchCosts(is_tiled=costs_by_size[64] < 2 * costs_by_size[32] * 0.75), 0, 0
    speculator = Speculator(Lookup([], source), is_greedy=chance == 1)
    while done < len(reply):
        speculator.see(reply[done], chance)
        guess = speculator.guess(len(reply) - done - 1, costs)
        done += 1
        for token in guess:
            if token != reply[done]:
                break
            speculator.see(token, chance)
            done += 1
        costs.record(1 + len(guess), costs_by_size[1 + len(guess)])
        spent += costs_by_size[1 + len(guess)]
    return len(reply) / spent


def test_it_guesses_boldly_where_that_pays_and_backs_off_where_it_does_not():
    words = random.Random(0)
    text = words.choices(range(300), k=2000)
    assert simulated_speed(text, text[500:1300], THIS_CPU) > 3.5
    assert simulated_speed(text, words.choices(range(300), k=800), THIS_CPU) == 1
    misleading = [token for _ in range(130) for at in [words.randrange(1990)] for token in text[at : at + 6]]
    assert simulated_speed(text, misleading, THIS_CPU) > 0.97
    no_gain_from_batches = {size: size * 1.1 if size > 1 else 1 for size in (1, *SIZES)}
    assert simulated_speed(text, text[500:1300], no_gain_from_batches) > 0.95


def test_a_match_that_the_model_was_unsure_of_is_not_guessed_from():
    """A new version often opens like an earlier one, and then goes its own way."""
    words = random.Random(0)
    earlier = words.choices(range(3000), k=300)
    reply = earlier[:10] + words.choices(range(3000, 6000), k=40)
    assert simulated_speed(earlier, reply, THIS_CPU, chance=0.5) == 1
    assert simulated_speed(earlier, earlier[:200], THIS_CPU, chance=0.999) > 2


def test_no_full_tile_is_tried_where_attention_is_not_tiled():
    """Each token costs the same from 8 on, so a batch of 64 could only waste more."""
    chance = random.Random(0)
    text = chance.choices(range(2000), k=2000)
    corrected = [5000 if at % 50 == 49 else token for at, token in enumerate(text[500:900])]
    assert simulated_speed(text, corrected, {1: 1, 2: 1.35, 4: 1.9, 8: 3.1, 16: 5.9, 32: 11.5, 64: 23}) > 2.15


def test_it_finds_a_large_batch_that_is_cheaper_than_a_smaller_one():
    speeds = []
    for chance in map(random.Random, range(12)):
        text = chance.choices(range(2000), k=2000)
        corrected = [5000 if chance.random() < 0.02 else token for token in text[500:900]]
        speeds.append(simulated_speed(text, corrected, {1: 1, 2: 1.7, 4: 3, 8: 4.2, 16: 7, 32: 14, 64: 9}))
    assert sum(speeds) / len(speeds) > 3
