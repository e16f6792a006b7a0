"""The loaded model and its pool of slots. When settings change, only what they affect is rebuilt."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from warmchat.base.errors import SettingError, WarmchatError
from warmchat.base.progress import Progress, Report, Stage
from warmchat.cache.fingerprint import Fingerprint, Reuse
from warmchat.cache.layout import Layout
from warmchat.engine.llama import native
from warmchat.engine.llama.dry_run import shape_of
from warmchat.engine.llama.model import Model
from warmchat.engine.protocol import Job
from warmchat.engine.slots.draft_models import DraftModels, uses_draft_model
from warmchat.engine.slots.layout_choice import LayoutChoice
from warmchat.engine.slots.measurements import MeasurementFile
from warmchat.engine.slots.model_hash import ModelHash
from warmchat.engine.slots.pool import Pool
from warmchat.engine.slots.speed_control import SpeedControl
from warmchat.engine.slots.thread_choice import Cores
from warmchat.engine.slots.vision import EncoderSetup, Vision
from warmchat.messages.constraints import Constraint
from warmchat.messages.parts import History
from warmchat.models import memory
from warmchat.models.estimate import Planner
from warmchat.models.header import read_header
from warmchat.models.identity import stamp
from warmchat.models.kinds import check_can_chat
from warmchat.models.known_shapes import KnownShapes
from warmchat.models.placement import Placement
from warmchat.models.projectors import AUTO_TOKENS, projector_for, usable_projector
from warmchat.models.setting_checks import shares_key_and_value
from warmchat.models.shards import shards_of
from warmchat.prompt.builder import PromptBuilder
from warmchat.prompt.template import CHATML
from warmchat.settings.values import FIRST_AUTO_CONTEXT, LOADING, PICTURES, Settings, is_quantised
from warmchat_storage.cache_store import CacheStore

if TYPE_CHECKING:
    from warmchat.engine.llama.grammars import Grammars, Matcher


class Runtime:
    """One loaded model. It lasts until the file, or the way it is loaded, changes."""

    def __init__(self, settings: Settings, store: CacheStore, report: Report, *, identify: bool) -> None:
        report(Progress(Stage.LOADING, 0, 100))
        file_stamp, self._header = _stamp(settings), read_header(Path(settings.model))
        check_can_chat(self._header)
        self.shape = shape_of(self._header, KnownShapes(store.path.parent))
        self.devices = native.devices()  # free GPU memory is measured before the model takes any
        self._placing = Planner(self._header, self.shape, memory.Machine(0, self.devices))
        self._store = store
        self._draft: Runtime | None = None
        self._pool: Pool | None = None
        self._speed: SpeedControl | None = None
        self._cache_folder = store.path.parent
        self._draft_models = DraftModels(self._header, KnownShapes(self._cache_folder))
        self._builders: dict[str, PromptBuilder] = {}
        self._auto_limits: dict[tuple[object, ...], int] = {}
        self._loaded = (file_stamp, *self._loading(settings))
        self._new_model_hash = partial(ModelHash, self._header, file_stamp, store)
        self._model_hash = self._new_model_hash() if identify else None  # hashes while the model loads
        try:
            mapped, locked = self._maps(settings), settings.mlock == "on"
            layers, experts = self._placing.placement(settings)
            self.model = Model(
                self._header, layers, report, cpu_experts=experts, mapped=mapped, locked=locked
            )
        except BaseException:
            self._abandon_hashing()
            raise
        conditions = (
            self._header.digest,
            self._loaded[2:],
            Cores.here(),
            native.version(),
            native.system_info(),
        )
        self._measurement_file = MeasurementFile(self._cache_folder, conditions)
        self.vision = Vision(self.model, self._measurement_file.measurements)

    @property
    def file(self) -> str:
        """The model's path, as the settings name it."""
        return str(self._loaded[1])

    def serves(self, settings: Settings) -> bool:
        """Whether these settings can run without reloading the model."""
        return (
            settings.model == self._loaded[1] and (_stamp(settings), *self._loading(settings)) == self._loaded
        )

    def is_laid_out_for(self, settings: Settings) -> bool:
        """Whether these settings can run on the present pool as it is."""
        return self.keeps_state_for(settings) and _shaping(settings) == _shaping(self.pool.settings)

    def keeps_state_for(self, settings: Settings) -> bool:
        """Whether the KV state in memory can serve these settings, as it is or converted."""
        if not self._pool or self._pool.closed:
            return False
        now, layout = self.fingerprint("", self._pool.settings), Layout.of(settings)
        return now.serves(layout) and now.for_layout(layout) == self.fingerprint("", settings)

    def lay_out(self, settings: Settings, job: Job) -> None:
        """Create or rebuild the pool for these settings, keeping the job's KV state if it can serve them."""
        if problem := self._placing.cache_type_problem(settings):
            raise SettingError(problem)
        if self.is_laid_out_for(settings):
            return
        choice = self.layout_choice(settings)
        if not (
            self.keeps_state_for(settings) and self.pool.rebuild_for(settings, choice.usual, job.chat_id)
        ):
            self._close_pool()
            cells, converts = self._size_for(settings, job.history), self._reuse == "converted"
            self._pool = Pool(
                self.model,
                self.shape,
                settings,
                choice.usual,
                cells,
                converts=converts,
                spool_folder=self._cache_folder,
            )
        self._speed = SpeedControl(self.pool, choice, self._measurement_file.measurements, self._fits)

    def layout_choice(self, settings: Settings) -> LayoutChoice:
        """On a GPU, Auto keeps to flash attention. Saving a transposed V takes thousands of copies there."""
        own, may_move = Layout.of(settings), self._reuse == "converted" and not self.model.on_gpu
        has_both = may_move and settings.flash_attn == "auto" and not is_quantised(settings.cache_type_v)
        paths = (True, False) if has_both else (own.flash_attn,)
        widths = sum(cache.key_width + cache.value_width for cache in self.shape.caches if not cache.window)
        return LayoutChoice(
            self._measurement_file.measurements, own, paths, max(2 * widths, 1), may_widen=may_move
        )

    def close(self) -> None:
        self._abandon_hashing()
        self._close_draft()
        self._close_pool()
        self.vision.unload()
        self.model.close()

    def rest(self) -> None:
        """Free the memory that parallel replies and the projector needed."""
        self.vision.unload()
        if self._pool and not self._pool.closed:
            self._pool.shrink()

    def forget(self, chat_ids: Collection[str]) -> None:
        """Clear these chats from memory."""
        self.vision.forget(chat_ids)
        if self._pool and not self._pool.closed:
            self._pool.forget(chat_ids)
        if self._draft:
            self._draft.forget(chat_ids)

    def draft_runtime(self, job: Job, report: Report, *, saves: bool) -> tuple["Runtime", Settings] | None:
        """Load the job's draft model, and return it with its own settings.

        Returns None if there is none, or another task is using it. Raises WarmchatError if it is unusable.
        """
        if self._draft and self._draft.is_busy:
            return None
        if not uses_draft_model(job.settings):
            self._close_draft()
            return None
        own = self._draft_models.own_settings(job.settings, self._planner(job.settings))
        if not (self._draft and self._draft.serves(own)):
            self._close_draft()
            self._draft = Runtime(own, self._store, report, identify=saves)
        self._draft.lay_out(own, job)
        return self._draft, own

    def encoder_setup(self, settings: Settings) -> EncoderSetup | None:
        """How pictures are encoded under these settings. None if the model cannot see."""
        if not (projector := projector_for(settings)):
            return None
        on_gpu = replace(self._placing, projector=projector).has_projector_on_gpu(settings)
        max_tokens = settings.image_max_tokens or AUTO_TOKENS[on_gpu]
        return EncoderSetup(projector, stamp([projector.path]), max_tokens, settings.threads, on_gpu)

    def pending_writes(self) -> list[Callable[[], None]]:
        """Functions that store new measurements, for the writer's thread."""
        own = self._measurement_file.pending_write()
        return [*filter(None, [own]), *(self._draft.pending_writes() if self._draft else ())]

    @property
    def is_busy(self) -> bool:
        return self._pool is not None and bool(self._pool.busy)

    @property
    def pool(self) -> Pool:
        assert self._pool
        return self._pool

    @property
    def speed(self) -> SpeedControl:
        assert self._speed
        return self._speed

    @property
    def model_hash(self) -> ModelHash:
        self._model_hash = self._model_hash or self._new_model_hash()
        return self._model_hash

    def auto_limit(self, settings: Settings) -> int:
        """How many tokens a chat with an Auto context may reach.

        The result is cached, so it does not vary as other programs take and free memory.
        """
        if (key := _memory_key(settings)) not in self._auto_limits:
            self._auto_limits[key] = self._planner(settings).auto_limit(settings)
        return self._auto_limits[key]

    def lower_auto_limit(self, settings: Settings, tokens: int) -> None:
        self._auto_limits[_memory_key(settings)] = tokens

    def first_context(self, settings: Settings) -> int:
        """The size that a chat's context starts with.

        It uses the cached Auto limit, so it does not vary with free memory.
        """
        return settings.ctx_size or min(FIRST_AUTO_CONTEXT, self.auto_limit(settings))

    def _size_for(self, settings: Settings, history: History) -> int:
        """The size for a new context. Making one is slow, so it should not have to grow at once."""
        size = self.first_context(settings)
        with suppress(WarmchatError):  # the request will report it
            if not settings.ctx_size and sum(len(each.content) for each in history.messages) > size:
                size = grown(
                    size, len(self.builder(settings).build(history).tokens) + 1, self.auto_limit(settings)
                )
        return size

    def builder(self, settings: Settings) -> PromptBuilder:
        source = settings.chat_template or self.model.template or CHATML
        if source not in self._builders:
            self._builders[source] = PromptBuilder(self.model.vocabulary, source, native.watchdog)
        return self._builders[source]

    def matcher(self, job: Job, constraint: Constraint | None) -> "Matcher | None":
        """What holds one reply to the constraint. Raises GrammarError if that cannot be done."""
        if not constraint:
            return None
        grammar = self.builder(job.settings).grammar(job.history, constraint, self._grammars.special)
        return self._grammars.matcher(grammar)

    @cached_property
    def _grammars(self) -> "Grammars":
        from warmchat.engine.llama.grammars import Grammars

        return Grammars(self.model.vocabulary)

    def fingerprint(self, digest: str, settings: Settings) -> Fingerprint:
        layout, long_rope = Layout.of(settings), self.model.is_long_rope(settings.ctx_size)
        made = Fingerprint(
            digest, native.version(), *layout.types, layout.flash_attn, long_rope, settings.rope, self._reuse
        )
        return made.for_layout(layout)

    @property
    def _reuse(self) -> Reuse:
        """State can be converted if it is an ordinary KV cache, perhaps with a sliding window's beside it."""
        caches = self.shape.caches
        if not self.model.rules.grows_with_tokens:
            return "any"
        is_ordinary = 0 < len(caches) <= 1 + bool(self.model.window) and all(
            each.value_width for each in caches
        )
        return (
            "converted"
            if is_ordinary and self.model.rules.has_cells and not shares_key_and_value(self._header)
            else "same"
        )

    def _fits(self, settings: Settings) -> bool:
        return self._planner(settings).estimate(settings).fits

    def _planner(self, settings: Settings) -> Planner:
        machine = memory.Machine(memory.available_to(os.getpid()), self.devices)
        draft = self._draft_models.for_planning(settings)
        return Planner(self._header, self.shape, machine, draft, usable_projector(settings))

    def _maps(self, settings: Settings) -> bool:
        """Whether to mmap the file. Auto avoids it if llama.cpp repacks the weights and they fit.

        Repacked weights would otherwise be in memory twice, once as pages of the file.
        """
        if settings.mmap != "auto":
            return settings.mmap == "on"
        return bool(self.devices) or not (self.shape.repacks and self._fits(settings))

    def _loading(self, settings: Settings) -> tuple[str, Placement, str, str]:
        return settings.model, self._placing.placement(settings), settings.mmap, settings.mlock

    def _close_draft(self) -> None:
        if self._draft:
            self._draft.close()
        self._draft = None

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def _abandon_hashing(self) -> None:
        if self._model_hash:
            self._model_hash.abandon()


def grown(size: int, tokens: int, limit: int) -> int:
    """The size that an Auto context grows to, by doubling, to hold this many tokens."""
    wanted = size
    while wanted < tokens:
        wanted *= 2
    return max(size, min(wanted, limit))


def _stamp(settings: Settings) -> str:
    return stamp(shards_of(Path(settings.model)))


def _shaping(settings: Settings) -> tuple[object, ...]:
    """The settings that a context has to be made anew for."""
    return settings.cache_type_k, settings.cache_type_v, settings.flash_attn, settings.batches


def _memory_key(settings: Settings) -> tuple[object, ...]:
    names = (*LOADING, *PICTURES, "model_draft", "spec_type")
    return tuple(replace(settings, ctx_size=0, threads=0).only(names).values())
