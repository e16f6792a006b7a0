"""The plot of times to the first token."""

import re

from tests.benchmarks.material import MODELS
from tests.benchmarks.timing import amount

BARS = (("Warmchat", -0.2, "#d9541e"), ("llama-server", 0.2, "#9a958c"))


def draw(rows, file):
    from matplotlib.figure import Figure  # only now, so that it is no part of what is measured

    figure, places = Figure(figsize=(10, 4.2), layout="constrained"), range(len(rows))
    for axes, model in zip(figure.subplots(1, len(MODELS), sharey=True), MODELS.values(), strict=True):
        times = zip(*(_times(row[model]) for row in rows.values()), strict=True)
        for (name, offset, colour), values in zip(BARS, times, strict=False):
            bars = axes.barh([place + offset for place in places], values, 0.38, label=name, color=colour)
            axes.bar_label(bars, [amount(value, "ms") for value in values], padding=3, fontsize=8)
        axes.set(xscale="log", xlim=(10, 1e6), xlabel="First token, ms (logarithmic)")
        axes.set_title(f"SmolLM2-{model}")
        axes.set_yticks(places, list(rows))
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower left", ncols=2, frameon=False)
    figure.savefig(file, dpi=110)


def _times(cell):
    """Ours and the other's, in milliseconds."""
    found = re.findall(r"([\d.]+) (m?s)\b", cell)
    return [float(value) * (1000 if unit == "s" else 1) for value, unit in found] or [0, 0]
