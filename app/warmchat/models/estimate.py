"""Estimates how much RAM and GPU memory a model needs, without loading it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from warmchat.base.i18n import tr
from warmchat.models.header import Header
from warmchat.models.memory import Machine
from warmchat.models.setting_checks import cache_type_problem
from warmchat.models.shape import Shape
from warmchat.settings.values import CACHE_TYPES, FIRST_AUTO_CONTEXT, RANGES, USUAL_BATCH, Settings

RAM = "RAM"
CONTEXT_STEP, SMALLEST_AUTO_CONTEXT = 256, 2048
CPU_BATCH = 128
ENGINE_BYTES = 85 * 2**20  # Python, the libraries, and cache segments that are waiting to be written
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

    @property
    def fits(self) -> bool:
        return all(use.fits for use in self.uses)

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
class Planner:
    """Estimates one model's memory on one machine, and finds the context sizes and settings that fit."""

    header: Header
    shape: Shape
    machine: Machine

    def estimate(self, settings: Settings, context: int = 0) -> Estimate:
        """Estimate the memory in use when the context is full.

        An Auto context is taken to be `context` tokens, or its starting size if that is 0. Auto GPU layers
        means as many layers as fit on the GPUs.
        """
        context = settings.ctx_size or context or self.first_context(settings)
        if settings.n_gpu_layers >= 0 or not self.machine.devices:
            return self._estimate(settings, context, settings.n_gpu_layers)
        tried = (self._estimate(settings, context, count) for count in range(self._layers + 1, 0, -1))
        fitting = (each for each in tried if all(use.fits for use in each.uses[1:]))
        return next(fitting, None) or self._estimate(settings, context, 0)

    def largest_context(self, settings: Settings) -> int:
        """The largest context that fits under the memory ceiling, or 0 if none does."""
        sizes = range(CONTEXT_STEP, int(RANGES["ctx_size"].high) + 1, CONTEXT_STEP)
        count = bisect_left(
            sizes, True, key=lambda size: not self.estimate(replace(settings, ctx_size=size)).fits
        )
        return count * CONTEXT_STEP

    def first_context(self, settings: Settings) -> int:
        """The size that the context starts with. An Auto context starts small and grows with the chat."""
        return settings.ctx_size or min(FIRST_AUTO_CONTEXT, self._auto_limit(settings))

    def auto_limit(self, settings: Settings) -> int:
        """The size that an Auto context may grow to, keeping the GPU layers chosen for its starting size."""
        settings = replace(settings, ctx_size=0)
        return self._auto_limit(replace(settings, n_gpu_layers=self.estimate(settings).gpu_layers))

    def remedies(self, settings: Settings, context: int = 0) -> list[Remedy]:
        """Changes that save memory, the least harmful first, or none if the settings already fit.

        One change alone may not be enough.
        """
        now = self.estimate(settings, context)
        offers = (
            Remedy(text, changes, self.estimate(replace(settings, **changes), now.context))
            for text, changes in self._savings(settings, now)
            if not cache_type_problem(self.header, self.shape, replace(settings, **changes))
        )
        return [] if now.fits else [offer for offer in offers if offer.estimate.sum("kv") < now.sum("kv")]

    @property
    def _layers(self) -> int:
        return int(self.header.get("block_count", 0))

    def _auto_limit(self, settings: Settings) -> int:
        """Auto never grows far enough for LongRoPE to take effect, as that would change the fingerprint."""
        trained = self.header.long_rope_above or settings.reach(self.header.trained_length)
        return min(trained or FIRST_AUTO_CONTEXT, max(self.largest_context(settings), SMALLEST_AUTO_CONTEXT))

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

    def _estimate(self, settings: Settings, context: int, gpu_layers: int) -> Estimate:
        shape, devices = self.shape, self.machine.devices
        replies = (settings.parallel or 1) if shape.batches_replies else 1
        places = self._places(gpu_layers if devices else 0)
        on_gpu = sum(map(bool, places))
        kv = shape.kv_bytes(settings, context * replies, replies)
        # On a CPU, only the part of the compute buffers that a batch touches takes up memory.
        batch = min(settings.batches[1], USUAL_BATCH * 8 if on_gpu else settings.batch_size or CPU_BATCH)
        compute = shape.compute_bytes(settings, context * replies, batch)

        def use(number: int, name: str, weights: int, working: int, available: int) -> Use:
            share = places[:-1].count(number) / self._layers if self._layers else number == 0
            ceiling = available * settings.memory_ceiling // 100
            return Use(name, weights, round(kv * share), working, available, ceiling)

        gpus = [
            use(number, device.name, self._weights(places, number), compute + DRIVER_BYTES, device.available)
            for number, device in enumerate(devices, 1)
            if number in places
        ]
        shared = sum(gpu.total for gpu in gpus if any(d.shares_ram and d.name == gpu.name for d in devices))
        working = ENGINE_BYTES + shape.vocabulary * VOCABULARY_ENTRY_BYTES + compute * (0 in places)
        weights = self.header.size - sum(gpu.weights for gpu in gpus)
        ram = use(0, RAM, max(weights, 0), working, max(self.machine.available - shared, 0))
        return Estimate(context, replies, on_gpu, (ram, *gpus))

    def _places(self, gpu_layers: int) -> list[int]:
        """The device number of each layer and then of the output; 0 is RAM.

        Like llama.cpp, this splits the layers among the GPUs in proportion to their free memory.
        """
        count = min(gpu_layers, self._layers + 1)
        ends = list(accumulate(max(device.available, 1) for device in self.machine.devices))
        dealt = [1 + bisect_right(ends, ends[-1] * index / count) for index in range(count)]
        return [0] * (self._layers + 1 - count) + dealt

    def _weights(self, places: list[int], number: int) -> int:
        return sum(
            size for size, place in zip(self.header.layer_sizes, places, strict=True) if place == number
        )


def _bytes(settings: Settings, side: str) -> int:
    return CACHE_TYPES[getattr(settings, side)]
