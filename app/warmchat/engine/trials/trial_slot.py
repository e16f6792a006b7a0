"""What a trial runs on: the loaded model, and a llama.cpp context of its own."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from warmchat.base.errors import CancelledError
from warmchat.base.progress import Report
from warmchat.cache.tokens import Tokens, TokenSequence
from warmchat.engine.llama import cores
from warmchat.engine.llama.context import Context, Logits, Run
from warmchat.engine.llama.model import Model
from warmchat.engine.slots.layout_choice import LayoutChoice
from warmchat.engine.slots.pace import slice_length
from warmchat.engine.slots.pool import check_memory
from warmchat.engine.slots.slot import Slot
from warmchat.engine.steps import Steps, Until
from warmchat.models.shape import Shape, cells
from warmchat.prompt.builder import PromptBuilder
from warmchat.settings.values import Settings


@dataclass(frozen=True)
class TrialContext:
    """What a running trial may use. It is the counterpart of `TaskContext`."""

    model: Model
    shape: Shape
    builder: PromptBuilder
    report: Report
    is_alone: Callable[[], bool]  # a trial pauses while any chat has a slot, so chats do not skew its timing
    stopped: Callable[[], bool]
    layout_choice: Callable[[Settings], LayoutChoice]


class TrialSlot:
    """A slot in a private context. It decodes outside the dispatcher's batches, and times each decode."""

    def __init__(self, trial: TrialContext, settings: Settings, tokens: int) -> None:
        check_memory(trial.model, trial.shape.kv_bytes(settings, tokens), tokens)
        self._trial, self.settings = trial, settings
        self.context = Context(trial.model, settings, cells(tokens), 1)
        self.context.use_threads(settings.threads or cores.performance_cores())
        self.slot = Slot(self.context, 0)
        self.seconds = 0.0  # spent decoding

    def close(self) -> None:
        self.context.close()

    def read(self, tokens: Tokens) -> Steps[Logits]:
        """Prefill tokens in slices, as for a chat. Returns the logits after the last token."""
        while (length := slice_length(self._trial.model, self.settings, len(tokens))) < len(tokens):
            yield from self.decode(tokens[:length], 0)
            tokens = tokens[length:]
        return (yield from self.decode(tokens, 1))[0]

    def decode(self, tokens: Tokens, outputs: int) -> Steps[list[Logits]]:
        trial = self._trial
        yield Until(lambda: trial.is_alone() or trial.stopped())
        if trial.stopped():
            raise CancelledError
        run, began = Run(0, len(self.slot.tokens), tokens, outputs), time.perf_counter()
        (rows,) = self.context.decode([run], trial.stopped if len(tokens) > 1 else None)
        self.seconds += time.perf_counter() - began
        self.slot.append(TokenSequence(tokens))
        return rows
