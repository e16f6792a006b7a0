"""Measures Warmchat beside llama-server and rewrites the figures in docs/."""

import json
import shutil
from collections import defaultdict
from contextlib import closing
from statistics import median

import click

from tests.benchmarks import (
    bundled,
    choosing,
    generating,
    importing,
    interference,
    library,
    peer,
    report,
    scaling,
    sizes,
    waiting,
    window,
)
from tests.benchmarks.bench import Bench
from tests.benchmarks.material import MODELS
from tests.support import downloads

ON_BOTH = (
    waiting.cold, waiting.restart, waiting.restore, waiting.typing, waiting.pasting, waiting.stopping,
    generating.prose, generating.four, generating.rewriting, sizes.resident, sizes.fifty_turns,
    waiting.binding,
)  # fmt: skip
ON_THE_FIRST = (scaling.growth, scaling.shared_prompt, scaling.recomputing, sizes.large_state)
PARTS = {part.__name__: part for part in (*ON_BOTH, *ON_THE_FIRST)}
APART = {
    "window": window.measure,
    "library": library.measure,
    "import": importing.measure,
    "interference": interference.measure,
    "bundle": bundled.measure,
}
FOLDER = downloads.FOLDER / "benchmark"
SAMPLES = FOLDER / "samples.json"


@click.command(help=__doc__)
@click.option("--model", "models", type=click.Choice(MODELS), multiple=True, default=list(MODELS))
@click.option(
    "--only",
    type=click.Choice([*PARTS, *choosing.PARTS, *APART]),
    multiple=True,
    help="Keep the other figures as they are.",
)
@click.option("--runs", type=click.IntRange(1), help="By default 3, and 2 on the larger model.")
def main(models, only, runs):
    if not only or PARTS.keys() & only:
        _beside_the_server(models, only, runs)
    choosing.measure(only)
    for name, measure in APART.items():
        if not only or name in only:
            measure()


def _beside_the_server(models, only, runs):
    peer.build()
    samples = json.loads(SAMPLES.read_text()) if SAMPLES.exists() else {}
    for model in models:
        first = model == next(iter(MODELS))
        parts = [*ON_BOTH, *(ON_THE_FIRST if first else ())]
        shutil.rmtree(folder := FOLDER / model, ignore_errors=True)  # left by a run that was broken off
        folder.mkdir(parents=True)
        with closing(Bench(model, folder, runs or (3 if first else 2))) as bench:
            for part in (part for part in parts if not only or part.__name__ in only):
                samples.setdefault(model, {}).update(_measure(part, bench))
                SAMPLES.write_text(json.dumps(samples))
        shutil.rmtree(folder)
    report.write(samples)


def _measure(part, bench):
    found = defaultdict(list)
    for name, value in part(bench):
        found[name].append(value)
    for name, values in found.items():
        spread = f"{min(values):,.2f} to {max(values):,.2f}"
        click.echo(f"{bench.model.stem}  {name:<22}{median(values):>12,.2f}  ({spread})")
    return found


if __name__ == "__main__":
    main()
