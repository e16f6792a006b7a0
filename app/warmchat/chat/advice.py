"""Recommendations of a cache type and of faster settings, from the measurements of trials."""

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

SLIGHT_DIVERGENCE, SERIOUS_DIVERGENCE = 0.01, 0.08  # KL divergence from f16
SERIOUS_REPETITION = 0.35  # the increase over f16's repetition; sampling noise alone is smaller than this
TURN_READ, TURN_WRITTEN = 300, 300  # speeds are compared on a turn that prefills and generates these tokens
NOISE = 0.05  # a smaller gain in speed is treated as measurement noise


class Harm(Enum):
    """How much quality a cache type loses, compared with f16."""

    NONE = auto()
    SLIGHT = auto()
    SERIOUS = auto()


@dataclass(frozen=True)
class Verdict:
    """One cache type's measurements, loss of quality and memory estimate."""

    result: TypeResult
    harm: Harm
    estimate: Estimate  # at the user's context size

    @property
    def kv_bytes(self) -> int:
        return self.estimate.sum("kv")


@dataclass(frozen=True)
class TypeAdvice:
    """The recommended cache type, with the explanation and the verdict on every type."""

    verdicts: tuple[Verdict, ...]  # f16 first
    chosen: Verdict
    text: str
    depth: int


@dataclass(frozen=True)
class Candidate:
    """A change of settings that the tuner considered, with its measured speed."""

    changes: dict[str, Any]
    speed: Speed | None  # None if the tuner ran out of time before trying it
    gain: float  # the speed-up of a turn over the current settings; 2 is twice as fast


@dataclass(frozen=True)
class SpeedAdvice:
    """The recommended changes for speed, with the explanation and every candidate."""

    trials: tuple[Candidate, ...]  # the current settings first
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
        advice = tr(
            "Use f16 with a shorter context: no type of good enough quality fits at {:,} tokens.", context
        )
    text = joined(advice, *(_trade(each, first) for each in others))
    return TypeAdvice(verdicts, chosen, text, compared.depth)


def advise_speed(tuned: Tuned) -> SpeedAdvice:
    """Recommend the fastest changes. Timings vary, so each must beat the current settings' best run."""
    now = _usual(tuned.timings[0])
    best_run = max(_gain(sample, now) for sample in tuned.timings[0].samples)
    trials = tuple(_candidate(timing, now) for timing in tuned.timings)
    changes: dict[str, Any] = {}
    for trial in sorted(trials[1:], key=lambda trial: trial.gain):
        changes |= trial.changes if trial.gain > best_run + NOISE else {}
    text = tr("The current settings are as fast as any that were tried.")
    if changes:
        gain = max(trial.gain for trial in trials)
        text = tr(
            "Fastest on this computer: {}. A typical reply takes about {:.0%} less time.",
            listed(changes),
            1 - 1 / gain,
        )
    return SpeedAdvice(trials, changes, text, tuned.depth)


def _harm(result: TypeResult, exact: TypeResult) -> Harm:
    lost = exact.right - result.right
    if result.divergence > SERIOUS_DIVERGENCE or lost > 1:
        return Harm.SERIOUS
    if result.divergence <= SLIGHT_DIVERGENCE:  # so close to f16 that any repetition is chance
        return Harm.SLIGHT if lost > 0 else Harm.NONE
    return Harm.SERIOUS if result.repetition > exact.repetition + SERIOUS_REPETITION else Harm.SLIGHT


def _trade(verdict: Verdict, exact: Verdict) -> str:
    """Describe what a cache type saves and costs, compared with f16."""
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
    if "batch_size" in timing.changes:  # batch size does not affect generation, so ignore that noise
        speed = Speed(speed.prefill, now.generation)
    return Candidate(dict(timing.changes), speed, _gain(speed, now))


def _usual(timing: Timing) -> Speed:
    """The median prefill and generation speeds of the samples."""
    return Speed(median(s.prefill for s in timing.samples), median(s.generation for s in timing.samples))


def _gain(speed: Speed, other: Speed) -> float:
    """How many times faster a typical turn is at `speed` than at `other`."""

    def turn(at: Speed) -> float:
        return TURN_READ / at.prefill + TURN_WRITTEN / at.generation

    return turn(other) / turn(speed)
