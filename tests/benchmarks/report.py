"""From samples to the tables and the plot of docs/performance.md."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.benchmarks.material import MODELS
from tests.benchmarks.page import Page, table
from tests.benchmarks.plot import draw
from tests.benchmarks.scaling import LENGTHS
from tests.benchmarks.timing import amount, number

DOCS = Path(__file__).parents[2] / "docs"
SMALL = next(iter(MODELS))


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    other: str
    unit: str
    target: str = ""  # such as "10x sooner"; its last word says which way the ratio goes

    @property
    def goal(self):
        return self.target if self.target[0].isdigit() else ""

    def cell(self, medians):
        ours, other = medians[self.ours], medians[self.other]
        bound, word = re.fullmatch(r"(?:([\d.]+)x )?(.*)", self.target).groups()
        ratio = other / ours if word == "sooner" else ours / other
        missed = bound and (ratio > float(bound) if word == "at most" else ratio < float(bound))
        verdict = f"**{number(ratio)}x**" + (", missed" if missed else "")
        return f"{verdict}: {amount(ours, self.unit)}; {amount(other, self.unit)}"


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
RESOURCES = [
    (work, goal, text.format_map)
    for work, goal, text in (
        (
            "Stop during prefill: median; worst",
            "300 ms",
            "{stop prefill:.0f} ms; {stop prefill worst:.0f} ms",
        ),
        (
            "Stop during a reply: median; worst",
            "300 ms",
            "{stop generation:.0f} ms; {stop generation worst:.0f} ms",
        ),
        (
            "Resident memory of both processes; server",
            "+250 MB",
            "**{resident extra:+,.0f} MB**: {resident ours:,.0f} MB; {resident peer:,.0f} MB",
        ),
        ("Processor use while idle", "none", "{idle ours:.1f}%"),
        ("The binding's `save_state`, pickled", "", "{binding save:,.0f} ms, {binding bytes:,.0f} MB"),
    )
]


def write(samples):
    """What has not been measured here keeps the figure that the page has."""
    page = Page(DOCS / "performance.md")
    medians = {model: _medians(samples.get(model, {})) for model in MODELS}
    for name, rows in (("first-token", FIRST_TOKEN), ("speed", SPEED), ("storage", STORAGE)):
        _by_model(page, name, [(row.work, row.goal, row.cell) for row in rows], medians)
    _by_model(page, "resources", RESOURCES, medians)
    for name, make in (("growth", _growth), ("claims", _claims)):
        with suppress(KeyError):
            page.put(name, make(medians[SMALL]))
    page.save()
    draw(page.cells("first-token"), DOCS / "first-token.png")


def _medians(samples):
    found = {name: median(values) for name, values in samples.items()}
    found |= {f"{name} worst": max(values) for name, values in samples.items()}
    if modes := [found[name] for name in samples if name.startswith("rewrite ngram")]:
        found["rewrite peer"] = max(modes)
    if "resident ours" in found:
        found["resident extra"] = found["resident ours"] - found["resident peer"]
    return found


def _by_model(page, name, rows, medians):
    old = page.cells(name)

    def cell(work, make, model):
        with suppress(KeyError):
            return make(medians[model])
        return old.get(work, {}).get(MODELS[model], "")

    lines = [[work, goal, *(cell(work, make, model) for model in MODELS)] for work, goal, make in rows]
    page.put(name, table(["Work", "Target", *MODELS.values()], lines))


def _growth(found):
    lines = [
        ["Restore", *(amount(found[f"growth restore {length}"], "ms") for length in LENGTHS)],
        ["cache.db", *(amount(found[f"growth bytes {length}"], "MB") for length in LENGTHS)],
    ]
    sentences = (
        "Finding the longest chat's segments takes {lookup alone:.1f} ms, and {lookup crowded:.1f} ms among "
        "100,000 segments of 1,000 other chats with the same system prompt.\n\n"
        "A state of {large bytes:,.0f} MB raises the engine's peak memory by {large save:.0f} MB while it is "
        "read and saved, against {large unsaved:.0f} MB with saving off, and by {large restore:.0f} MB "
        "while it is restored."
    )
    return (
        table(["Tokens", *(f"{length:,}" for length in LENGTHS)], lines)
        + "\n\n"
        + sentences.format_map(found)
    )


def _claims(found):
    def less(smaller, larger, unit):
        share = 1 - found[smaller] / found[larger]
        return f"**{share:.0%} less**: {amount(found[smaller], unit)}; {amount(found[larger], unit)}"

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
    return table(["Work", "Usual claim", "With the cache; without"], lines)
