"""Measures the speed of some settings in a long chat, without the cost of prefilling one."""

from contextlib import closing
from itertools import cycle, islice
from statistics import median

import psutil

from warmchat.engine.llama.context import PARTIAL
from warmchat.engine.slots.pace import SMALLEST_TILED, running_as, slice_length
from warmchat.engine.steps import Steps
from warmchat.engine.trial_results import Speed
from warmchat.engine.trials.trial_slot import TrialContext, TrialSlot
from warmchat.settings.values import RANGES, Settings

SEED = 16  # tokens that are really prefilled, and then copied to fill the context
STEPS = 7  # single-token steps that are timed
SHALLOWEST = 256


def usable_depth(trial: TrialContext, settings: Settings, wanted: int) -> int:
    """How many tokens to fill the context with: `wanted`, or fewer if the context or memory is too small."""
    depth = min(wanted, settings.ctx_size or trial.model.header.trained_length or wanted)
    spare = psutil.virtual_memory().available // 2
    while depth > SHALLOWEST and trial.shape.kv_bytes(settings.with_type("f16"), depth) > spare:
        depth //= 2
    return depth


def batch_length(trial: TrialContext, settings: Settings) -> int:
    """The length of a full prefill slice under these settings."""
    return slice_length(trial.model, settings, int(RANGES["batch_size"].high) + SMALLEST_TILED)


def measure(trial: TrialContext, settings: Settings, depth: int) -> Steps[Speed]:
    """Reading and writing are each timed in the layout that a chat would use for them."""
    choice = trial.layout_choice(settings)
    reading, writing = (running_as(settings, layout) for layout in (choice.for_long_text, choice.usual))
    length = batch_length(trial, reading)
    step, batch = [1] * STEPS, [length]
    if reading == writing:
        *steps, read = yield from _time(trial, reading, depth, step + batch)
    else:
        steps = yield from _time(trial, writing, depth, step)
        (read,) = yield from _time(trial, reading, depth, batch)
    return Speed(length / read, 1 / median(steps))


def _time(trial: TrialContext, settings: Settings, depth: int, sizes: list[int]) -> Steps[list[float]]:
    """The seconds that a batch of each size takes at this depth."""
    words = cycle(
        trial.model.vocabulary.tokenize("The tide came in over the flats, and the boats rose with it. ")
    )
    with closing(TrialSlot(trial, settings, depth + SEED + sum(sizes))) as trial_slot:
        yield from trial_slot.read(list(islice(words, SEED)))
        _deepen(trial_slot, depth)
        seconds: list[float] = []
        for size in sizes:
            trial_slot.seconds = 0
            yield from trial_slot.decode(list(islice(words, size)), 1)
            seconds.append(trial_slot.seconds)
        return seconds


def _deepen(trial_slot: TrialSlot, depth: int) -> None:
    """Fill the KV cache with copies of its first cells. Attention costs the same whatever they hold."""
    context = trial_slot.context
    if not context.model.rules.has_cells:
        return
    seed, bounded = context.get(0), None
    for filled in range(SEED, depth - SEED + 1, SEED):
        if bounded is None and filled + SEED > context.model.window:
            bounded = context.get(0, PARTIAL)  # a full window, or the recurrent state
        with context.using_scratch() as scratch:
            if context.set(scratch, seed):
                context.copy(scratch, 0)
        if bounded is not None:
            context.set(0, bounded, PARTIAL)
