"""A llama.cpp context, and the exact tokens that its memory stands for."""

import ctypes
import re
from collections.abc import Sequence
from threading import Event as Flag

import llama_cpp as ll
import numpy as np
from numpy.typing import NDArray

from warmchat.engine import native
from warmchat.engine.model import MemoryKind, Model
from warmchat.errors import CancelledError, ModelError, SettingError, WarmchatError
from warmchat.settings import Settings

CHAT, SCRATCH = 0, 1  # sequences: a range is copied to or from the chat by way of the scratch
PARTIAL = 1  # only the state that cannot be rewound
BATCH = 512
FLASH_ATTENTION = {"auto": -1, "off": 0, "on": 1}
CACHE_SIZE_LINE = re.compile(r"size = +([\d.]+) MiB \( *(\d+) cells")
NO_ABORT = ll.ggml_abort_callback()

Data = bytes | memoryview


class Context:
    def __init__(self, model: Model, settings: Settings, capacity: int) -> None:
        self.model, self.kind, self.capacity = model, model.kind, capacity
        with native.listening() as log:
            handle = ll.llama_init_from_model(model.handle, _parameters(model, settings, capacity))
        if not handle:
            raise SettingError(f"llama.cpp could not set up a context of {capacity:,} tokens: {log.cause()}.")
        memory = ll.llama_get_memory(handle)
        if not memory:
            ll.llama_free(handle)
            raise ModelError(f"{model.header.shards[0]} is not a chat model.")
        self.handle, self._memory = handle, memory
        self._batch = ll.llama_batch_init(BATCH, 0, 1)
        # The full-attention cache is logged first; a sliding window's does not grow with the context.
        sizes = CACHE_SIZE_LINE.findall("".join(log.lines)) if self.kind is not MemoryKind.RECURRENT else []
        self.cell_sizes = [float(mib) * 2**20 / int(cells) for mib, cells in sizes]
        self._no_checkpoint = self._get(SCRATCH, PARTIAL) if self.kind is MemoryKind.HYBRID else None
        self.tokens: list[int] = []
        self.lineage = b""  # empty while the state is exact; else it names what was shifted out
        self.decoded = 0
        self._shift_pending = False  # llama.cpp carries a shift out at the next decode
        self._at_tip = True  # the recurrent state, if any, stands at the end of `tokens`

    def close(self) -> None:
        ll.llama_batch_free(self._batch)
        ll.llama_free(self.handle)

    def use_threads(self, count: int) -> None:
        ll.llama_set_n_threads(self.handle, count, count)

    def decode(self, tokens: Sequence[int], stop: Flag | None = None) -> None:
        """Append tokens. `stop` is heard within the batch, which costs too much for a single token."""
        assert self._at_tip
        batch, start = self._batch, len(self.tokens)
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index], batch.pos[index], batch.logits[index] = token, start + index, False
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, CHAT
        batch.logits[len(tokens) - 1] = True
        abort = ll.ggml_abort_callback(lambda _: stop.is_set()) if stop else NO_ABORT
        ll.llama_set_abort_callback(self.handle, abort, None)
        status = ll.llama_decode(self.handle, batch)
        ll.llama_set_abort_callback(self.handle, NO_ABORT, None)
        if status:
            self._recover()
            if stop and stop.is_set():
                raise CancelledError
            raise WarmchatError(f"llama.cpp could not run the model (status {status}).")
        self._shift_pending = False
        self.tokens += tokens
        self.decoded += len(tokens)

    def logits(self) -> NDArray[np.float32]:
        return np.ctypeslib.as_array(ll.llama_get_logits_ith(self.handle, -1), (self.model.vocabulary.size,))

    def clear(self) -> None:
        ll.llama_memory_clear(self._memory, False)
        self.tokens, self.lineage, self._at_tip, self._shift_pending = [], b"", True, False

    def can_rewind(self, length: int) -> bool:
        """llama.cpp would cut a sliding window anywhere, and report success."""
        if length == 0 or length > len(self.tokens):
            return length == 0
        if self.kind.needs_checkpoints:
            return self._at_tip and length == len(self.tokens)
        oldest_needed = max(0, length - self.model.window + 1) if self.model.window else 0
        return 0 <= int(ll.llama_memory_seq_pos_min(self._memory, CHAT)) <= min(oldest_needed, length - 1)

    def rewind(self, length: int) -> bool:
        """Drop everything from `length` on. If that fails, the context is left empty."""
        if not length:
            self.clear()
            return True
        possible = self.can_rewind(length)
        return self._end_at(length, possible and ll.llama_memory_seq_rm(self._memory, CHAT, length, -1))

    @property
    def can_shift(self) -> bool:
        return self.kind is MemoryKind.PLAIN and bool(ll.llama_memory_can_shift(self._memory))

    def shift_out(self, start: int, count: int) -> None:
        """Remove a range and close the gap."""
        self._shift_pending = True
        ll.llama_memory_seq_rm(self._memory, CHAT, start, start + count)
        ll.llama_memory_seq_add(self._memory, CHAT, start + count, -1, -count)
        del self.tokens[start : start + count]

    def export_segment(self, start: int, end: int) -> memoryview | None:
        """None if a sliding window has moved past some of the range, or if it would restore wrong."""
        if self._shift_pending:
            return None
        if not self.kind.has_cells:
            return memoryview(b"")
        ll.llama_memory_seq_cp(self._memory, CHAT, SCRATCH, start, end)
        if self._no_checkpoint is not None:  # leave the recurrent state out: checkpoints carry it
            self._set(self._no_checkpoint, SCRATCH, PARTIAL)
        whole = (
            self.kind is not MemoryKind.WINDOW or ll.llama_memory_seq_pos_min(self._memory, SCRATCH) == start
        )
        data = self._get(SCRATCH) if whole else None
        ll.llama_memory_seq_rm(self._memory, SCRATCH, -1, -1)
        return data

    def import_segment(self, tokens: Sequence[int], data: Data) -> bool:
        """Append a segment. On a model that needs checkpoints, one has to be applied afterwards."""
        self._at_tip = not self.kind.needs_checkpoints
        accepted = True
        if self.kind.has_cells:
            accepted = self._set(data, SCRATCH)
            if accepted:
                ll.llama_memory_seq_cp(self._memory, SCRATCH, CHAT, -1, -1)
            ll.llama_memory_seq_rm(self._memory, SCRATCH, -1, -1)
        if accepted:
            self.tokens += tokens
        return accepted

    def export_checkpoint(self) -> memoryview:
        assert self._at_tip
        return self._get(CHAT, PARTIAL if self.kind.has_cells else 0)

    def apply_checkpoint(self, length: int, data: Data) -> bool:
        """Go back to a checkpoint of the first `length` tokens. If that fails, the context is left empty."""
        if not self.kind.has_cells:
            ll.llama_memory_clear(self._memory, False)
            return self._end_at(length, self._set(data, CHAT))
        # In this order: the attention cells can be cut only once the recurrent state has gone back.
        applied = self._set(data, CHAT, PARTIAL) and ll.llama_memory_seq_rm(self._memory, CHAT, length, -1)
        return self._end_at(length, applied)

    def export_all(self) -> memoryview | None:
        return self._get(CHAT) if self.tokens and self._at_tip and not self._shift_pending else None

    def size_of_all(self) -> int:
        return int(ll.llama_state_seq_get_size_ext(self.handle, CHAT, 0))

    def import_all(self, tokens: Sequence[int], lineage: bytes, data: Data) -> None:
        self.tokens, self.lineage = list(tokens), lineage
        self._end_at(len(tokens), self._set(data, CHAT))

    def _end_at(self, length: int, succeeded: bool) -> bool:
        if not succeeded or ll.llama_memory_seq_pos_max(self._memory, CHAT) != length - 1:
            self.clear()
            return False
        del self.tokens[length:]
        self._at_tip = True
        return True

    def _recover(self) -> None:
        """After a broken batch. Recurrent state and a pending shift are then wrong, whatever they claim."""
        if self._shift_pending or not self.tokens:
            self.clear()
        elif self.kind.needs_checkpoints:
            self._at_tip = False
        else:
            self.rewind(len(self.tokens))

    def _get(self, sequence: int, flags: int = 0) -> memoryview:
        data = np.empty(ll.llama_state_seq_get_size_ext(self.handle, sequence, flags), np.uint8)
        if ll.llama_state_seq_get_data_ext(
            self.handle, _pointer(data.data), len(data), sequence, flags
        ) != len(data):
            raise WarmchatError("llama.cpp could not copy its state out.")
        return data.data

    def _set(self, data: Data, sequence: int, flags: int = 0) -> bool:
        size = len(data)
        return (
            size > 0
            and ll.llama_state_seq_set_data_ext(self.handle, _pointer(data), size, sequence, flags) == size
        )


def _pointer(data: Data) -> "ctypes.Array[ctypes.c_uint8]":
    return (ctypes.c_uint8 * len(data)).from_address(np.frombuffer(data, np.uint8).ctypes.data)


def _parameters(model: Model, settings: Settings, capacity: int) -> ll.llama_context_params:
    parameters: ll.llama_context_params = ll.llama_context_default_params()
    parameters.n_ctx = capacity
    parameters.n_batch = parameters.n_ubatch = BATCH
    parameters.n_seq_max = 2 if model.kind.has_cells else 1
    parameters.kv_unified = True
    parameters.swa_full = False
    parameters.flash_attn_type = FLASH_ATTENTION[settings.flash_attn]
    parameters.type_k = getattr(ll, f"GGML_TYPE_{settings.cache_type_k.upper()}")
    parameters.type_v = getattr(ll, f"GGML_TYPE_{settings.cache_type_v.upper()}")
    return parameters
