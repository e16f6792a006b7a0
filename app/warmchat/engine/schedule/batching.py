"""Decoding what several tasks ask for as one batch."""

from collections.abc import Sequence

from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.engine.llama.context import Logits, Run
from warmchat.engine.slots.stopwatch import Stopwatch
from warmchat.engine.steps import Decode, TaskContext


def run_batch(batch: Sequence[tuple[TaskContext, Decode]]) -> list[list[Logits]]:
    """Return each task's rows of logits. If it raises, every slot holds a prefix of what it held before."""
    lease, generating = batch[0][0].lease, batch[0][1].generating
    pool, speed = lease.pool, lease.speed
    slots, decodes = [task.lease.slot for task, _ in batch], [decode for _, decode in batch]
    picture = decodes[0].embedding
    padding = 0 if generating or picture else speed.padding(slots[0], len(decodes[0].tokens))
    runs = [
        Run(slot.number, slot.tokens.position_at(decode.start), decode.tokens.ids, decode.outputs, padding)
        for slot, decode in zip(slots, decodes, strict=True)
    ]
    size = sum(len(run.tokens) for run in runs) + padding
    rules = slots[0].rules
    # An aborted batch spoils the recurrent state of every slot. A single step has no checkpoint.
    has_way_back = not rules.needs_checkpoints or (len(pool.busy) == 1 and size > 1)
    abortable = slots[0].can_abort and has_way_back

    def stopped() -> bool:
        return all(task.stop.is_set() for task, _ in batch)

    abort = stopped if abortable else None
    pool.context.use_threads(lease.settings.threads or speed.threads_for(slots[0], size))
    watch = Stopwatch(pool.context.model)
    try:
        if picture:
            pool.context.decode_picture(runs[0].sequence, runs[0].position, picture, abort)
        outputs = [[]] if picture else pool.context.decode(runs, abort)
    except (CancelledError, WarmchatError):
        for slot in pool.slots if rules.needs_checkpoints else slots:
            slot.recover()
        raise
    seconds = watch.stop()
    if watch.was_interrupted:
        speed.abandon_comparisons()
    speed.record(slots[0], size, seconds, generating=generating, auto_threads=not lease.settings.threads)
    for slot, decode, rows in zip(slots, decodes, outputs, strict=True):
        slot.append(decode.tokens, rows[-1].copy() if rows and not generating else None)
    # Copy the logits: the first task to resume may rebuild the context, which frees them.
    return outputs if len(batch) == 1 else [[row.copy() for row in rows] for rows in outputs]
