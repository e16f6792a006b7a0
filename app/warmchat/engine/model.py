"""A model's weights, loaded."""

import os
from enum import Enum, auto

import llama_cpp as ll

from warmchat.engine import native
from warmchat.engine.vocabulary import NativeVocabulary
from warmchat.errors import CancelledError, ModelError
from warmchat.models.header import Header
from warmchat.models.memory import cells
from warmchat.progress import Progress, Report, Stage

# Hybrids that llama.cpp keeps in its ordinary hybrid memory. Some others abort on a ranged copy,
# and nothing in the API tells them apart.
RANGED_HYBRIDS = frozenset({
    "falcon-h1", "granitehybrid", "jamba", "lfm2", "lfm2moe", "nemotron_h", "nemotron_h_moe",
    "plamo2", "qwen35", "qwen35moe", "qwen3next",
})  # fmt: skip


class MemoryKind(Enum):
    PLAIN = auto()
    WINDOW = auto()  # some layers keep only the last tokens
    HYBRID = auto()  # attention in segments, recurrent state in checkpoints
    RECURRENT = auto()  # checkpoints alone
    WHOLE = auto()  # cannot be copied in ranges, so each checkpoint is the whole sequence

    @property
    def has_cells(self) -> bool:
        """Whether segments carry KV data."""
        return self in (MemoryKind.PLAIN, MemoryKind.WINDOW, MemoryKind.HYBRID)

    @property
    def needs_checkpoints(self) -> bool:
        return self in (MemoryKind.HYBRID, MemoryKind.RECURRENT, MemoryKind.WHOLE)


class Model:
    def __init__(self, header: Header, gpu_layers: int, report: Report) -> None:
        native.start()
        self.header = header
        self.handle = _load(header, gpu_layers, report)
        self.vocabulary = NativeVocabulary(self.handle)
        self.window: int = ll.llama_model_n_swa(self.handle)
        self.kind = self._kind()
        self.has_gpu = bool(ll.llama_supports_gpu_offload())
        self.template = (ll.llama_model_chat_template(self.handle, None) or b"").decode(errors="replace")

    def close(self) -> None:
        ll.llama_model_free(self.handle)

    @property
    def long_rope_above(self) -> int | None:
        """The context size beyond which a LongRoPE model encodes positions differently."""
        if "rope_factors_long.weight" not in self.header.tensors:
            return None
        return int(self.header.get("rope.scaling.original_context_length", self.header.trained_length))

    def is_long_rope(self, context: int) -> bool:
        return self.long_rope_above is not None and cells(context) > self.long_rope_above

    def _kind(self) -> MemoryKind:
        if ll.llama_model_is_recurrent(self.handle):
            return MemoryKind.RECURRENT
        if ll.llama_model_is_hybrid(self.handle):
            ranged = self.header.metadata["general.architecture"] in RANGED_HYBRIDS and not self.window
            return MemoryKind.HYBRID if ranged else MemoryKind.WHOLE
        return MemoryKind.WINDOW if self.window else MemoryKind.PLAIN


def _load(header: Header, gpu_layers: int, report: Report) -> ll.llama_model_p:
    shown, cancelled = -1, False

    def advance(fraction: float, _: object) -> bool:
        nonlocal shown, cancelled
        try:
            if (percent := int(fraction * 100)) > shown:
                shown = percent
                report(Progress(Stage.LOADING, percent, 100))
        except CancelledError:  # an exception cannot pass through C
            cancelled = True
        return not cancelled

    parameters = ll.llama_model_default_params()
    parameters.n_gpu_layers = gpu_layers
    parameters.progress_callback = callback = ll.llama_progress_callback(advance)
    with native.listening() as log:
        handle = ll.llama_model_load_from_file(os.fsencode(header.shards[0]), parameters)
    del callback
    if not handle:
        if cancelled:
            raise CancelledError
        raise ModelError(f"llama.cpp could not load {header.shards[0]}: {log.cause()}.")
    if ll.llama_model_has_encoder(handle) or ll.llama_model_is_diffusion(handle):
        ll.llama_model_free(handle)
        raise ModelError(f"{header.shards[0]} is not a chat model.")
    return ll.llama_model_p(handle)
