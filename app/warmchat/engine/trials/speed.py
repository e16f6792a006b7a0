"""How fast some settings are deep in a chat, found without reading a long one."""

from contextlib import closing
from itertools import cycle, islice
from statistics import median

import psutil

from warmchat.engine.llama.context import PARTIAL
from warmchat.engine.slots.pace import SMALLEST_TILED, slice_length
from warmchat.engine.steps import Steps
from warmchat.engine.trial_results import Speed
from warmchat.engine.trials.trial_slot import Lab, Rig
from warmchat.settings.values import RANGES, Settings

SEED, STEPS = 16, 7
SHALLOWEST = 256


def usable_depth(lab: Lab, settings: Settings, wanted: int) -> int:
    """Less, if the context is shorter or memory is short."""
    depth = min(wanted, settings.ctx_size or lab.model.header.trained_length or wanted)
    spare = psutil.virtual_memory().available // 2
    while depth > SHALLOWEST and lab.shape.kv_bytes(settings.with_type("f16"), depth) > spare:
        depth //= 2
    return depth


def batch_length(lab: Lab, settings: Settings) -> int:
    return slice_length(lab.model, settings, int(RANGES["batch_size"].high) + SMALLEST_TILED)


def measure(lab: Lab, settings: Settings, depth: int) -> Steps[Speed]:
    length = batch_length(lab, settings)
    words = cycle(
        lab.model.vocabulary.tokenize("The tide came in over the flats, and the boats rose with it. ")
    )
    with closing(Rig(lab, settings, depth + length + SEED + STEPS)) as rig:
        yield from rig.read(list(islice(words, SEED)))
        _deepen(rig, depth)
        steps = []
        for token in islice(words, STEPS):
            rig.seconds = 0
            yield from rig.decode([token], 1)
            steps.append(rig.seconds)
        rig.seconds = 0
        yield from rig.decode(list(islice(words, length)), 1)
        return Speed(length / rig.seconds, 1 / median(steps))


def _deepen(rig: Rig, depth: int) -> None:
    """Fills the cache with copies of what it holds: attention costs the same whatever it attends to."""
    context = rig.context
    if not context.model.kind.has_cells:
        return
    seed, bounded = context.get(0), None
    for filled in range(SEED, depth - SEED + 1, SEED):
        if bounded is None and filled + SEED > context.model.window:
            bounded = context.get(0, PARTIAL)  # a full window, or the recurrent state
        if context.set(context.scratch, seed):
            context.copy(context.scratch, 0)
        context.remove(context.scratch)
        if bounded is not None:
            context.set(0, bounded, PARTIAL)
