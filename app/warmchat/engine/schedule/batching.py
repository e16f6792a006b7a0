"""Decoding what several tasks ask for as one batch."""

import time
from collections.abc import Sequence

from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.engine.llama.context import Logits, Run
from warmchat.engine.steps import Decode, TaskContext

SLOW_STEP_SECONDS = 0.15  # watching for Stop costs a little, so a quicker step simply runs to its end


def run_batch(batch: Sequence[tuple[TaskContext, Decode]]) -> list[list[Logits]]:
    """Return each task's rows of logits. If it raises, every slot holds a prefix of what it held before."""
    pool, generating = batch[0][0].lease.pool, batch[0][1].generating
    slots, decodes = [task.lease.slot for task, _ in batch], [decode for _, decode in batch]
    runs = [
        Run(slot.number, slot.tokens.position_at(decode.start), decode.tokens.ids, decode.outputs)
        for slot, decode in zip(slots, decodes, strict=True)
    ]
    rules = slots[0].rules
    # An aborted batch spoils the recurrent state of every slot, and a reply has no checkpoint to go back to.
    abortable = not rules.needs_checkpoints or (len(pool.busy) == 1 and not rules.has_whole_checkpoints)
    slow_step = not rules.needs_checkpoints and pool.costs.step > SLOW_STEP_SECONDS
    long = slow_step or any(len(run.tokens) > 1 for run in runs)

    def stopped() -> bool:
        return all(task.stop.is_set() for task, _ in batch)

    began = time.perf_counter()
    try:
        outputs = pool.context.decode(runs, stopped if abortable and long else None)
    except (CancelledError, WarmchatError):
        for slot in pool.slots if rules.needs_checkpoints else slots:
            slot.recover()
        raise
    if not generating:
        pool.pace.record(len(runs[0].tokens), time.perf_counter() - began)
    for slot, decode, rows in zip(slots, decodes, outputs, strict=True):
        slot.append(decode.tokens, rows[-1].copy() if rows and not generating else None)
    # Copy the logits: the first task to resume may rebuild the context, which frees them.
    return outputs if len(batch) == 1 else [[row.copy() for row in rows] for rows in outputs]
