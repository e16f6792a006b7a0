import pytest

from warmchat.chat.advice import advise_speed, advise_type
from warmchat.engine.trial_results import Answer, Compared, Speed, Timing, Tuned, TypeResult
from warmchat.models.estimate import Planner
from warmchat.models.header import Header
from warmchat.models.memory import Machine
from warmchat.models.shape import Cache, Shape
from warmchat.settings.values import Settings


def found(name, divergence=0.0, right=4, repetition=0.1, speed=50):
    answers = tuple(Answer("", number < right) for number in range(6))
    return TypeResult(name, name, (divergence,), (True,), answers, repetition, Speed(speed, speed))


@pytest.mark.parametrize(
    ("gibibytes", "eight", "four", "chosen", "said"),
    [
        (
            9,
            {"speed": 25},
            {"divergence": 0.2},
            "f16",
            "no noticeable loss, but a turn takes 2.0 times as long. Avoid q4_0",
        ),
        (9, {"speed": 70}, {"divergence": 0.05, "speed": 90}, "q8_0", "faster than f16"),
        (3, {}, {"divergence": 0.05}, "q8_0", "f16 does not fit at 8,192 tokens"),
        (2, {}, {"divergence": 0.05}, "q4_0", "q4_0 saves 2.88 GiB with a slight loss"),
        (2, {}, {"divergence": 0.05, "repetition": 0.8}, "f16", "with a shorter context"),
        (2, {}, {"divergence": 0.05, "right": 2}, "f16", "Avoid q4_0"),
    ],
)
def test_the_type_that_is_advised(gibibytes, eight, four, chosen, said):
    shape = Shape((Cache(2**17, 2**17, 2**17),), 0, 0, (0, 0), (0, 0))  # 4 GiB in f16
    planner = Planner(Header((), 0, "", {}, {}), shape, Machine(gibibytes * 2**30))
    compared = Compared((found("f16"), found("q8_0", 0.002, **eight), found("q4_0", **four)), 2048)
    advice = advise_type(compared, planner, Settings(ctx_size=8192))
    assert advice.chosen.result.name == chosen
    assert said in advice.text


def test_the_tuner_offers_the_best_of_each_setting_and_ignores_noise():
    timings = (
        Timing({}, (Speed(100, 10), Speed(110, 11), Speed(100, 10))),
        Timing({"flash_attn": "off"}, (Speed(70, 14),)),
        Timing({"threads": 4}, (Speed(150, 15),)),
        Timing({"threads": 6}, (Speed(130, 13),)),
        Timing({"batch_size": 64}, (Speed(110, 20),)),
        Timing({"batch_size": 512}, ()),
    )
    assert advise_speed(Tuned(timings, 4096)).changes == {"flash_attn": "off", "threads": 4}
    lucky = Timing({"threads": 3}, (Speed(112, 11.2),))
    assert advise_speed(Tuned((timings[0], lucky), 4096)).changes == {}
