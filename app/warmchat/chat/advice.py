"""From what the trials measured to what the user should do."""

from dataclasses import dataclass
from enum import Enum, auto
from statistics import median
from typing import Any

from warmchat.base.i18n import joined, tr
from warmchat.base.units import format_size
from warmchat.engine.trial_results import Compared, Speed, Timing, Tuned, TypeResult
from warmchat.models.estimate import Estimate, Planner
from warmchat.settings.labels import listed
from warmchat.settings.values import Settings

SLIGHT_DIVERGENCE, SERIOUS_DIVERGENCE = 0.01, 0.08
SERIOUS_REPETITION = 0.35  # above f16's; one sampled reply differs from the next by less
TURN_READ, TURN_WRITTEN = 300, 300  # tokens of the turn by which settings are compared
NOISE = 0.05


class Harm(Enum):
    NONE = auto()
    SLIGHT = auto()
    SERIOUS = auto()


@dataclass(frozen=True)
class Verdict:
    result: TypeResult
    harm: Harm
    estimate: Estimate  # at the user's context size

    @property
    def kv_bytes(self) -> int:
        return self.estimate.sum("kv")


@dataclass(frozen=True)
class TypeAdvice:
    verdicts: tuple[Verdict, ...]  # f16 first
    chosen: Verdict
    text: str
    depth: int


@dataclass(frozen=True)
class Candidate:
    changes: dict[str, Any]
    speed: Speed | None  # None if there was no time for it
    gain: float  # how many times as fast a turn is as with the present settings


@dataclass(frozen=True)
class SpeedAdvice:
    trials: tuple[Candidate, ...]  # the present settings first
    changes: dict[str, Any]
    text: str
    depth: int


def advise_type(compared: Compared, planner: Planner, settings: Settings) -> TypeAdvice:
    context, exact = planner.estimate(settings).context, compared.results[0]
    verdicts = tuple(
        Verdict(result, _harm(result, exact), planner.estimate(settings.with_stored(result.changes), context))
        for result in compared.results
    )
    first, *others = verdicts
    usable = [each for each in others if each.harm is not Harm.SERIOUS and each.estimate.fits]
    quicker = [
        each for each in usable if each.harm is Harm.NONE and _gain(each.result.speed, exact.speed) > 1.15
    ]
    if first.estimate.fits and not quicker:
        chosen, advice = first, tr("Use f16: it fits at {:,} tokens and loses nothing.", context)
    elif first.estimate.fits:
        chosen = quicker[0]
        advice = tr("Use {}: on this computer it is faster than f16, as well as smaller.", chosen.result.name)
    elif usable:
        chosen = min(usable, key=lambda each: each.result.divergence)
        advice = tr("Use {}: f16 does not fit at {:,} tokens.", chosen.result.name, context)
    else:
        chosen = first
        advice = tr("Use f16 with a shorter context: no sound type fits at {:,} tokens.", context)
    text = joined(advice, *(_trade(each, first) for each in others))
    return TypeAdvice(verdicts, chosen, text, compared.depth)


def advise_speed(tuned: Tuned) -> SpeedAdvice:
    """A change has to beat the present settings' best run, since one run differs from the next."""
    now = _usual(tuned.timings[0])
    best_run = max(_gain(sample, now) for sample in tuned.timings[0].samples)
    trials = tuple(_candidate(timing, now) for timing in tuned.timings)
    changes: dict[str, Any] = {}
    for trial in sorted(trials[1:], key=lambda trial: trial.gain):
        changes |= trial.changes if trial.gain > best_run + NOISE else {}
    text = tr("The present settings are as fast as any that were tried.")
    if changes:
        gain = max(trial.gain for trial in trials)
        text = tr(
            "Fastest here: {}. A usual turn takes about {:.0%} less time.", listed(changes), 1 - 1 / gain
        )
    return SpeedAdvice(trials, changes, text, tuned.depth)


def _harm(result: TypeResult, exact: TypeResult) -> Harm:
    lost = exact.right - result.right
    if result.divergence > SERIOUS_DIVERGENCE or lost > 1:
        return Harm.SERIOUS
    if result.divergence <= SLIGHT_DIVERGENCE:  # then a reply that loops was only unlucky
        return Harm.SLIGHT if lost > 0 else Harm.NONE
    return Harm.SERIOUS if result.repetition > exact.repetition + SERIOUS_REPETITION else Harm.SLIGHT


def _trade(verdict: Verdict, exact: Verdict) -> str:
    name, gain = verdict.result.name, _gain(verdict.result.speed, exact.result.speed)
    if verdict.harm is Harm.SERIOUS:
        return tr("Avoid {}: it seriously damages this model's answers.", name)
    saved = format_size(max(0, exact.kv_bytes - verdict.kv_bytes))
    loss = tr("no noticeable loss") if verdict.harm is Harm.NONE else tr("a slight loss")
    if gain < 0.87:
        return tr("{} saves {} with {}, but a turn takes {:.1f} times as long.", name, saved, loss, 1 / gain)
    if (slower := exact.result.speed.prefill / verdict.result.speed.prefill) > 1.5:
        return tr("{} saves {} with {}, but reading takes {:.1f} times as long.", name, saved, loss, slower)
    return tr("{} saves {} with {}.", name, saved, loss)


def _candidate(timing: Timing, now: Speed) -> Candidate:
    if not timing.samples:
        return Candidate(dict(timing.changes), None, 0)
    speed = _usual(timing)
    if "batch_size" in timing.changes:  # it has no say in generation, where any difference is noise
        speed = Speed(speed.prefill, now.generation)
    return Candidate(dict(timing.changes), speed, _gain(speed, now))


def _usual(timing: Timing) -> Speed:
    return Speed(median(s.prefill for s in timing.samples), median(s.generation for s in timing.samples))


def _gain(speed: Speed, other: Speed) -> float:
    def turn(at: Speed) -> float:
        return TURN_READ / at.prefill + TURN_WRITTEN / at.generation

    return turn(other) / turn(speed)
