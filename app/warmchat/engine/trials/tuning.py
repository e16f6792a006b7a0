"""Speed tuning: times variations of the settings, one change at a time, until the time is up."""

import time
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

from warmchat.base.progress import Progress, Stage
from warmchat.engine.llama import cores
from warmchat.engine.steps import Steps
from warmchat.engine.trial_results import Speed, Timing, Tuned
from warmchat.engine.trials.speed import SEED, STEPS, batch_length, measure, usable_depth
from warmchat.engine.trials.trial_slot import TrialContext
from warmchat.settings.values import Settings, is_quantised

DEPTH = 4096
CPU_BATCHES, GPU_BATCHES = (64, 256, 128, 512), (256, 1024, 512, 2048)
MOST_ROUNDS = 5


def tune(trial: TrialContext, settings: Settings, seconds: float) -> Steps[Tuned]:
    """Time the candidates in rotation, since a computer's speed drifts."""
    depth, began = usable_depth(trial, settings, DEPTH), time.monotonic()
    candidates = [{}, *_candidates(trial, settings)]
    samples: list[list[Speed]] = [[] for _ in candidates]
    for changes, found in islice(cycle(zip(candidates, samples, strict=True)), MOST_ROUNDS * len(candidates)):
        tried, spent = replace(settings, **changes), time.monotonic() - began
        trial.report(Progress(Stage.TUNING, min(int(spent / seconds * 100), 99), 100))
        if not samples[0] or spent + _duration(trial, tried, (found or samples[0])[-1]) < seconds:
            found.append((yield from measure(trial, tried, depth)))
    return Tuned(tuple(map(Timing, candidates, map(tuple, samples))), depth)


def _duration(trial: TrialContext, settings: Settings, speed: Speed) -> float:
    """Estimate how many seconds one measurement will take."""
    return (SEED + batch_length(trial, settings)) / speed.prefill + STEPS / speed.generation


def _candidates(trial: TrialContext, settings: Settings) -> list[dict[str, Any]]:
    """The changes to try, with those likeliest to matter first."""
    usual = cores.performance_cores()
    flash = ["auto"] if trial.shape.caches and settings.flash_attn != "auto" else []
    # Where Auto cannot move to the plain path, only a setting can.
    is_stuck = not trial.layout_choice(replace(settings, flash_attn="auto")).has_both_paths
    if (
        is_stuck
        and trial.shape.caches
        and settings.flash_attn != "off"
        and not is_quantised(settings.cache_type_v)
    ):
        flash.append("off")
    counts = dict.fromkeys((usual, usual // 2, cores.logical_cores(), usual * 3 // 4))
    threads = [count for count in counts if count and count != (settings.threads or usual)]
    sizes = GPU_BATCHES if trial.model.on_gpu else CPU_BATCHES
    batches = [size for size in sizes if size != batch_length(trial, settings)]
    varied: dict[str, list[Any]] = {"flash_attn": flash, "threads": threads, "batch_size": batches}
    return [{name: value} for name, values in varied.items() for value in values]
