"""Finds settings that cannot work, or have no effect, with a model or on this computer, and says why."""

from collections.abc import Iterable

from warmchat.base.i18n import tr
from warmchat.base.units import format_size
from warmchat.models import memory
from warmchat.models.header import Header
from warmchat.models.shape import Shape
from warmchat.settings.values import CACHE_BLOCK, CACHE_TYPES, NEEDS_FLASH_ATTENTION, Settings, is_quantised

FP8 = "f8_e4m3"
# llama.cpp aborts when one of these backends has to write a cache of one of its types.
UNWRITABLE = {
    **dict.fromkeys(("MTL", "Vulkan", "SYCL"), frozenset({FP8})),
    "OpenCL": frozenset(CACHE_TYPES) - {"f32", "f16", "q8_0", "q4_0"},
}
# These have no flash attention for the type, so llama.cpp would copy the cache to the CPU in every step.
UNREADABLE = dict.fromkeys(("CUDA", "ROCm", "MUSA"), frozenset({"iq4_nl"}))
BACKEND_NAMES = {"MTL": "Metal"}


def cache_type_problem(
    header: Header, shape: Shape | None, settings: Settings, devices: Iterable[memory.Device] = ()
) -> str | None:
    """Say why the cache types cannot work with this model, or return None if they can.

    `devices` are the GPUs that would hold some of the cache. `Planner.cache_type_problem` knows which.
    Check this before loading: llama.cpp aborts on some of these cases instead of returning an error.
    """
    types = (settings.cache_type_k, settings.cache_type_v)
    if settings.lacks_flash_attention:
        return tr(NEEDS_FLASH_ATTENTION, types[1])
    if shape and not shape.caches:
        return None
    windowed = (header.get("attention.key_length_swa", 0), header.get("attention.value_length_swa", 0))
    for sizes in (header.head_sizes or (), windowed):
        for size, cache_type in zip(sizes, types, strict=False):
            if is_quantised(cache_type) and size % CACHE_BLOCK:
                return tr(
                    "A {} cache needs a head size divisible by 32, and this model's is {}.", cache_type, size
                )
    if FP8 in types and shape and not shape.takes_fp8:
        return tr("llama.cpp has no {} cache for this kind of model.", FP8)
    if types[0] != types[1] and shares_key_and_value(header):
        return tr("This model keeps K and V in one cache, so both need the same type.")
    problems = (_backend_problem(device.backend, cache_type) for device in devices for cache_type in types)
    return next(filter(None, problems), None)


def _backend_problem(backend: str, cache_type: str) -> str | None:
    name = BACKEND_NAMES.get(backend, backend)
    if cache_type in UNWRITABLE.get(backend, ()):
        return tr("llama.cpp cannot keep a cache of type {} on a {} GPU.", cache_type, name)
    if cache_type in UNREADABLE.get(backend, ()):
        return tr("llama.cpp has no flash attention for a cache of type {} on a {} GPU.", cache_type, name)
    return None


def shares_key_and_value(header: Header) -> bool:
    """Whether the model uses multi-head latent attention (MLA), which keeps K and V in one cache."""
    return bool(header.get("attention.key_length_mla"))


def settings_without_effect(header: Header, shape: Shape, settings: Settings) -> dict[str, str]:
    """Map the name of each setting that would have no effect to the reason."""
    types, rope = ("cache_type_k", "cache_type_v"), ("rope_scaling", "rope_scale", "rope_freq_base")
    dry, gpu = ("dry_base", "dry_allowed_length"), ("n_gpu_layers", "n_cpu_moe")
    cases = (
        (not shape.caches, (*types, "flash_attn"), tr("This model has no attention, and so no KV cache.")),
        (
            shares_key_and_value(header),
            types[1:],
            tr("This model keeps V in its K cache, which sets the type."),
        ),
        (not settings.n_gpu_layers, gpu[1:], tr("It has no effect while GPU layers is 0.")),
        (not shape.has_gpu, gpu, tr("llama.cpp has found no GPU, or was built without one.")),
        (not any(header.expert_sizes), gpu[1:], tr("This model is not a mixture of experts.")),
        (
            settings.rope_scaling == "none",
            rope[1:2],
            tr("The factor has no effect while RoPE scaling is off."),
        ),
        (not shape.has_rope, rope, tr("This model does not use RoPE.")),
        (not shape.batches_replies, ("parallel",), tr("This kind of model writes one reply at a time.")),
        (not settings.dry_multiplier, dry, tr("It has no effect while DRY strength is 0.")),
    )
    return {name: reason for applies, names, reason in cases if applies for name in names}


def mlock_problem(header: Header) -> str | None:
    """Say why the model cannot be locked in RAM, or return None if it can."""
    if (limit := memory.lockable()) < header.size:
        return tr("The system lets a program lock only {}; raise it with ulimit -l.", format_size(limit))
    return None
