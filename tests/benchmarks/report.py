"""From samples to the tables and the plot of docs/performance.md."""

import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.benchmarks.material import MODELS
from tests.benchmarks.scaling import LENGTHS

DOCS = Path(__file__).parents[2] / "docs"
SMALL = next(iter(MODELS))


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    other: str
    unit: str
    target: str = ""  # such as "10x sooner"; its last word says which way the ratio goes

    def cell(self, medians):
        ours, other = medians[self.ours], medians[self.other]
        bound, word = re.fullmatch(r"(?:([\d.]+)x )?(.*)", self.target).groups()
        ratio = other / ours if word == "sooner" else ours / other
        missed = bound and (ratio > float(bound) if word == "at most" else ratio < float(bound))
        verdict = f"**{_number(ratio)}x**" + (", missed" if missed else "")
        return f"{verdict}: {_amount(ours, self.unit)}; {_amount(other, self.unit)}"


FIRST_TOKEN = (
    Row("60 tokens typed, then a pause of 0.5 s", "pause ours", "pause peer", "ms", "10x sooner"),
    Row("60 tokens typed, no pause", "no pause ours", "no pause peer", "ms", "3x sooner"),
    Row("2,000 tokens pasted, then 30 s of typing", "paste ours", "paste peer", "ms", "10x sooner"),
    Row("20 tokens after a restart; server as it comes", "restart ours", "cold peer", "ms", "30x sooner"),
    Row("The same; server's slot restored by hand", "restart ours", "restart peer", "ms", "1.1x at most"),
    Row("Editing that message after a restart", "edit ours", "cold peer", "ms", "30x sooner"),
)
SPEED = (
    Row("Cold prefill with saving on; server", "prefill ours", "prefill peer", "tok/s", "0.97x as fast"),
    Row("Prose; server", "prose ours", "prose peer", "tok/s", "0.97x as fast"),
    Row(
        "Prose in the window; a bare `llama_decode` loop",
        "prose window",
        "prose bare",
        "tok/s",
        "0.95x as fast",
    ),
    Row("Four chats at once; server", "four ours", "four peer", "tok/s", "0.97x as fast"),
    Row("Rewriting 400 tokens; `--spec-type none`", "rewrite ours", "rewrite plain", "tok/s", "1.5x as fast"),
    Row("The same; server's better n-gram mode", "rewrite ours", "rewrite peer", "tok/s", "1x as fast"),
)
STORAGE = (
    Row("Restore; prefill", "restore ours", "cold ours", "ms", "400x sooner"),
    Row("Restore; `llama_state_seq_load_file`", "restore ours", "restore bare", "ms", "2x at most"),
    Row("The same with a cold page cache", "restore cold ours", "restore cold bare", "ms", "as long"),
    Row("Restore; the binding's `load_state`, pickled", "restore ours", "binding load", "ms", "sooner"),
    Row("Stored after 50 turns; the final state", "stored ours", "stored state", "MB", "1.15x at most"),
    Row("Written in 50 turns; the whole state each turn", "written ours", "written whole", "MB", "as much"),
)


def write(samples):
    medians = {model: _medians(samples[model]) for model in MODELS}
    tables = {
        "first-token": _compared(FIRST_TOKEN, medians),
        "speed": _compared(SPEED, medians),
        "storage": _compared(STORAGE, medians),
        "resources": _resources(medians, samples),
        "growth": _growth(medians[SMALL]),
        "claims": _claims(medians[SMALL]),
    }
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    for name, table in tables.items():
        before, _, after = page.split(f"<!-- {name} -->")
        page = f"{before}<!-- {name} -->\n{table}\n<!-- {name} -->{after}"
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    _plot(medians)


def _medians(samples):
    found = {name: median(values) for name, values in samples.items()}
    found["rewrite peer"] = max(value for name, value in found.items() if name.startswith("rewrite ngram"))
    return found


def _compared(rows, medians):
    lines = [[row.work, row.target, *(row.cell(each) for each in medians.values())] for row in rows]
    return _table(["Work", "Target", *MODELS.values()], lines)


def _resources(medians, samples):
    def stop(name):
        return [f"{medians[m][name]:.0f} ms; {max(samples[m][name]):.0f} ms" for m in MODELS]

    def each(text):
        return [text.format_map(found) for found in medians.values()]

    extra = [f"**{found['resident ours'] - found['resident peer']:+,.0f} MB**" for found in medians.values()]
    resident = map(
        ": ".join, zip(extra, each("{resident ours:,.0f} MB; {resident peer:,.0f} MB"), strict=True)
    )
    lines = [
        ["Stop during prefill: median; worst", "300 ms", *stop("stop prefill")],
        ["Stop during a reply: median; worst", "300 ms", *stop("stop generation")],
        ["Resident memory of both processes; server", "+250 MB", *resident],
        ["Processor use while idle", "none", *each("{idle ours:.1f}%")],
        ["The binding's `save_state`, pickled", "", *each("{binding save:,.0f} ms, {binding bytes:,.0f} MB")],
    ]
    return _table(["Work", "Target", *MODELS.values()], lines)


def _growth(found):
    lines = [
        ["Restore", *(_amount(found[f"growth restore {length}"], "ms") for length in LENGTHS)],
        ["cache.db", *(_amount(found[f"growth bytes {length}"], "MB") for length in LENGTHS)],
    ]
    sentences = (
        "Finding the longest chat's segments takes {lookup alone:.1f} ms, and {lookup crowded:.1f} ms among "
        "100,000 segments of 1,000 other chats with the same system prompt.\n\n"
        "A state of {large bytes:,.0f} MB raises the engine's peak memory by {large save:.0f} MB while it is "
        "read and saved, against {large unsaved:.0f} MB with saving off, and by {large restore:.0f} MB "
        "while it is restored."
    )
    return (
        _table(["Tokens", *(f"{length:,}" for length in LENGTHS)], lines)
        + "\n\n"
        + sentences.format_map(found)
    )


def _claims(found):
    def less(smaller, larger, unit):
        share = 1 - found[smaller] / found[larger]
        return f"**{share:.0%} less**: {_amount(found[smaller], unit)}; {_amount(found[larger], unit)}"

    steps = Row("", "steps cached", "steps recomputed", "tok/s").cell(found)
    lines = [
        ["Generating 256 tokens; recomputing at each step", "3 to 5x", steps],
        ["Prefill over 20 turns", "over 50% less", less("twenty read", "twenty uncached", "tokens")],
        [
            "First token, shared 1,000-token system prompt",
            "30 to 50% less",
            less("system shared", "system uncached", "ms"),
        ],
    ]
    return _table(["Work", "Usual claim", "With the cache; without"], lines)


def _plot(medians):
    from matplotlib.figure import Figure  # here, so that it is no part of what is measured

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    places = range(len(FIRST_TOKEN))
    for axes, (model, found) in zip(
        figure.subplots(1, len(medians), sharey=True), medians.items(), strict=True
    ):
        for name, field, offset, colour in (
            ("Warmchat", "ours", -0.2, "#d9541e"),
            ("llama-server", "other", 0.2, "#9a958c"),
        ):
            values = [found[getattr(row, field)] for row in FIRST_TOKEN]
            bars = axes.barh([place + offset for place in places], values, 0.38, label=name, color=colour)
            axes.bar_label(bars, [_amount(value, "ms") for value in values], padding=3, fontsize=8)
        axes.set(
            xscale="log",
            xlim=(1, 1e6),
            title=f"SmolLM2-{MODELS[model]}",
            xlabel="First token, ms (logarithmic)",
        )
        axes.set_yticks(places, [row.work for row in FIRST_TOKEN])
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower left", ncols=2, frameon=False)
    figure.savefig(DOCS / "first-token.png", dpi=110)


def _table(head, lines):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *lines))


def _amount(value, unit):
    return f"{_number(value / 1000)} s" if unit == "ms" and value >= 1000 else f"{_number(value)} {unit}"


def _number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
