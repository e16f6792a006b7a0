"""The figures of docs/settings.md: the memory estimate, the quality check and the tuner."""

import re
import subprocess
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click

import warmchat_assets
from tests.benchmarks import peer
from tests.benchmarks.material import CONTEXT, Prose, model_file
from tests.benchmarks.ours import Ours
from tests.benchmarks.page import Page, table
from tests.benchmarks.report import DOCS
from warmchat.base.units import format_size
from warmchat.chat.advice import advise_speed, advise_type
from warmchat.engine.llama.dry_run import shape_of
from warmchat.engine.llama.model import Model
from warmchat.engine.trials.quality import compare
from warmchat.engine.trials.trial_slot import TrialContext, TrialSlot
from warmchat.models.header import read_header
from warmchat.models.known_shapes import KnownShapes
from warmchat.settings.labels import listed
from warmchat.settings.values import Settings

PEAKS = (
    ("smollm2-135m", {"ctx_size": 8192}),
    ("smollm2-135m", {"ctx_size": 4096, "flash_attn": "off"}),
    ("smollm2-135m", {"ctx_size": 2048, "cache_type_k": "q8_0", "cache_type_v": "q8_0"}),
    ("smollm2-360m", {"ctx_size": 4096}),
    ("smollm2-1.7b", {"ctx_size": 2048}),
)
SMALL, CHUNK = "smollm2-360m", 512


def estimate(folder):
    lines = []
    for number, (name, changes) in enumerate(PEAKS):
        with closing(Ours(file := model_file(name), folder / str(number))) as ours:
            settings = ours.settings = ours.settings.changed(changes | {"max_tokens": 32, "overflow": "stop"})
            total = ours.app.planning.planner(settings.model).estimate(settings).sum("total")
            with closing(Model(read_header(file), 0, lambda _: None)) as model:
                text = Prose(model.vocabulary).take(settings.ctx_size - 80)
            ours.answer(lambda s=settings, text=text: ours.app.chats.start(s, "", text))
            assert ours.stats.prompt_tokens > settings.ctx_size * 0.95
            peak = ours.peak
        lines.append(
            [file.stem, listed(changes), format_size(total), format_size(peak), f"{total / peak - 1:+.1%}"]
        )
    return table(["Model", "Settings", "Estimate", "Peak", "Error"], lines)


def quality(folder):
    with closing(Ours(model_file(SMALL), folder, ctx_size=CONTEXT)) as ours:
        *_, compared = ours.app.trials.check_quality(ours.settings, None, threading.Event())
        advice = advise_type(compared, ours.app.planning.planner(ours.settings.model), ours.settings)
    lines = [
        [
            result.name, format_size(size), f"{result.divergence:.4f}", f"{result.agreement:.1%}",
            f"{result.right} of {len(result.answers)}", f"{result.repetition:.0%}",
            f"{result.speed.prefill:.0f}", f"{result.speed.generation:.1f}",
        ]
        for result, size in ((verdict.result, verdict.kv_bytes) for verdict in advice.verdicts)
    ]  # fmt: skip
    head = ["Type", "At 8,192 tokens", "KL", "Same top token", "Tasks", "Repetition", "Reads/s", "Writes/s"]
    return table(head, lines)


def divergence(folder):
    """llama-perplexity scores the second half of each of two chunks, so the same positions are taken here."""
    file, text = model_file(SMALL), warmchat_assets.path("quality_text.txt")
    types = [Settings(flash_attn="on").with_type(name) for name in ("f16", "q8_0", "q4_0")]
    ours = [[] for _ in types]
    with closing(Model(header := read_header(file), 0, lambda _: None)) as model:
        lab = TrialContext(
            model, shape_of(header, KnownShapes(folder)), None, None, lambda: True, lambda: False
        )
        tokens = model.vocabulary.tokenize(text.read_text(encoding="utf-8"))
        for start in (0, CHUNK):
            with ExitStack() as stack:
                rigs = [stack.enter_context(closing(TrialSlot(lab, settings, CHUNK))) for settings in types]
                found = _finish(compare(rigs, tokens[start : start + CHUNK], lambda _: None))
            for kept, differences in zip(ours, found, strict=True):
                kept += differences[CHUNK // 2 : -1]
    command = [
        peer.build("llama-perplexity"),
        "-m",
        file,
        "-fa",
        "on",
        "-c",
        CHUNK,
        "-b",
        CHUNK,
        "--chunks",
        2,
    ]
    command += ["--kl-divergence-base", folder / "f16.logits"]
    _output(*command, "-f", text)
    lines = []
    for name, differences in zip(("q8_0", "q4_0"), ours[1:], strict=True):
        log = _output(*command, "--kl-divergence", "-ctk", name, "-ctv", name)
        theirs = re.search(r"Mean +KLD: +([\d.]+) ± +([\d.]+)", log)
        lines.append(
            [
                name,
                f"{fmean(kl for kl, _ in differences):.5f}",
                f"{float(theirs[1]):.5f} ± {float(theirs[2]):.5f}",
            ]
        )
    return table(["Type", "Warmchat", "llama-perplexity"], lines)


def tuning(folder):
    with closing(Ours(model_file(SMALL), folder, ctx_size=CONTEXT)) as ours:
        *_, tuned = ours.app.trials.tune(ours.settings, threading.Event())
    advice = advise_speed(tuned)
    lines = [
        [listed(trial.changes) or "Defaults", f"{trial.speed.prefill:.0f}", f"{trial.speed.generation:.1f}"]
        for trial in advice.trials
        if trial.speed
    ]
    return f"{table([f'At {advice.depth:,} tokens', 'Reads/s', 'Writes/s'], lines)}\n\n> {advice.text}"


PARTS = {part.__name__: part for part in (estimate, quality, divergence, tuning)}


def measure(only=()):
    for name in (name for name in PARTS if not only or name in only):
        with TemporaryDirectory() as folder:
            click.echo(text := PARTS[name](Path(folder)))
        page = Page(DOCS / "settings.md")
        page.put(name, text)
        page.save()


def _finish(steps):
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def _output(*command):
    return subprocess.check_output(list(map(str, command)), stderr=subprocess.STDOUT, text=True)
