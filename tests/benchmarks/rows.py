"""The rows of the tables in docs/performance.md: which samples each compares, and its target."""

import re
from dataclasses import dataclass
from string import Formatter

from tests.benchmarks.material import MODELS
from tests.benchmarks.timing import amount, number

SMALL, LARGE = MODELS


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    other: str
    unit: str
    target: str = ""  # such as "10x sooner"; its last word says which way the ratio goes
    only_on: str = ""  # the model that the target is for, if not for both

    @property
    def goal(self):
        where = f" on the {MODELS[self.only_on].split()[0]}" if self.only_on else ""
        return self.target + where if self.target[:1].isdigit() else ""

    def uses(self, name):
        return name in (self.ours.removeprefix("worst "), self.other)

    def cell(self, figures, model):
        return self._compared(figures[self.ours], figures[self.other], model)

    def _compared(self, ours, other, model):
        bound, word = re.fullmatch(r"(?:([\d.]+)x )?(.*)", self.target).groups()
        ratio = other / ours if word == "sooner" else ours / other
        missed = bound and (ratio > float(bound) if word == "at most" else ratio < float(bound))
        verdict = f"**{number(ratio)}x**" + (", missed" if missed and self.only_on in ("", model) else "")
        return f"{verdict}: {amount(ours, self.unit)}; {amount(other, self.unit)}"


@dataclass(frozen=True)
class BestRow(Row):
    """Against the best of the server's flags, which its cell names. `other` is the name of the work."""

    needs_flags: bool = True  # False if the server as it comes is enough to fill the cell

    def uses(self, name):
        return name in (self.ours, f"{self.other} peer") or name.startswith(f"{self.other} tuned ")

    def cell(self, figures, model):
        prefix, plain = f"{self.other} tuned ", f"{self.other} peer"
        tried = {
            f"with `{name.removeprefix(prefix)}`": value
            for name, value in figures.items()
            if name.startswith(prefix)
        }
        if self.needs_flags and not tried:
            raise KeyError(prefix)
        if plain in figures or not tried:
            tried["as it comes"] = figures[plain]
        flags = (min if self.unit == "ms" else max)(tried, key=tried.get)
        return f"{self._compared(figures[self.ours], tried[flags], model)} {flags}"


@dataclass(frozen=True)
class TextRow:
    work: str
    goal: str
    template: str

    def uses(self, name):
        return any(field == name for _, field, *_ in Formatter().parse(self.template))

    def cell(self, figures, _):
        return self.template.format_map(figures)


def _twice(work, name, unit, target, best_target, *, only_on="", needs_flags=True):
    """Against the server as it comes, and against its best flags."""
    ours = f"{name} ours"
    return (
        Row(f"{work}; server as it comes", ours, f"{name} peer", unit, target, only_on),
        BestRow(f"{work}; best flags", ours, name, unit, best_target, needs_flags=needs_flags),
    )


FIRST_TOKEN = (
    Row("60 tokens typed, then a pause of 0.5 s", "pause ours", "pause peer", "ms", "10x sooner"),
    *_twice("60 tokens typed, no pause", "no pause", "ms", "5x sooner", "3x sooner"),
    Row("2,000 tokens pasted, then 30 s of typing", "paste ours", "paste peer", "ms", "10x sooner"),
    Row("20 tokens after a restart; server as it comes", "restart ours", "cold peer", "ms", "60x sooner"),
    BestRow("The same; server's slot restored by hand", "restart ours", "restart", "ms", "1.1x at most"),
    Row("Editing that message after a restart", "edit ours", "cold peer", "ms", "30x sooner"),
    *_twice("After changing f16 to q8_0", "change", "ms", "20x sooner", "20x sooner", needs_flags=False),
)
SPEED = (
    *_twice("Prose in a new engine", "prose", "tok/s", "2x as fast", "1x as fast", only_on=SMALL),
    *_twice("Prose after mixed use", "aged prose", "tok/s", "2x as fast", "1x as fast", only_on=SMALL),
    TextRow("The length of that use", "30 minutes", "{aged minutes:.0f} minutes, {aged actions:.0f} actions"),
    *_twice("Cold prefill with saving on", "prefill", "tok/s", "0.97x as fast", "0.97x as fast"),
    *_twice("Reading the history and writing 300 tokens", "turn", "ms", "1.2x sooner", "1.15x sooner"),
    *_twice("Cold prefill with q8_0", "q8_0 prefill", "tok/s", "2x as fast", "2x as fast", needs_flags=False),
    *_twice("Rewriting 400 tokens", "rewrite", "tok/s", "4x as fast", "1x as fast"),
    Row(
        "Prose in the window; a bare `llama_decode` loop",
        "prose window",
        "prose bare",
        "tok/s",
        "0.95x as fast",
    ),
    Row("Four chats at once; server", "four ours", "four peer", "tok/s", "0.97x as fast"),
)
SPECULATION = (
    Row("Rewriting 400 tokens; `--spec-type none`", "rewrite ours", "rewrite plain", "tok/s", "1.5x as fast"),
    Row("Prose; `--spec-type none`", "first reply ngram", "first reply none", "tok/s", "1x as fast"),
    Row(
        "Regenerated prose; `--spec-type none`",
        "regenerated ngram",
        "regenerated none",
        "tok/s",
        "1x as fast",
    ),
    *(
        row
        for work in ("prose", "code")
        for row in (
            Row(
                f"SmolLM2-135M drafts {work}; no draft model", f"drafted {work}", f"undrafted {work}", "tok/s"
            ),
            TextRow(
                f"Accepted draft tokens in that {work}; no draft model",
                "",
                f"{{drafted {work} accepted:.0f}}%; {{undrafted {work} accepted:.0f}}%",
            ),
        )
    ),
)
STORAGE = (
    Row("Restore; prefill", "restore ours", "cold ours", "ms", "400x sooner"),
    Row("Restore; `llama_state_seq_load_file`", "restore ours", "restore flash", "ms", "2x at most"),
    Row("The same with a cold page cache", "restore cold ours", "restore cold flash", "ms", "as long"),
    Row(
        "Restore; that function on the plain attention path", "restore ours", "restore plain", "ms", "as long"
    ),
    Row("Restore; the binding's `load_state`, pickled", "restore ours", "binding load", "ms", "sooner"),
    Row("Stored after 50 turns; the final state", "stored ours", "stored state", "MB", "1.15x at most"),
    Row("Written in 50 turns; the whole state each turn", "written ours", "written whole", "MB", "as much"),
)
RESOURCES = (
    TextRow(
        "Stop during prefill: median; worst", "300 ms", "{stop prefill:.0f} ms; {worst stop prefill:.0f} ms"
    ),
    TextRow(
        "Stop during a reply: median; worst",
        "300 ms",
        "{stop generation:.0f} ms; {worst stop generation:.0f} ms",
    ),
    TextRow(
        "Resident memory of both processes; server",
        "+250 MB",
        "**{resident extra:+,.0f} MB**: {resident ours:,.0f} MB; {resident peer:,.0f} MB",
    ),
    Row(
        "Engine's peak in a cold read and a reply; estimate",
        "worst peak turn",
        "estimate f16",
        "MB",
        "1x at most",
    ),
    Row("The same with a change to q8_0 after it", "worst peak change", "estimate f16", "MB", "1x at most"),
    Row(
        "Engine's peak in a cold read with q8_0; estimate",
        "worst peak q8_0",
        "estimate q8_0",
        "MB",
        "1x at most",
    ),
    TextRow("Processor use while idle", "none", "{idle ours:.1f}%"),
    TextRow("The binding's `save_state`, pickled", "", "{binding save:,.0f} ms, {binding bytes:,.0f} MB"),
)
TABLES = {
    "first-token": FIRST_TOKEN,
    "speed": SPEED,
    "speculation": SPECULATION,
    "storage": STORAGE,
    "resources": RESOURCES,
}
