"""Keeps the model and context that the settings ask for, and no more is rebuilt than has to be."""

from functools import partial
from pathlib import Path

import llama_cpp as ll
import psutil

from warmchat.cache.fingerprint import Fingerprint
from warmchat.engine import native
from warmchat.engine.context import Context
from warmchat.engine.identity import Identity
from warmchat.engine.model import Model
from warmchat.errors import SettingError
from warmchat.models import memory
from warmchat.models.header import Header, read_header, shards_of
from warmchat.models.identity import stamp
from warmchat.progress import Progress, Report, Stage
from warmchat.prompt.builder import PromptBuilder
from warmchat.prompt.template import CHATML
from warmchat.settings import Settings
from warmchat.units import format_size
from warmchat_storage.cache_store import CacheStore

MEMORY_SHARE = 0.85  # of what is available, for an Auto context
AUTO_STEP = 1024


class Runtime:
    """One loaded model. It lasts until the file or the GPU layers change."""

    def __init__(self, settings: Settings, store: CacheStore, report: Report, *, identify: bool) -> None:
        report(Progress(Stage.LOADING, 0, 100))
        self._store = store
        self._loaded = _model_key(settings)
        header = read_header(Path(settings.model))
        self._new_identity = partial(Identity, header, self._loaded[0], store)
        self._identity = self._new_identity() if identify else None  # hashes while the model loads
        try:
            self.model = Model(header, settings.n_gpu_layers, report)
        except BaseException:
            self._abandon_hashing()
            raise
        self.settings = settings
        self._context: Context | None = None
        self._builders: dict[str, PromptBuilder] = {}
        self._auto_limits: dict[tuple[str, str, str], int] = {}
        self.checkpoint: tuple[list[int], memoryview] | None = None  # the one kept in memory, and its tokens
        self.last_reply_id: str | None = None  # whose tokens the context holds

    def serves(self, settings: Settings) -> bool:
        return _model_key(settings) == self._loaded

    def close(self) -> None:
        self._abandon_hashing()
        self._close_context()
        self.model.close()

    @property
    def context(self) -> Context:
        assert self._context
        return self._context

    @property
    def identity(self) -> Identity:
        self._identity = self._identity or self._new_identity()
        return self._identity

    @property
    def builder(self) -> PromptBuilder:
        source = self.settings.chat_template or self.model.template or CHATML
        if source not in self._builders:
            self._builders[source] = PromptBuilder(self.model.vocabulary, source, native.watchdog)
        return self._builders[source]

    @property
    def limit(self) -> int:
        """How many tokens the chat may reach."""
        return self.settings.ctx_size or self._auto_limits[_layout(self.settings)]

    def apply(self, settings: Settings) -> None:
        if problem := memory.cache_type_problem(self.model.header, settings):
            raise SettingError(problem)
        wanted = settings.first_context(self.model.header.trained_length)
        if not settings.ctx_size:  # Auto never crosses into LongRoPE, which would change the fingerprint
            wanted = min(wanted, self.model.long_rope_above or wanted)
        if self._context and (_layout(settings), self._is_long(wanted)) != self._shape():
            self._close_context()
        previous, self.settings = self.settings, settings
        stays_auto = self._context and not previous.ctx_size and not settings.ctx_size
        if not stays_auto and (not self._context or self._context.capacity != wanted):
            self._resize(wanted)
        if _layout(settings) not in self._auto_limits:
            self._auto_limits[_layout(settings)] = self._largest_auto_context()
        self.context.use_threads(settings.threads or native.physical_cores())

    def make_room(self, tokens: int) -> bool:
        """Grow an Auto context to hold this many tokens. If it cannot, `limit` says what it can."""
        capacity = wanted = self.context.capacity
        while wanted < tokens:
            wanted *= 2
        if (wanted := min(wanted, self.limit)) > capacity:
            try:
                self._resize(wanted)
            except SettingError:
                self._auto_limits[_layout(self.settings)] = capacity
                if not self._context:
                    self._resize(capacity)
        return tokens <= self.limit

    def fingerprint(self, digest: str) -> Fingerprint:
        (key_type, value_type, _), long_rope = self._shape()
        return Fingerprint(
            digest, ll.__version__, key_type, value_type, self.settings.flash_attn != "off", long_rope
        )

    def _resize(self, capacity: int) -> None:
        """The state moves across, so that a new size costs no reading even with nothing on disk."""
        old = self._context
        _check_memory(self.model.header, self.settings, capacity, freed=self._context_bytes())
        moves = (
            old and len(old.tokens) <= capacity and old.size_of_all() < psutil.virtual_memory().available / 2
        )
        state = old.export_all() if old and moves else None
        if old:
            old.close()
            self._context = None
        self._context = Context(self.model, self.settings, capacity)
        self._context.use_threads(self.settings.threads or native.physical_cores())
        if old and state:
            self._context.import_all(old.tokens, old.lineage, state)
        if old:
            self._context.decoded = old.decoded

    def _largest_auto_context(self) -> int:
        context = self.context
        largest = self.model.long_rope_above or self.model.header.trained_length or context.capacity
        if context.cell_sizes and context.cell_sizes[0]:
            # Mapped weights count as available memory, but are not to be pushed out.
            spare = psutil.virtual_memory().available * MEMORY_SHARE - self.model.header.size
            cells = context.capacity + int(max(spare, 0) / context.cell_sizes[0])
            largest = min(largest, max(cells // AUTO_STEP * AUTO_STEP, AUTO_STEP))
        return largest

    def _context_bytes(self) -> int:
        return int(sum(self._context.cell_sizes[:1]) * self._context.capacity) if self._context else 0

    def _is_long(self, capacity: int) -> bool:
        threshold = self.model.long_rope_above
        return threshold is not None and memory.cells(capacity) > threshold

    def _shape(self) -> tuple[tuple[str, str, str], bool]:
        return _layout(self.settings), self._is_long(self.context.capacity)

    def _close_context(self) -> None:
        if self._context:
            self._context.close()
        self._context = self.checkpoint = self.last_reply_id = None

    def _abandon_hashing(self) -> None:
        if self._identity:
            self._identity.abandon()


def _model_key(settings: Settings) -> tuple[str, str, int]:
    return stamp(shards_of(Path(settings.model))), settings.model, settings.n_gpu_layers


def _layout(settings: Settings) -> tuple[str, str, str]:
    return settings.cache_type_k, settings.cache_type_v, settings.flash_attn


def _check_memory(header: Header, settings: Settings, capacity: int, freed: int) -> None:
    """llama.cpp would take the memory, and the system would kill something to find it."""
    needed = memory.kv_bytes(header, settings, capacity)
    available = psutil.virtual_memory().available + freed
    on_gpu = settings.n_gpu_layers and ll.llama_supports_gpu_offload()
    if needed and needed > available and not on_gpu:
        raise SettingError(
            f"A context of {capacity:,} tokens needs {format_size(needed)} of memory and "
            f"{format_size(available)} is free; choose a smaller context or cache type."
        )
