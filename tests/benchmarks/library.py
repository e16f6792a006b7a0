"""Listing models, and converting a starter."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import gguf
import numpy as np
import psutil

from tests.benchmarks.page import Page, table
from tests.benchmarks.report import DOCS
from tests.benchmarks.timing import milliseconds
from tests.support import downloads
from warmchat.base.errors import CancelledError
from warmchat.base.paths import Paths
from warmchat.chat.app import App
from warmchat.models.catalogue import catalogue
from warmchat.models.header import read_header
from warmchat.models.store import ModelStore

MODELS, VOCABULARY, TENSORS, RUNS = 100, 250_000, 400, 5


def measure():
    with TemporaryDirectory() as folder:
        lines = [*_listing(Path(folder)), *(_converting(Path(folder), kind) for kind in ("Q8_0", "Q4_K_M"))]
    click.echo(text := table(["Work", "Target", "Measured"], lines))
    page = Page(DOCS / "models.md")
    page.put("library", text)
    page.save()


def _listing(folder):
    (models := folder / "many").mkdir()
    data = _large_header(folder / "one.gguf").read_bytes()
    for number in range(MODELS):
        (models / f"model-{number}.gguf").write_bytes(data)
    with closing(App(Paths.under(folder / "home"))) as app:
        app.library.add(models)
        room = app.planning.room()
        assert sum(each.source == "Added" and not each.problem for each in app.library.listed(room)) == MODELS
        listing = median(milliseconds(lambda: app.library.listed(room)) for _ in range(RUNS))
    one = median(milliseconds(lambda: read_header(folder / "one.gguf")) for _ in range(RUNS))
    yield [f"Listing {MODELS} models, each with {VOCABULARY:,} tokens", "1,000 ms", f"{listing:,.0f} ms"]
    yield ["Reading one such header in full", "under 1,000 ms", f"{one:,.0f} ms"]


def _large_header(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"word{number:x}" for number in range(VOCABULARY)])
    writer.add_token_types([1] * VOCABULARY)
    writer.add_token_merges([f"word{number:x} end" for number in range(VOCABULARY)])
    writer.add_eos_token_id(2)
    for number in range(TENSORS):
        writer.add_tensor(f"blk.{number}.attn_q.weight", np.zeros((2, 32), np.float32))
    for write in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file):
        write()
    writer.close()
    return path


def _converting(folder, kind):
    """The real command, with its download in place."""
    entry, paths, peak = catalogue()["smollm2-1.7b"], Paths.under(folder / kind), 0
    with suppress(CancelledError), ModelStore(paths.models).working_on(entry) as work:
        for file in downloads.smollm_sources(entry.name).iterdir():
            (work / file.name).symlink_to(file)
        raise CancelledError
    command = [sys.executable, "-m", "warmchat", "models", "get", entry.name, "--quant", kind]
    with psutil.Popen(
        command, env=os.environ | {"WARMCHAT_HOME": str(paths.data)}, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.02)
    assert process.returncode == 0
    return [f"Peak memory while converting the 3.4 GB starter to {kind}", "", f"{peak / 1e6:,.0f} MB"]
