"""The plot of times to the first token."""

from tests.benchmarks.material import MODELS
from tests.benchmarks.timing import amount

BARS = (("Warmchat", "ours", -0.2, "#d9541e"), ("llama-server", "other", 0.2, "#9a958c"))


def draw(rows, medians, file):
    from matplotlib.figure import Figure  # only now, so that it is no part of what is measured

    figure, places = Figure(figsize=(10, 3.8), layout="constrained"), range(len(rows))
    (panels,) = figure.subplots(1, len(medians), sharey=True, squeeze=False)
    for axes, (model, found) in zip(panels, medians.items(), strict=True):
        for name, field, offset, colour in BARS:
            values = [found[getattr(row, field)] for row in rows]
            bars = axes.barh([place + offset for place in places], values, 0.38, label=name, color=colour)
            axes.bar_label(bars, [amount(value, "ms") for value in values], padding=3, fontsize=8)
        axes.set(xscale="log", xlim=(10, 1e6), xlabel="First token, ms (logarithmic)")
        axes.set_title(f"SmolLM2-{MODELS[model]}")
        axes.set_yticks(places, [row.work for row in rows])
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower left", ncols=2, frameon=False)
    figure.savefig(file, dpi=110)
