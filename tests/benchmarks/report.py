"""From samples to the tables and the plot of docs/performance.md."""

from contextlib import suppress
from pathlib import Path

from tests.benchmarks.material import MODELS
from tests.benchmarks.page import Page, table
from tests.benchmarks.plot import draw
from tests.benchmarks.rows import SMALL, TABLES, Row
from tests.benchmarks.scaling import LENGTHS
from tests.benchmarks.timing import amount

DOCS = Path(__file__).parents[2] / "docs"


def write(figures):
    """`figures` are by model. What has not been measured here keeps the figure that the page has."""
    page = Page(DOCS / "performance.md")
    for name, rows in TABLES.items():
        _by_model(page, name, rows, figures)
    for name, make in (("growth", _growth), ("claims", _claims)):
        with suppress(KeyError):
            page.put(name, make(figures[SMALL]))
    page.save()
    draw(page.cells("first-token"), DOCS / "first-token.png")


def verdicts(figures, model, names):
    """A line for each row that uses one of these samples."""
    for row in (row for rows in TABLES.values() for row in rows if any(map(row.uses, names))):
        cell = "needs another part"
        with suppress(KeyError):
            cell = row.cell(figures, model).replace("**", "")
        yield f"{row.work}{f' ({row.goal})' if row.goal else ''}: {cell}"


def _by_model(page, name, rows, figures):
    old = page.cells(name)

    def cell(row, model):
        with suppress(KeyError):
            return row.cell(figures[model], model)
        cells = old.get(row.work, {})  # an old verdict does not hold for a new target
        return cells[MODELS[model]] if cells.get("Target") == row.goal else ""

    lines = [[row.work, row.goal, *(cell(row, model) for model in MODELS)] for row in rows]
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

    steps = Row("", "steps cached", "steps recomputed", "tok/s").cell(found, SMALL)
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
