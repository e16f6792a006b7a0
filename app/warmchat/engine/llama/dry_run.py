"""Measures a model's memory needs from llama.cpp's log, in a dry run that loads no weights."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import llama_cpp as ll

from warmchat.base.errors import LoadError
from warmchat.engine.llama import native
from warmchat.engine.llama.context import parameters_for
from warmchat.engine.llama.model import Model
from warmchat.models.header import Header
from warmchat.models.known_shapes import KnownShapes
from warmchat.models.setting_checks import FP8
from warmchat.models.shape import LARGE_CONTEXT, SMALL_CONTEXT, Cache, Shape
from warmchat.settings.values import Settings

MIB = 2**20
MANY = 64  # sequences; the log rounds to a hundredth of a MiB, which is too coarse for a single one
KV_LINE = re.compile(r"(creating +SWA)|\( *(\d+) cells.*K \(f16\): +([\d.]+) MiB, V \(f16\): +([\d.]+) MiB")
STATE_LINE = re.compile(r"size = +([\d.]+) MiB \(.*rs_seq")
COMPUTE_LINE = re.compile(r"compute buffer size = +([\d.]+) MiB")
FUSED, UNFUSED = Settings(flash_attn="on"), Settings(flash_attn="off")


def shape_of(header: Header, known: KnownShapes) -> Shape:
    if not (shape := known.get(header)):
        known.put(header, shape := _measure(header))
    return replace(shape, has_gpu=bool(native.devices()))


def _measure(header: Header) -> Shape:
    with native.listening() as log:
        model = Model(header, 0, lambda _: None, dry=True)
    with closing(model):
        fused, unfused = (_set_up(model, settings, LARGE_CONTEXT, MANY) for settings in (FUSED, UNFUSED))
        return Shape(
            caches=tuple(_caches(model, fused, unfused)),
            state_bytes=round(sum(map(float, STATE_LINE.findall(fused))) * MIB / MANY),
            vocabulary=model.vocabulary_size,
            compute=_compute(model, FUSED),
            unfused_compute=_compute(model, UNFUSED),
            has_scratch=model.rules.has_cells,
            batches_replies=model.rules.can_batch,
            has_rope=ll.llama_model_rope_type(model.handle) != ll.LLAMA_ROPE_TYPE_NONE,
            takes_fp8=_takes(model, FUSED.with_type(FP8)),
            repacks=any("REPACK model buffer" in line for line in log.lines),
            has_gpu=bool(native.devices()),
        )


def _set_up(model: Model, settings: Settings, cells: int, sequences: int) -> str:
    """Create and free a context, and return what llama.cpp logged."""
    with native.listening(quietly=True) as log:
        if not (handle := ll.llama_init_from_model(model.handle, parameters_for(settings, cells, sequences))):
            raise LoadError("llama.cpp could not set up {}: {}.", model.header.shards[0], log.cause())
        ll.llama_free(handle)
    return "".join(log.lines)


def _takes(model: Model, settings: Settings) -> bool:
    """Whether llama.cpp can create a context with these settings."""
    try:
        return bool(_set_up(model, settings, SMALL_CONTEXT, 1))
    except LoadError:
        return False


def _compute(model: Model, settings: Settings) -> tuple[int, int]:
    """The bytes of compute buffer that a small and a large context need."""
    logs = (
        _set_up(model, settings, cells, 1 + model.rules.has_cells) for cells in (SMALL_CONTEXT, LARGE_CONTEXT)
    )
    small, large = (round(sum(map(float, COMPUTE_LINE.findall(log))) * MIB) for log in logs)
    return small, large


def _caches(model: Model, fused: str, unfused: str) -> Iterator[Cache]:
    """Parse each KV cache's size from the logs of runs with flash attention (`fused`) and without."""
    window, windowed = model.window or model.header.get("attention.sliding_window", 0), False
    for (announced, cells, key, value), (*_, padded) in zip(
        KV_LINE.findall(fused), KV_LINE.findall(unfused), strict=True
    ):
        if not announced and float(key):
            keys, values, unfused_values = (
                round(float(mib) * MIB / 2 / int(cells)) for mib in (key, value, padded)
            )
            yield Cache(keys, values, unfused_values, window * windowed, int(cells) / LARGE_CONTEXT)
        windowed = bool(announced)
