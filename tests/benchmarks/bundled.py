"""The desktop bundle beside the build for this processor, through their command lines."""

import json
import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import click

from tests.benchmarks.material import model_file
from tests.benchmarks.page import Page, table
from tests.benchmarks.report import DOCS
from tests.benchmarks.window import WORDS

FOLDER = DOCS.parent / "build" / "frozen" / "warmchat"
PROGRAMS = {"Bundle": [FOLDER / "warmchat"], "Built here": [sys.executable, "-m", "warmchat"]}
RUNS = 5


def measure():
    if not FOLDER.exists():
        click.echo("The bundle is not measured; packaging/bundle.py builds it.")
        return
    samples = {name: [] for name in PROGRAMS}
    for name in list(PROGRAMS) * RUNS:
        samples[name].append(_once(PROGRAMS[name]))
    medians = {name: list(map(median, zip(*runs, strict=True))) for name, runs in samples.items()}
    lines = [
        [name, f"{read:.0f}", f"{written:.1f}", f"{start:.2f} s"]
        for name, (read, written, start) in medians.items()
    ]
    lines.append(["Ratio", *(f"{ours / theirs:.2f}" for ours, theirs in zip(*medians.values(), strict=True))])
    packed = max(file.stat().st_size for file in (DOCS.parent / "dist").glob("*.tar.gz"))
    unpacked = sum(file.lstat().st_size for file in FOLDER.rglob("*"))
    text = table(["", "Prefill, tokens/s", "Generation, tokens/s", "`warmchat list`"], lines)
    click.echo(text := f"{text}\n\nIt is {packed / 1e6:.0f} MB packed, and {unpacked / 1e6:.0f} MB unpacked.")
    page = Page(DOCS / "install.md")
    page.put("bundle", text)
    page.save()


def _once(program):
    with TemporaryDirectory() as home:

        def run(*arguments):
            environment = os.environ | {"WARMCHAT_HOME": home}
            return json.loads(subprocess.check_output([*program, *arguments, "--json"], env=environment))

        text = " ".join(WORDS[:400]) + "\n\nNow write a long story."
        flags = ("--no-cache", "--temp", "0", "--max-tokens", "64", "--spec-type", "none")
        reply = run("ask", "--model", model_file("smollm2-360m"), *flags, text)
        began = time.perf_counter()
        run("list")
        start = time.perf_counter() - began
    return reply["prefilled_tokens"] / reply["ttft_ms"] * 1000, reply["tokens_per_second"], start
