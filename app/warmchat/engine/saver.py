"""Copies what the model reads out of its context, as it goes, for the writer to store."""

from functools import partial

from warmchat.cache.checkpoints import CheckpointPlan, plan_checkpoints
from warmchat.cache.segments import STRIDE, covered, cut
from warmchat.engine.chain import Chain
from warmchat.engine.context import Context
from warmchat.engine.model import MemoryKind
from warmchat.engine.runtime import Runtime
from warmchat.engine.writer import Writer
from warmchat.prompt.builder import Prompt

SEGMENT_BYTES = 2**24  # large models get shorter segments, so that saving needs little memory


class Saver:
    def __init__(self, runtime: Runtime, writer: Writer, prompt: Prompt, chain: Chain | None) -> None:
        """With no `chain` nothing goes to disk."""
        self._runtime, self._writer, self._chain = runtime, writer, chain
        self._saved = covered(chain.stored) if chain else 0
        self._checkpointed = {s.end for s in chain.stored if s.segment.checkpoint_size} if chain else set()
        kind, length = runtime.context.kind, len(prompt.tokens)
        self.plan = CheckpointPlan()
        if kind.needs_checkpoints:
            whole = kind is MemoryKind.WHOLE
            self.plan = plan_checkpoints(prompt.turns, prompt.documents, length, runtime.limit, whole=whole)
        # Regenerating goes back to this one, and so does a template that rewrites the reply.
        self._kept_in_memory = max((at for at in self.plan.recent if at < length), default=None)
        self._boundaries = sorted({*prompt.boundaries, *self.plan.lasting, *self.plan.recent})
        self._stride = _stride(runtime.context)
        self._lost = False
        if chain:
            writer.submit(chain.begin)

    def next_stop(self, position: int, end: int) -> int:
        """Where a batch has to end, so that a checkpoint can be taken."""
        return min([end, *(at for at in self._boundaries if at > position and at in self.plan)])

    def keep_up(self) -> None:
        """Call between decodes: a sliding window forgets, and a recurrent state moves on."""
        context = self._runtime.context
        if len(context.tokens) in self.plan:
            self._checkpoint()
        else:
            self._export(final=False, may_wait=context.kind is MemoryKind.WINDOW)

    def finish(self, *, complete: bool, checkpoint: bool) -> None:
        context = self._runtime.context
        held = set(self.plan.recent)
        if checkpoint and context.kind.needs_checkpoints and context.can_rewind(len(context.tokens)):
            held.add(len(context.tokens))
            self._checkpoint()
        elif not context.kind.needs_checkpoints or complete:
            self._export(final=True, may_wait=True)
        if self._chain:
            self._writer.submit(partial(self._chain.finish, held, complete=complete and not self._lost))

    def _export(self, *, final: bool, may_wait: bool) -> None:
        context = self._runtime.context
        for start, end in cut(self._saved, len(context.tokens), self._boundaries, self._stride, final=final):
            if not (
                self._chain and self._chain.open and not self._lost and (may_wait or self._writer.has_room)
            ):
                return
            if (data := context.export_segment(start, end)) is None:
                self._lost = True
                return
            self._writer.submit(partial(self._chain.add_segment, context.tokens[start:end], data), len(data))
            self._saved = end

    def _checkpoint(self) -> None:
        context = self._runtime.context
        position = len(context.tokens)
        self._export(final=True, may_wait=True)
        chain = self._chain if self._saved == position and position not in self._checkpointed else None
        to_disk, to_memory = chain is not None and chain.open, position == self._kept_in_memory
        if to_memory:
            self._runtime.checkpoint = None
        if position and (to_disk or to_memory):
            data = context.export_checkpoint()
            if to_memory:
                self._runtime.checkpoint = (list(context.tokens), data)
            if chain and to_disk:
                self._checkpointed.add(position)
                lasting = position in self.plan.lasting
                self._writer.submit(partial(chain.add_checkpoint, data, lasting=lasting), len(data))


def _stride(context: Context) -> int:
    """A segment longer than the sliding window would be saved with holes."""
    by_size = int(SEGMENT_BYTES / max(sum(context.cell_sizes), 1))
    return max(1, min(STRIDE, context.model.window or STRIDE, by_size))
