"""Decides which of a model's weights go on the GPUs, and works out what each GPU then holds."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

from warmchat.models.header import Header
from warmchat.settings.values import FIRST_AUTO_CONTEXT, Settings

USEFUL_CONTEXT = 16384  # the Auto context that a GPU leaves room for
WHOLE_MODEL_CONTEXT = 8192  # room for this much is enough if it keeps the whole model on the GPUs
KEPT_LAYERS = 0.75  # at least this share of the layers stays on the GPUs while room is made


class Placement(NamedTuple):
    """The values of llama.cpp's `--n-gpu-layers` and `--n-cpu-moe` that a model is loaded with."""

    gpu_layers: int = 0  # counted from the output backwards
    cpu_experts: int = 0  # the experts of this many layers stay in RAM, counted from the first


class Share(NamedTuple):
    """The part of a model that one GPU holds."""

    layers: int  # including the output
    weights: int  # bytes
    cache: float  # the fraction of the KV cache


def candidates(header: Header, settings: Settings) -> list[Placement]:
    """The placements that the settings allow, the fastest first.

    Experts leave the GPUs before any layer does. A token uses few of them, but all of attention.
    """
    everything = len(header.layer_sizes)
    layers = (
        range(everything, -1, -1) if settings.n_gpu_layers < 0 else [min(settings.n_gpu_layers, everything)]
    )
    most = everything - 1 if any(header.expert_sizes) else 0
    experts = range(most + 1) if settings.n_cpu_moe < 0 else [min(settings.n_cpu_moe, most)]
    pairs = [(layers[0], count) for count in experts] + [(count, experts[-1]) for count in layers[1:]]
    return [Placement(*pair) if pair[0] else Placement() for pair in pairs]


def fastest_fitting(
    options: Sequence[Placement], fits: Callable[[Placement, int], bool], tokens: int
) -> Placement:
    """The first placement that `fits` with a context of `tokens`, or else the last.

    Each needs less GPU memory than the one before, except that the first borrows no experts.
    """
    if fits(options[0], tokens):
        return options[0]
    return options[bisect_left(options, True, hi=len(options) - 1, key=lambda each: fits(each, tokens))]


def for_auto_context(options: Sequence[Placement], fits: Callable[[Placement, int], bool]) -> Placement:
    """The placement that leaves an Auto context room to grow, without giving up too much speed for it."""
    if fits(options[0], WHOLE_MODEL_CONTEXT):
        return options[0]
    fewest = ceil(fastest_fitting(options, fits, FIRST_AUTO_CONTEXT).gpu_layers * KEPT_LAYERS)
    return fastest_fitting([each for each in options if each.gpu_layers >= fewest], fits, USEFUL_CONTEXT)


def shares(header: Header, placement: Placement, free: Sequence[int]) -> list[Share]:
    """What each GPU holds. Like llama.cpp, this splits the layers in proportion to the `free` bytes."""
    sizes, count = header.layer_sizes, placement.gpu_layers
    ends = list(accumulate((max(each, 1) for each in free), initial=0))
    bounds = [len(sizes) - count + ceil(count * end / (ends[-1] or 1)) for end in ends]
    in_ram, blocks = header.expert_sizes[: placement.cpu_experts], len(sizes) - 1
    return [
        Share(
            end - start,
            sum(sizes[start:end]) - sum(in_ram[start:end]),
            len(range(start, min(end, blocks))) / (blocks or 1),
        )
        for start, end in pairwise(bounds)
    ]


def borrowed_experts(header: Header, placement: Placement) -> int:
    """The bytes to allow on the first GPU for experts that are in RAM.

    llama.cpp copies their tensors there in turn to prefill a batch. One layer's is a generous allowance.
    """
    in_ram = max(placement.cpu_experts, len(header.layer_sizes) - placement.gpu_layers)
    return max(header.expert_sizes[:in_ram], default=0) if placement.gpu_layers else 0
