"""Planning for GPUs, experts and draft models. The GPUs are made up, and so are the large models."""

import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tests.support.tiny_models import make_model
from warmchat.engine.llama import native
from warmchat.engine.llama.context import Context, Run
from warmchat.engine.llama.model import Model
from warmchat.models.estimate import DRIVER_BYTES, PLAIN_BATCH, Draft, Planner
from warmchat.models.header import Header, read_header
from warmchat.models.memory import Device, Machine
from warmchat.models.setting_checks import settings_without_effect
from warmchat.models.shape import Cache, Shape
from warmchat.settings.values import CACHE_TYPES, Settings

MIB, GIB = 2**20, 2**30
AUTO, DRAFTING = Settings(), Settings(model_draft="draft")


def made_up(layers, dense, experts=0, *, kv_heads=8, head=128, trained=131072):
    """A model with so many MiB of dense weights and of experts in each layer."""
    tensors = {"token_embd.weight": 2 * dense * MIB, "output.weight": 3 * dense * MIB}
    for layer in range(layers):
        tensors[f"blk.{layer}.attn_q.weight"] = dense * MIB
        tensors[f"blk.{layer}.ffn_up_exps.weight"] = experts * MIB
    values = {
        "block_count": layers, "context_length": trained, "embedding_length": 32 * head,
        "attention.head_count": 32, "attention.head_count_kv": kv_heads,
    }  # fmt: skip
    metadata = {"general.architecture": "llama"} | {f"llama.{key}": value for key, value in values.items()}
    header = Header((), sum(tensors.values()), "", metadata, tensors)
    return header, replace(Shape.guessed(header), has_gpu=True)


DENSE, MIXTURE = made_up(32, 128), made_up(48, 12, 350, kv_heads=4)
DRAFT = Draft("draft", *made_up(16, 32, head=64))


def on(model, *gibibytes, ram=64, backend="CUDA", draft=DRAFT):
    cards = tuple(Device(f"Card {n}", int(size * GIB), False, backend) for n, size in enumerate(gibibytes))
    return Planner(*model, Machine(int(ram * GIB), cards), draft)


def test_auto_layers_leave_room_for_a_useful_context():
    planner = on(DENSE, 6)
    layers = planner.placement(AUTO).gpu_layers
    assert planner.auto_limit(AUTO) >= 16384 > planner.auto_limit(Settings(n_gpu_layers=layers + 1))
    filled = planner.placement(Settings(ctx_size=4096)).gpu_layers
    assert planner.auto_limit(Settings(n_gpu_layers=filled)) < 6000


def test_the_whole_model_stays_on_the_gpu_if_that_leaves_8192_tokens():
    planner = on(DENSE, 7)
    assert planner.placement(AUTO) == (33, 0)
    assert 8192 <= planner.auto_limit(AUTO) < 16384


def test_a_large_cache_costs_at_most_a_quarter_of_the_layers():
    planner = on(made_up(32, 128, kv_heads=32), 6)
    layers = [planner.placement(Settings(ctx_size=size)).gpu_layers for size in (4096, 0, 16384)]
    assert layers == [24, 18, 12]


def test_no_room_is_left_beyond_the_training_length():
    planner = on(made_up(32, 128, trained=2048), 4)
    assert planner.placement(AUTO) == planner.placement(Settings(ctx_size=2048))


@examples(max_examples=40)
@given(
    model=st.sampled_from([DENSE, MIXTURE]),
    cards=st.lists(st.floats(0, 30), min_size=1, max_size=3),
    ram=st.floats(1, 64),
    settings=st.sampled_from([AUTO, DRAFTING]),
)
def test_the_placement_holds_whatever_ram_is_free_and_however_far_auto_grows(model, cards, ram, settings):
    planner = on(model, *cards, ram=ram)
    limit = planner.auto_limit(settings)
    first, full = planner.estimate(settings), planner.estimate(settings, limit)
    assert (full.gpu_layers, full.cpu_experts) == on(model, *cards).placement(AUTO)
    assert (first.gpu_layers, first.draft_gpu_layers) == (full.gpu_layers, full.draft_gpu_layers)
    assert all(use.fits for use in full.uses[1:])
    assert full.sum("weights") == model[0].size + DRAFT.header.size * bool(settings.model_draft)


def test_experts_leave_the_gpu_before_attention_and_the_cache_do():
    planner, settings = on(MIXTURE, 8), Settings(ctx_size=16384)
    estimate = planner.estimate(settings)
    ram, card = estimate.uses
    assert (estimate.gpu_layers, estimate.cpu_experts, estimate.fits) == (49, 37, True)
    assert (ram.weights, ram.kv, card.kv) == ((37 * 350 + 24) * MIB, 0, 1536 * MIB)
    assert card.working == MIXTURE[1].compute_bytes(settings, 16384, 512) + DRIVER_BYTES + 350 * MIB
    assert not planner.estimate(replace(settings, n_gpu_layers=49, n_cpu_moe=36)).fits
    assert planner.placement(AUTO) == (49, 37)


@pytest.mark.parametrize(
    ("model", "cards", "changes", "expected"),
    [
        (MIXTURE, [32], {}, (49, 0)),
        (MIXTURE, [32], {"n_cpu_moe": 5}, (49, 5)),
        (MIXTURE, [32], {"n_cpu_moe": 999}, (49, 48)),
        (MIXTURE, [32], {"n_gpu_layers": 0, "n_cpu_moe": 5}, (0, 0)),
        (MIXTURE, [8], {"n_cpu_moe": 0}, (17, 0)),
        (MIXTURE, [8], {"n_gpu_layers": 10}, (10, 0)),
        (MIXTURE, [1.5], {}, (27, 48)),
        (MIXTURE, [], {"n_gpu_layers": 10, "n_cpu_moe": 5}, (0, 0)),
        (DENSE, [32], {"n_cpu_moe": 5}, (33, 0)),
    ],
)
def test_given_values_are_obeyed_and_auto_finds_the_rest(model, cards, changes, expected):
    assert on(model, *cards).placement(Settings(ctx_size=4096, **changes)) == expected


def test_the_experts_setting_says_when_it_has_no_effect():
    header, shape = MIXTURE
    assert "n_cpu_moe" not in settings_without_effect(header, shape, AUTO)
    assert "not a mixture" in settings_without_effect(*DENSE, AUTO)["n_cpu_moe"]
    assert "no GPU" in settings_without_effect(header, replace(shape, has_gpu=False), AUTO)["n_cpu_moe"]
    assert "GPU layers is 0" in settings_without_effect(header, shape, Settings(n_gpu_layers=0))["n_cpu_moe"]


def test_llama_cpp_keeps_the_planned_experts_in_ram_and_the_logits_are_the_same(tmp_path):
    header = read_header(make_model(tmp_path / "mixture.gguf", layers=12, experts=4))

    def load(cpu_experts):
        with native.listening(quietly=True) as log:
            model = Model(header, 0, lambda _: None, cpu_experts=cpu_experts)
        with closing(model), closing(Context(model, AUTO, 256, 1)) as context:
            context.use_threads(1)
            logits = context.decode([Run(0, 0, list(range(10, 40)), 1)])[0][0].copy()
        return set(re.findall(r"tensor (\S+) .* overridden to CPU", "".join(log.lines))), logits

    (untouched, usual), (moved, logits) = load(0), load(2)
    assert not untouched
    assert moved == {f"blk.{n}.ffn_{name}_exps.weight" for n in (0, 1) for name in ("up", "gate", "down")}
    assert sum(header.tensors[name] for name in moved) == sum(header.expert_sizes[:2])
    assert np.ptp(usual) > 1
    assert np.array_equal(logits, usual)


@pytest.mark.parametrize(
    ("backend", "name", "refused"),
    [
        ("MTL", "Metal", "f8_e4m3"),
        ("Vulkan", "Vulkan", "f8_e4m3"),
        ("SYCL", "SYCL", "f8_e4m3"),
        ("CUDA", "CUDA", "iq4_nl"),
        ("ROCm", "ROCm", "iq4_nl"),
    ],
)
def test_a_type_is_refused_only_where_its_cache_would_be_on_a_gpu_that_lacks_it(backend, name, refused):
    planner = on(DENSE, 24, backend=backend)
    assert [each for each in CACHE_TYPES if planner.cache_type_problem(AUTO.with_type(each))] == [refused]
    for side in ("cache_type_k", "cache_type_v"):
        settings = Settings(**{side: refused})
        assert f"{refused} on a {name} GPU" in planner.cache_type_problem(replace(settings, n_gpu_layers=2))
        assert not planner.cache_type_problem(replace(settings, n_gpu_layers=1))  # the output has no cache
        assert not on(DENSE, 0.1, backend=backend).cache_type_problem(settings)


def test_a_draft_model_is_kept_from_a_cache_type_that_would_abort():
    planner = on(DENSE, draft=Draft("draft", *made_up(4, 8, head=80)))
    assert (
        planner.estimate(DRAFTING).draft_bytes > planner.estimate(DRAFTING.with_type("q8_0")).draft_bytes == 0
    )
    planner, settings = on(DENSE, 24, backend="Vulkan"), replace(DRAFTING, n_gpu_layers=1)
    assert [planner.draft_gpu_layers(settings.with_type(each)) for each in ("f16", "f8_e4m3")] == [17, 0]


def test_a_draft_model_counts_with_one_context_and_auto_leaves_room_for_it():
    planner, settings = on(DENSE, ram=10), Settings(ctx_size=4096, parallel=2)
    alone, both = planner.estimate(settings), planner.estimate(replace(settings, model_draft="draft"))
    added = {part: both.sum(part) - alone.sum(part) for part in ("weights", "kv", "working")}
    assert (added["weights"], added["kv"], added["working"] > 0) == (DRAFT.header.size, 128 * MIB, True)
    assert (alone.draft_bytes, both.draft_bytes) == (0, sum(added.values()))
    assert planner.estimate(replace(settings, model_draft="draft", spec_type="none")) == alone
    limit = planner.auto_limit(DRAFTING)
    assert planner.estimate(DRAFTING, limit).fits
    assert not planner.estimate(DRAFTING, limit + 256).fits
    assert limit < planner.auto_limit(AUTO)


def test_a_draft_model_gets_the_room_that_is_left_on_the_gpu():
    none, some, every = (on(DENSE, size).draft_gpu_layers(DRAFTING) for size in (7, 9, 12))
    assert 0 == none < some < every == 17
    assert on(DENSE, 9).auto_limit(DRAFTING) >= 16384
    assert on(DENSE, 12).draft_gpu_layers(replace(DRAFTING, n_gpu_layers=0)) == 0


def test_auto_flash_attention_on_a_cpu_has_room_for_either_path():
    header, shape = DENSE
    model = header, replace(shape, caches=(Cache(1024, 1024, 2048),))

    def needs(*cards, **changes):
        estimate = on(model, *cards).estimate(Settings(**{"ctx_size": 65536} | changes))
        return estimate.sum("kv"), estimate.sum("working")

    assert needs() == needs(flash_attn="off", batch_size=PLAIN_BATCH)
    assert all(np.greater(needs(), needs(flash_attn="on")))
    assert needs(cache_type_v="q8_0") == needs(cache_type_v="q8_0", flash_attn="on")
    assert needs(24) == needs(24, flash_attn="on")
    model = header, replace(shape, unfused_compute=shape.compute)
    assert needs() == needs(flash_attn="on")
