"""Keeps the model and context that the settings ask for, and no more is rebuilt than has to be."""

from functools import partial
from pathlib import Path

import llama_cpp as ll
import psutil

from warmchat.cache.fingerprint import Fingerprint
from warmchat.engine import native
from warmchat.engine.identity import Identity
from warmchat.engine.model import Model
from warmchat.engine.pool import Pool
from warmchat.errors import SettingError
from warmchat.models import memory
from warmchat.models.header import read_header, shards_of
from warmchat.models.identity import stamp
from warmchat.progress import Progress, Report, Stage
from warmchat.prompt.builder import PromptBuilder
from warmchat.prompt.template import CHATML
from warmchat.settings import Settings
from warmchat_storage.cache_store import CacheStore

MEMORY_SHARE = 0.85  # of what is available, for an Auto context
AUTO_STEP = 1024

Layout = tuple[str, str, str, bool]


class Runtime:
    """One loaded model. It lasts until the file or the GPU layers change."""

    def __init__(self, settings: Settings, store: CacheStore, report: Report, *, identify: bool) -> None:
        report(Progress(Stage.LOADING, 0, 100))
        self._loaded = _model_key(settings)
        header = read_header(Path(settings.model))
        self._new_identity = partial(Identity, header, self._loaded[0], store)
        self._identity = self._new_identity() if identify else None  # hashes while the model loads
        try:
            self.model = Model(header, settings.n_gpu_layers, report)
        except BaseException:
            self._abandon_hashing()
            raise
        self._pool: Pool | None = None
        self._layout: Layout | None = None
        self._builders: dict[str, PromptBuilder] = {}
        self._auto_limits: dict[Layout | None, int] = {}

    def serves(self, settings: Settings) -> bool:
        return _model_key(settings) == self._loaded

    def is_laid_out_for(self, settings: Settings) -> bool:
        return self._pool is not None and not self._pool.closed and self._layout_of(settings) == self._layout

    def lay_out(self, settings: Settings) -> None:
        if problem := memory.cache_type_problem(self.model.header, settings):
            raise SettingError(problem)
        if not self.is_laid_out_for(settings):
            self._close_pool()
            self._pool = Pool(self.model, settings, self.first_context(settings))
            self._layout = self._layout_of(settings)
        if self._layout not in self._auto_limits:
            self.auto_limit = self._largest_auto_context()

    def close(self) -> None:
        self._abandon_hashing()
        self._close_pool()
        self.model.close()

    def rest(self) -> None:
        if self._pool and not self._pool.closed:
            self._pool.shrink()

    @property
    def pool(self) -> Pool:
        assert self._pool
        return self._pool

    @property
    def identity(self) -> Identity:
        self._identity = self._identity or self._new_identity()
        return self._identity

    @property
    def auto_limit(self) -> int:
        """How many tokens a chat with an Auto context may reach."""
        return self._auto_limits[self._layout]

    @auto_limit.setter
    def auto_limit(self, tokens: int) -> None:
        self._auto_limits[self._layout] = tokens

    def builder(self, settings: Settings) -> PromptBuilder:
        source = settings.chat_template or self.model.template or CHATML
        if source not in self._builders:
            self._builders[source] = PromptBuilder(self.model.vocabulary, source, native.watchdog)
        return self._builders[source]

    def first_context(self, settings: Settings) -> int:
        """Auto never crosses into LongRoPE, which would change the fingerprint."""
        wanted = settings.first_context(self.model.header.trained_length)
        return wanted if settings.ctx_size else min(wanted, self.model.long_rope_above or wanted)

    def fingerprint(self, digest: str) -> Fingerprint:
        assert self._layout
        key_type, value_type, flash_attn, long_rope = self._layout
        return Fingerprint(digest, ll.__version__, key_type, value_type, flash_attn != "off", long_rope)

    def _layout_of(self, settings: Settings) -> Layout:
        long_rope = self.model.is_long_rope(self.first_context(settings))
        return settings.cache_type_k, settings.cache_type_v, settings.flash_attn, long_rope

    def _largest_auto_context(self) -> int:
        context = self.pool.context
        largest = self.model.long_rope_above or self.model.header.trained_length or context.cells
        if context.cell_sizes and context.cell_sizes[0]:
            # Mapped weights count as available memory, but are not to be pushed out.
            spare = psutil.virtual_memory().available * MEMORY_SHARE - self.model.header.size
            cells = context.cells + int(max(spare, 0) / context.cell_sizes[0])
            largest = min(largest, max(cells // AUTO_STEP * AUTO_STEP, AUTO_STEP))
        return largest

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def _abandon_hashing(self) -> None:
        if self._identity:
            self._identity.abandon()


def _model_key(settings: Settings) -> tuple[str, str, int]:
    return stamp(shards_of(Path(settings.model))), settings.model, settings.n_gpu_layers
