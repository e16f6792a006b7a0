"""The loaded model and its pool of slots. When settings change, only what they affect is rebuilt."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from warmchat.base.errors import SettingError
from warmchat.base.progress import Progress, Report, Stage
from warmchat.cache.fingerprint import Fingerprint
from warmchat.engine.llama import native
from warmchat.engine.llama.dry_run import shape_of
from warmchat.engine.llama.model import Model
from warmchat.engine.slots.model_hash import ModelHash
from warmchat.engine.slots.pool import Pool
from warmchat.models import memory
from warmchat.models.estimate import Planner
from warmchat.models.header import read_header
from warmchat.models.identity import stamp
from warmchat.models.kinds import check_can_chat
from warmchat.models.known_shapes import KnownShapes
from warmchat.models.setting_checks import cache_type_problem
from warmchat.models.shards import shards_of
from warmchat.prompt.builder import PromptBuilder
from warmchat.prompt.template import CHATML
from warmchat.settings.values import FIRST_AUTO_CONTEXT, LOADING, Settings
from warmchat_storage.cache_store import CacheStore


class Runtime:
    """One loaded model. It lasts until the file, or the way it is loaded, changes."""

    def __init__(self, settings: Settings, store: CacheStore, report: Report, *, identify: bool) -> None:
        report(Progress(Stage.LOADING, 0, 100))
        file_stamp, self._header = _stamp(settings), read_header(Path(settings.model))
        check_can_chat(self._header)
        self.shape = shape_of(self._header, KnownShapes(store.path.parent))
        self.devices = native.devices()  # free GPU memory is measured before the model takes any
        self._pool: Pool | None = None
        self._laid_out = settings
        self._builders: dict[str, PromptBuilder] = {}
        self._auto_limits: dict[tuple[object, ...], int] = {}
        self._loaded = (file_stamp, *self._loading(settings))
        self._new_model_hash = partial(ModelHash, self._header, file_stamp, store)
        self._model_hash = self._new_model_hash() if identify else None  # hashes while the model loads
        try:
            mapped, locked = self._maps(settings), settings.mlock == "on"
            self.model = Model(self._header, self._gpu_layers(settings), report, mapped=mapped, locked=locked)
        except BaseException:
            self._abandon_hashing()
            raise

    def serves(self, settings: Settings) -> bool:
        """Whether these settings can run without reloading the model."""
        return (
            settings.model == self._loaded[1] and (_stamp(settings), *self._loading(settings)) == self._loaded
        )

    def is_laid_out_for(self, settings: Settings) -> bool:
        """Whether these settings can run on the present pool as it is."""
        return self.keeps_state_for(settings) and settings.batches == self._laid_out.batches

    def keeps_state_for(self, settings: Settings) -> bool:
        """Whether the KV state in memory stays valid under these settings."""
        is_open = self._pool is not None and not self._pool.closed
        return is_open and self._layout(settings) == self._layout(self._laid_out)

    def lay_out(self, settings: Settings) -> None:
        """Create or rebuild the pool for these settings, keeping KV state where it stays valid."""
        if problem := cache_type_problem(self._header, self.shape, settings):
            raise SettingError(problem)
        if self.is_laid_out_for(settings):
            return
        if not (self.keeps_state_for(settings) and self.pool.rebuild_for(settings)):
            self._close_pool()
            self._pool = Pool(self.model, self.shape, settings, self.first_context(settings))
        self._laid_out = settings

    def close(self) -> None:
        self._abandon_hashing()
        self._close_pool()
        self.model.close()

    def rest(self) -> None:
        """Free the memory that parallel replies needed."""
        if self._pool and not self._pool.closed:
            self._pool.shrink()

    def forget(self, chat_ids: Collection[str]) -> None:
        """Clear these chats from memory."""
        if self._pool and not self._pool.closed:
            self._pool.forget(chat_ids)

    @property
    def pool(self) -> Pool:
        assert self._pool
        return self._pool

    @property
    def model_hash(self) -> ModelHash:
        self._model_hash = self._model_hash or self._new_model_hash()
        return self._model_hash

    def auto_limit(self, settings: Settings) -> int:
        """How many tokens a chat with an Auto context may reach.

        The result is cached, so it does not vary as other programs take and free memory.
        """
        if (key := _memory_key(settings)) not in self._auto_limits:
            self._auto_limits[key] = self._planner().auto_limit(settings)
        return self._auto_limits[key]

    def lower_auto_limit(self, settings: Settings, tokens: int) -> None:
        self._auto_limits[_memory_key(settings)] = tokens

    def first_context(self, settings: Settings) -> int:
        """The size that a chat's context starts with.

        It uses the cached Auto limit, so it does not vary with free memory.
        """
        return settings.ctx_size or min(FIRST_AUTO_CONTEXT, self.auto_limit(settings))

    def builder(self, settings: Settings) -> PromptBuilder:
        source = settings.chat_template or self.model.template or CHATML
        if source not in self._builders:
            self._builders[source] = PromptBuilder(self.model.vocabulary, source, native.watchdog)
        return self._builders[source]

    def fingerprint(self, digest: str, settings: Settings) -> Fingerprint:
        key_type, value_type, flash_attn, long_rope, rope = self._layout(settings)
        return Fingerprint(
            digest, native.version(), key_type, value_type, flash_attn != "off", long_rope, rope
        )

    def _planner(self) -> Planner:
        return Planner(
            self._header, self.shape, memory.Machine(memory.available_to(os.getpid()), self.devices)
        )

    def _gpu_layers(self, settings: Settings) -> int:
        return self._planner().estimate(settings).gpu_layers if self.devices else 0

    def _maps(self, settings: Settings) -> bool:
        """Whether to mmap the file. Auto avoids it if llama.cpp repacks the weights and they fit.

        Repacked weights would otherwise be in memory twice, once as pages of the file.
        """
        if settings.mmap != "auto":
            return settings.mmap == "on"
        return bool(self.devices) or not (self.shape.repacks and self._planner().estimate(settings).fits)

    def _loading(self, settings: Settings) -> tuple[str, int, str, str]:
        return settings.model, self._gpu_layers(settings), settings.mmap, settings.mlock

    def _layout(self, settings: Settings) -> tuple[str, str, str, bool, str]:
        long_rope = self.model.is_long_rope(settings.ctx_size)
        return settings.cache_type_k, settings.cache_type_v, settings.flash_attn, long_rope, settings.rope

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def _abandon_hashing(self) -> None:
        if self._model_hash:
            self._model_hash.abandon()


def _stamp(settings: Settings) -> str:
    return stamp(shards_of(Path(settings.model)))


def _memory_key(settings: Settings) -> tuple[object, ...]:
    return tuple(replace(settings, ctx_size=0, threads=0).only(LOADING).values())
