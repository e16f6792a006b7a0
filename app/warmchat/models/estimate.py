"""Estimates how much RAM and GPU memory a model needs, without loading it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from warmchat.base.i18n import tr
from warmchat.base.units import format_size
from warmchat.models import placement as placing
from warmchat.models.header import Header
from warmchat.models.memory import Machine
from warmchat.models.placement import USEFUL_CONTEXT, WHOLE_MODEL_CONTEXT, Placement, Share
from warmchat.models.projectors import AUTO_TOKENS, Projector
from warmchat.models.setting_checks import cache_type_problem, shares_key_and_value
from warmchat.models.shape import Shape
from warmchat.settings.values import (
    CACHE_TYPES,
    FIRST_AUTO_CONTEXT,
    RANGES,
    USUAL_BATCH,
    Settings,
    is_quantised,
)

RAM = "RAM"
CONTEXT_STEP, SMALLEST_AUTO_CONTEXT = 256, 2048
CPU_BATCH = 128
PLAIN_BATCH = 64  # the most tokens in a batch while Auto flash attention is on the plain path
ENGINE_BYTES = 128 * 2**20  # Python, the libraries, and cache segments that are being moved or written
VOCABULARY_ENTRY_BYTES = 400
DRIVER_BYTES = 256 * 2**20  # the allowance for each GPU's driver


@dataclass(frozen=True)
class Use:
    """The estimated use of one memory (RAM or one GPU's), in bytes."""

    name: str
    weights: int
    kv: int
    working: int
    available: int
    ceiling: int  # the part of `available` that the settings allow Warmchat to use

    @property
    def total(self) -> int:
        return self.weights + self.kv + self.working

    @property
    def fits(self) -> bool:
        return self.total <= self.ceiling


@dataclass(frozen=True)
class Estimate:
    """The memory that a model needs with given settings, in RAM and on each GPU that it uses."""

    context: int  # tokens for each reply
    replies: int  # replies generated in parallel
    gpu_layers: int
    uses: tuple[Use, ...]  # RAM first
    cpu_experts: int = 0  # layers whose experts are in RAM
    draft_gpu_layers: int = 0
    draft_bytes: int = 0  # the part of all the uses that the draft model takes
    reading_bytes: int = (
        0  # RAM beyond the uses, and under the ceiling, that reading long text in f16 may take
    )
    projector_bytes: int = 0  # the part of all the uses that looking at pictures takes

    @property
    def fits(self) -> bool:
        return all(use.fits for use in self.uses)

    @property
    def notes(self) -> list[str]:
        """Sentences on what the figures include besides a plain model."""
        cases = (
            (self.cpu_experts, tr("Layers whose experts stay in RAM: {}.", self.cpu_experts)),
            (self.draft_bytes, tr("This includes {} for the draft model.", format_size(self.draft_bytes))),
            (
                self.projector_bytes,
                tr("This includes {} that is used only for new pictures.", format_size(self.projector_bytes)),
            ),
            (
                self.reading_bytes,
                tr(
                    "Long text is read faster with up to {} more, while that is free.",
                    format_size(self.reading_bytes),
                ),
            ),
        )
        return [text for applies, text in cases if applies]

    def sum(self, part: str) -> int:
        """Add up one attribute of `Use`, such as "kv", over all the memories."""
        return sum(getattr(use, part) for use in self.uses)


@dataclass(frozen=True)
class Remedy:
    """A change of settings that saves memory, with the estimate after that change."""

    text: str
    changes: dict[str, Any]
    estimate: Estimate


@dataclass(frozen=True)
class Draft:
    """A draft model. `Planner.draft_for` decides whether an estimate counts it."""

    path: str
    header: Header
    shape: Shape


class _Part(NamedTuple):
    """The bytes that one model takes in one memory."""

    weights: int = 0
    kv: int = 0
    working: int = 0


@dataclass(frozen=True)
class Planner:
    """Estimates one model's memory on one machine, and finds the context sizes and settings that fit."""

    header: Header
    shape: Shape
    machine: Machine
    draft: Draft | None = None
    projector: Projector | None = None

    def estimate(self, settings: Settings, context: int = 0) -> Estimate:
        """Estimate the memory in use when the context is full.

        An Auto context is taken to be `context` tokens, or its starting size if that is 0.
        """
        context = settings.ctx_size or context or self.first_context(settings)
        return self._once_loaded(settings)(context)

    def placement(self, settings: Settings) -> Placement:
        """The GPU layers and the experts in RAM to load the model with.

        They depend on neither free RAM, the chat's length, the draft model nor the projector, so none of
        those causes a reload.
        """
        if not self.machine.devices:
            return Placement()
        options, longest = placing.candidates(self.header, settings), self._longest_auto(settings)

        def fits(placement: Placement, tokens: int) -> bool:
            return self._fits_gpus(settings, settings.ctx_size or min(tokens, longest), placement)

        if settings.ctx_size:
            return placing.fastest_fitting(options, fits, settings.ctx_size)
        return placing.for_auto_context(options, fits)

    def draft_gpu_layers(self, settings: Settings) -> int:
        """The layers of the draft model that fit on the GPUs, beside the main model and a useful context."""
        return self._draft_layers(settings, self.placement(settings))

    def has_projector_on_gpu(self, settings: Settings) -> bool:
        """Whether the projector fits on the first GPU, beside the model and a context of a useful size."""
        placement = self.placement(settings)
        context = settings.ctx_size or min(WHOLE_MODEL_CONTEXT, self._longest_auto(settings))
        is_possible = bool(self.projector and placement.gpu_layers)
        return is_possible and self._fits_gpus(settings, context, placement, projector_on_gpu=True)

    def draft_for(self, settings: Settings) -> Draft | None:
        """The draft model, if the settings choose it, speculation is on, and it can use the cache types."""
        draft = self.draft
        if not draft or draft.path != settings.model_draft or settings.spec_type == "none":
            return None
        return None if cache_type_problem(draft.header, draft.shape, settings) else draft

    def cache_type_problem(self, settings: Settings) -> str | None:
        """Say why the cache types cannot work with the model, or with a GPU that would hold its cache."""
        shares = zip(self.machine.devices, self._shares(self.placement(settings)), strict=True)
        holders = (gpu for gpu, share in shares if share.cache)
        return cache_type_problem(self.header, self.shape, settings, holders)

    def largest_context(self, settings: Settings) -> int:
        """The largest context size that can be chosen under the memory ceiling, or 0 if none can."""
        return _largest(lambda size: self.estimate(replace(settings, ctx_size=size)))

    def first_context(self, settings: Settings) -> int:
        """The size that the context starts with. An Auto context starts small and grows with the chat."""
        return settings.ctx_size or min(FIRST_AUTO_CONTEXT, self.auto_limit(settings))

    def auto_limit(self, settings: Settings) -> int:
        """The size that an Auto context may grow to, while the weights stay where they were loaded."""
        largest = _largest(self._once_loaded(replace(settings, ctx_size=0)))
        return min(self._longest_auto(settings), max(largest, SMALLEST_AUTO_CONTEXT))

    def remedies(self, settings: Settings, context: int = 0) -> list[Remedy]:
        """Changes that save memory, the least harmful first, or none if the settings already fit.

        One change alone may not be enough.
        """
        now = self.estimate(settings, context)
        offers = (
            Remedy(text, changes, self.estimate(replace(settings, **changes), now.context))
            for text, changes in self._savings(settings, now)
            if not self.cache_type_problem(replace(settings, **changes))
        )
        return [] if now.fits else [offer for offer in offers if offer.estimate.sum("kv") < now.sum("kv")]

    def _longest_auto(self, settings: Settings) -> int:
        """Auto never grows far enough for LongRoPE to take effect, as that would change the fingerprint."""
        return self.header.long_rope_above or settings.reach(self.header.trained_length) or FIRST_AUTO_CONTEXT

    def _savings(self, settings: Settings, now: Estimate) -> Iterator[tuple[str, dict[str, Any]]]:
        def smaller_type(name: str) -> tuple[str, dict[str, Any]]:
            larger = [
                side
                for side in ("cache_type_k", "cache_type_v")
                if _bytes(settings, side) > CACHE_TYPES[name]
            ]
            return tr("Use a {} cache", name), settings.with_stored(
                dict.fromkeys(larger, name)
            ).differences_from(settings)

        if largest := self.largest_context(settings):
            shorter = largest // 1024 * 1024 or largest  # round down, as free memory varies
            shorter = min(shorter, settings.reach(self.header.trained_length) or shorter)
            yield tr("Shorten the context to {:,}", shorter), {"ctx_size": shorter}
        yield smaller_type("q8_0")
        fewer = range(now.replies - 1, 0, -1)
        count = next((n for n in fewer if self.estimate(replace(settings, parallel=n), now.context).fits), 1)
        text = tr("Write 1 reply at a time") if count == 1 else tr("Write {} replies at a time", count)
        yield text, {"parallel": count}
        yield smaller_type("q4_0")

    def _once_loaded(self, settings: Settings) -> Callable[[int], Estimate]:
        """Place the weights, and return the estimate as a function of the context size."""
        placement = self.placement(settings)
        draft_layers, on_gpu = self._draft_layers(settings, placement), self.has_projector_on_gpu(settings)
        return lambda context: self._estimate(
            settings, context, placement, draft_layers, projector_on_gpu=on_gpu
        )

    def _draft_layers(self, settings: Settings, placement: Placement) -> int:
        draft = self.draft_for(settings) if placement.gpu_layers else None
        if not draft or cache_type_problem(draft.header, draft.shape, settings, self.machine.devices):
            return 0
        context = settings.ctx_size or min(USEFUL_CONTEXT, self._longest_auto(settings))
        counts, on_gpu = range(1, len(draft.header.layer_sizes) + 1), self.has_projector_on_gpu(settings)
        return bisect_left(
            counts, True, key=lambda n: not self._fits_gpus(settings, context, placement, n, on_gpu)
        )

    def _shares(self, placement: Placement) -> list[Share]:
        return placing.shares(self.header, placement, [gpu.available for gpu in self.machine.devices])

    def _fits_gpus(
        self,
        settings: Settings,
        context: int,
        placement: Placement,
        draft_layers: int = 0,
        projector_on_gpu: bool = False,
    ) -> bool:
        found = self._estimate(settings, context, placement, draft_layers, projector_on_gpu=projector_on_gpu)
        return all(use.fits for use in found.uses[1:])

    def _estimate(
        self,
        settings: Settings,
        context: int,
        placement: Placement,
        draft_layers: int,
        *,
        projector_on_gpu: bool,
    ) -> Estimate:
        replies = (settings.parallel or 1) if self.shape.batches_replies else 1
        shares, devices = self._shares(placement), self.machine.devices
        main = _parts(self.header, self.shape, settings, context, replies, placement, shares)
        drafts = [_Part()] * len(main)
        if draft := self.draft_for(settings):
            free = [gpu.available - share.weights for gpu, share in zip(devices, shares, strict=True)]
            shares = placing.shares(draft.header, Placement(draft_layers), free)
            drafts = _parts(draft.header, draft.shape, settings, context, 1, Placement(draft_layers), shares)
        seeing = [_Part()] * len(main)
        if projector := self.projector:
            working = projector.working_bytes(settings.image_max_tokens or AUTO_TOKENS[projector_on_gpu])
            seeing[projector_on_gpu] = _Part(projector.header.size, 0, working)

        def use(number: int, name: str, overhead: int, available: int) -> Use:
            weights, kv, working = map(sum, zip(main[number], drafts[number], seeing[number], strict=True))
            ceiling = available * settings.memory_ceiling // 100
            return Use(name, weights, kv, working + overhead, available, ceiling)

        gpus = [
            (device, use(number, device.name, DRIVER_BYTES, device.available))
            for number, device in enumerate(devices, 1)
            if any((*main[number], *drafts[number], *seeing[number]))
        ]
        shared = sum(gpu.total for device, gpu in gpus if device.shares_ram)
        uses = (use(0, RAM, ENGINE_BYTES, max(self.machine.available - shared, 0)), *(gpu for _, gpu in gpus))
        layers, experts = placement
        reading = (
            0 if layers else min(self._widening(settings, context), max(uses[0].ceiling - uses[0].total, 0))
        )
        extras = (sum(map(sum, drafts)), reading, sum(map(sum, seeing)))
        return Estimate(context, replies, layers, uses, experts, draft_layers, *extras)

    def _widening(self, settings: Settings, context: int) -> int:
        """The bytes that a quantised cache grows by while it is held in f16."""
        if not any(map(is_quantised, (settings.cache_type_k, settings.cache_type_v))) or shares_key_and_value(
            self.header
        ):
            return 0
        return max(
            self.shape.kv_bytes(settings.with_type("f16"), context) - self.shape.kv_bytes(settings, context),
            0,
        )


def _parts(
    header: Header,
    shape: Shape,
    settings: Settings,
    context: int,
    replies: int,
    placement: Placement,
    shares: Sequence[Share],
) -> list[_Part]:
    """What one model takes in RAM, and then on each GPU."""
    kv, compute = _buffers(shape, settings, context * replies, replies, on_gpu=placement.gpu_layers > 0)
    borrowed = placing.borrowed_experts(header, placement)
    gpus = [
        _Part(share.weights, round(kv * share.cache), compute * bool(share.layers) + borrowed * (index == 0))
        for index, share in enumerate(shares)
    ]
    uses_cpu = placement != Placement(len(header.layer_sizes))
    ram = _Part(
        max(header.size - sum(gpu.weights for gpu in gpus), 0),
        round(kv * (1 - sum(share.cache for share in shares))),
        shape.vocabulary * VOCABULARY_ENTRY_BYTES + compute * uses_cpu,
    )
    return [ram, *gpus]


def _buffers(shape: Shape, settings: Settings, tokens: int, replies: int, *, on_gpu: bool) -> tuple[int, int]:
    """The bytes of a context's KV cache, and of its compute buffers."""
    # On a CPU, only the part of the compute buffers that a batch touches takes up memory.
    longest = CPU_BATCH if settings.flash_attn == "off" else USUAL_BATCH
    batch = min(settings.batches[1], USUAL_BATCH * 8 if on_gpu else settings.batch_size or longest)
    compute = shape.compute_bytes(settings, tokens, batch)
    if settings.flash_attn == "auto" and not on_gpu and not is_quantised(settings.cache_type_v):
        # The engine moves between the two attention paths, so there must be room for either.
        settings = replace(settings, flash_attn="off")
        compute = max(compute, shape.compute_bytes(settings, tokens, min(batch, PLAIN_BATCH)))
    return shape.kv_bytes(settings, tokens, replies), compute


def _largest(estimate: Callable[[int], Estimate]) -> int:
    """The largest context size whose estimate fits, or 0 if none does."""
    sizes = range(CONTEXT_STEP, int(RANGES["ctx_size"].high) + 1, CONTEXT_STEP)
    return bisect_left(sizes, True, key=lambda size: not estimate(size).fits) * CONTEXT_STEP


def _bytes(settings: Settings, side: str) -> int:
    return CACHE_TYPES[getattr(settings, side)]
