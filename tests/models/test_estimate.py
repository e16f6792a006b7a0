import ctypes
import re
from contextlib import closing
from dataclasses import replace
from itertools import product

import llama_cpp as ll
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.tiny_models import make_hollow_llama_2_7b, make_model
from warmchat.engine.llama import native
from warmchat.engine.llama.context import Context
from warmchat.engine.llama.dry_run import shape_of
from warmchat.engine.llama.model import Model
from warmchat.models.estimate import Planner
from warmchat.models.header import read_header
from warmchat.models.known_shapes import KnownShapes
from warmchat.models.memory import Device, Machine
from warmchat.models.setting_checks import cache_type_problem
from warmchat.models.shape import Shape
from warmchat.settings.values import CACHE_TYPES, Settings

GIB = 2**30
MODELS = {
    "multi-head": {"kv_heads": 4, "group": 1},
    "grouped-query": {"kv_heads": 2, "group": 4},
    "window": {"kind": "window", "kv_heads": 2},
    "hybrid": {"kind": "hybrid", "layers": 30},
    "recurrent": {"kind": "recurrent", "layers": 60},
    "latent": {"kind": "latent"},
}


def plan(path, known, available=16 * GIB):
    header = read_header(path)
    return Planner(header, shape_of(header, KnownShapes(known)), Machine(available))


def allocated(model, settings, cells, replies):
    """The cache bytes that llama.cpp really allocates, from log lines that the estimate does not use."""
    with native.listening() as log:
        Context(model, settings, cells, replies).close()
    return sum(map(float, re.findall(r"(?:KV|RS) buffer size = +([\d.]+)", "".join(log.lines)))) * 2**20


@pytest.fixture(scope="module")
def llama_2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hollow")
    return plan(make_hollow_llama_2_7b(folder / "llama-2-7b.gguf"), folder)


@pytest.mark.parametrize("name", MODELS)
def test_the_kv_figure_is_what_llama_cpp_allocates(tmp_path, name):
    planner = plan(make_model(tmp_path / "model.gguf", **MODELS[name]), tmp_path)
    cases = [Settings(ctx_size=5000).with_type(cache_type) for cache_type in CACHE_TYPES]
    cases += [
        Settings(ctx_size=5000, cache_type_k="q8_0", flash_attn="off"),
        Settings(ctx_size=1000, ubatch_size=128),
    ]
    usable = [each for each in cases if not cache_type_problem(planner.header, planner.shape, each)]
    assert len(usable) >= len(cases) - 2
    with closing(Model(planner.header, 0, lambda _: None)) as model:
        for settings, replies in [*product(usable, [1]), *product(usable[:2], [2, 3, 8])]:
            estimate = planner.estimate(replace(settings, parallel=replies))
            real = allocated(model, settings, settings.ctx_size * replies, replies)
            assert estimate.sum("kv") == pytest.approx(real, rel=0.01)


@pytest.mark.parametrize("kind", ["window", "hybrid"])
def test_replies_that_run_together_get_the_pool_that_was_planned(drive, tiny, tmp_path, kind):
    chat = drive(kind, ctx_size=3000, parallel=3, max_tokens=30)
    chat.together(*(chat.turn(text, new=True) for text in ("One", "Two", "Three")), after=2)
    context = chat.slot.context
    real = allocated(context.model, chat.settings, context.cells, context.sequences)
    assert plan(tiny[kind], tmp_path).estimate(chat.settings).sum("kv") == pytest.approx(real, rel=0.01)


def test_a_llama_2_7b_takes_a_gibibyte_at_2048_tokens_and_its_weights_are_left_alone(llama_2, tmp_path):
    process = psutil.Process()
    read, resident = process.io_counters().read_chars, process.memory_info().rss
    planner = plan(llama_2.header.shards[0], tmp_path)
    assert (
        process.io_counters().read_chars - read + process.memory_info().rss - resident
        < planner.header.size / 50
    )
    assert planner.estimate(Settings(ctx_size=2048)).sum("kv") == GIB
    assert Shape.guessed(planner.header).kv_bytes(Settings(), 2048) == GIB


def test_a_shape_is_measured_once_and_again_if_its_file_is_damaged(tiny, tmp_path, monkeypatch):
    first = plan(tiny["hybrid"], tmp_path).shape
    with monkeypatch.context() as patch:
        patch.delattr(ll, "llama_model_load_from_file")
        assert plan(tiny["hybrid"], tmp_path).shape == first
    (file,) = (tmp_path / "shapes").iterdir()
    file.write_bytes(file.read_bytes().replace(b"128", b"129"))
    assert plan(tiny["hybrid"], tmp_path).shape == first


@given(gibibytes=st.floats(1, 200), ceiling=st.integers(10, 100), parallel=st.integers(0, 8))
def test_the_largest_context_fits_and_the_next_does_not(llama_2, gibibytes, ceiling, parallel):
    planner = replace(llama_2, machine=Machine(int(gibibytes * GIB)))
    settings = Settings(memory_ceiling=ceiling, parallel=parallel)
    largest = planner.largest_context(settings)
    assert not largest or planner.estimate(replace(settings, ctx_size=largest)).fits
    assert not planner.estimate(replace(settings, ctx_size=largest + 256)).fits
    assert planner.auto_limit(settings) == min(max(largest, 2048), 4096)


def test_remedies_come_gentlest_first_and_only_when_needed(llama_2):
    planner, settings = replace(llama_2, machine=Machine(20 * GIB)), Settings(ctx_size=4096, parallel=4)
    remedies = planner.remedies(settings)
    assert [remedy.changes for remedy in remedies] == [
        {"ctx_size": 2048},
        {"cache_type_k": "q8_0", "cache_type_v": "q8_0"},
        {"parallel": 2},
        {"cache_type_k": "q4_0", "cache_type_v": "q4_0"},
    ]
    assert all(
        remedy.estimate.fits == planner.estimate(settings.changed(remedy.changes)).fits for remedy in remedies
    )
    assert planner.remedies(replace(settings, parallel=1)) == []
    cramped = replace(llama_2, machine=Machine(16 * GIB))
    assert [list(remedy.changes) for remedy in cramped.remedies(settings.with_type("q4_0"))] == [
        ["ctx_size"],
        ["parallel"],
    ]


def test_automatic_gpu_layers_are_the_most_that_fit_under_the_ceiling(llama_2):
    cards = (Device("Large", 8 * GIB, False), Device("Small", 4 * GIB, False))
    planner, settings = replace(llama_2, machine=Machine(32 * GIB, cards)), Settings(ctx_size=2048)
    estimate = planner.estimate(settings)
    ram, large, small = estimate.uses
    assert estimate.fits
    assert 15 < estimate.gpu_layers < 33
    assert not planner.estimate(replace(settings, n_gpu_layers=estimate.gpu_layers + 1)).fits
    assert large.weights > small.weights > 0 < ram.weights
    assert (estimate.sum("weights"), estimate.sum("kv")) == (planner.header.size, GIB)
    assert planner.estimate(replace(settings, memory_ceiling=50)).gpu_layers < estimate.gpu_layers


def test_llama_cpp_is_asked_for_its_devices():
    assert bool(native.devices()) == bool(ll.llama_supports_gpu_offload())
    processor = ctypes.c_void_p(native.ggml("ggml_backend_dev_by_type", ctypes.c_void_p)(0))
    assert native._device(processor, integrated=False).backend == "CPU"


@pytest.mark.parametrize(
    ("model", "changes", "reason"),
    [
        ({"head": 80}, {"cache_type_k": "q8_0"}, "this model's is 80"),
        ({"head": 80}, {"cache_type_v": "iq4_nl"}, "this model's is 80"),
        ({"kind": "latent"}, {"cache_type_k": "q8_0"}, "the same type"),
        ({"kind": "latent"}, {"cache_type_k": "f8_e4m3", "cache_type_v": "f8_e4m3"}, "no f8_e4m3 cache"),
    ],
)
def test_what_cannot_work_is_known_beforehand(tmp_path, model, changes, reason):
    planner = plan(make_model(tmp_path / "model.gguf", **model), tmp_path)
    assert reason in cache_type_problem(planner.header, planner.shape, Settings().changed(changes))
