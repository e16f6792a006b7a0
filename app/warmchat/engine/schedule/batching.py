"""Running what several pieces of work ask for as one batch."""

import time
from collections.abc import Sequence

from warmchat.base.errors import CancelledError, WarmchatError
from warmchat.engine.llama.context import Logits, Run
from warmchat.engine.llama.model import MemoryKind
from warmchat.engine.steps import Decode, TaskContext

SLOW_STEP_SECONDS = 0.15  # watching for Stop costs a little, so quicker steps just run to their end


def run_batch(batch: Sequence[tuple[TaskContext, Decode]]) -> list[list[Logits]]:
    """If it raises, every slot holds what it did before, or a beginning of that."""
    pool = batch[0][0].lease.pool
    slots = [context.lease.slot for context, _ in batch]
    runs = [
        Run(context.lease.slot.number, decode.start, decode.tokens, decode.outputs)
        for context, decode in batch
    ]
    kind = slots[0].kind
    # A broken batch spoils the recurrent state of every slot, and a reply has no checkpoint to go back to.
    breakable = not kind.needs_checkpoints or (len(pool.busy) == 1 and kind is not MemoryKind.WHOLE)
    slow_step = not kind.needs_checkpoints and pool.costs.step > SLOW_STEP_SECONDS
    long = slow_step or any(len(run.tokens) > 1 for run in runs)

    def stopped() -> bool:
        return all(context.stop.is_set() for context, _ in batch)

    began = time.perf_counter()
    try:
        outputs = pool.context.decode(runs, stopped if breakable and long else None)
    except (CancelledError, WarmchatError):
        for slot in pool.slots if kind.needs_checkpoints else slots:
            slot.recover()
        raise
    if not batch[0][1].generating:
        pool.pace.record(len(runs[0].tokens), time.perf_counter() - began)
    for slot, run in zip(slots, runs, strict=True):
        slot.extend(run.tokens)
    # The first to go on may rebuild the context, and the logits with it.
    return outputs if len(batch) == 1 else [[row.copy() for row in rows] for rows in outputs]
