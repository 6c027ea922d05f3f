"""The slides of the demos that reproduce the paper. NumPy and Matplotlib serve only to draw."""

import numpy as np
from matplotlib.patches import Rectangle

from helpers.plots import BLUE, GREY, ORANGE, slide


def symmetry_seeds(path, runs, every, ratios):
    title = f"The paper's recipe solves {ratios.total():,} of {len(runs):,} starts"
    with slide(path, title, "AB", width_ratios=[2, 1]) as (left, right):
        shown = runs[:100]
        for run in shown:
            sweeps = 1 + every * np.arange(len(run.curve))
            left.plot(sweeps, run.curve, color=BLUE if run.solved else ORANGE, lw=1, alpha=0.6)
        left.plot([], color=BLUE, label="solved")
        left.plot([], color=ORANGE, label="not solved")
        left.legend(loc="upper center", ncols=2)
        left.set(title=f"The first {len(shown)} starts", xlabel="sweeps", ylabel="E", ylim=(0, 4.8))
        names = [name.replace(" : ", ":").replace(" ratio", "") for name, _ in ratios.most_common()]
        right.bar_label(right.bar(names, sorted(ratios.values(), reverse=True), color=BLUE))
        right.set(title="The solved nets", xlabel="ratio of the weights", yticks=[])
        right.margins(y=0.12)
        right.spines["left"].set_visible(False)


def encoder(path, layers):
    title = "Eight patterns through three hidden units"
    with slide(path, title, "ABC", width_ratios=[8, 4.5, 8]) as panels:
        for axes, name, levels in zip(panels, ["input", "hidden", "output"], layers, strict=True):
            axes.pcolormesh(levels, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=3)
            axes.set(title=f"{len(levels[0])} {name} units", xticks=[], yticks=[], ylim=(8, 0))
            axes.spines[:].set_visible(False)
            for (row, unit), level in np.ndenumerate(levels):
                label = f"{level:.2f}" if name == "hidden" else f"{level:.1f}".removesuffix(".0")
                colour = "white" if level > 0.6 else "black"
                axes.text(unit + 0.5, row + 0.5, label, color=colour, ha="center", va="center")
        panels[0].set(ylabel="one pattern in each row")


def person_units(path, people, units):
    """A Hinton diagram, as in Figure 4, of (weights, correlations) for each unit."""
    weights, likenesses = zip(*units, strict=True)
    weights, features = np.array(weights), list(likenesses[0])
    rows = -1.5 * np.arange(len(units))
    columns = np.arange(24) + np.arange(24) // 12 * 0.6  # a gap between the trees
    table = 25.6 + 1.9 * np.arange(len(features))
    with slide(path, "What six logistic units learn about 24 people") as [axes]:
        for (unit, person), weight in np.ndenumerate(weights):
            x, y = columns[person], rows[unit]
            side = 0.95 * np.sqrt(abs(weight) / abs(weights).max())
            colour = BLUE if weight > 0 else ORANGE
            for size, fill in [(1.02, "#f0f2f4"), (side, colour)]:
                axes.add_patch(Rectangle((x - size / 2, y - size / 2), size, size, facecolor=fill))
        for x, feature in zip(table, features, strict=True):
            found = [likeness[feature] for likeness in likenesses]
            for y, r in zip(rows, found, strict=True):
                style = {"weight": "bold"} if r == max(found) else {"color": GREY}
                axes.text(x, y, f"{r:.2f}", ha="center", va="center", **style)
        for x, heading in [(5.5, "English"), (18.1, "Italian"), (table.mean(), "correlation")]:
            axes.text(x, rows[-1] - 1.4, heading, ha="center")
        axes.set_xticks([*columns, *table], people + features, rotation=90)
        axes.set_yticks(rows, [f"unit {unit + 1}" for unit in range(len(units))])
        axes.set(xlim=(-0.7, table[-1] + 1), ylim=(rows[-1] - 2.3, 0.7), aspect="equal")
        key = "A square's area is the size of a weight. Blue is positive, and orange negative."
        axes.set_xlabel(key, color=GREY)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)


def changes(path, results):
    with slide(path, "Which parts of the best recipe matter?") as [axes]:
        shares = [100 * np.mean(marks) for marks in results.values()]
        colours = [ORANGE] + [BLUE] * (len(results) - 1)
        axes.bar_label(axes.barh(list(results), shares, color=colours), fmt="%.0f%%", padding=6)
        questions = len(results["no change"])
        axes.set(xlabel=f"% right, of {questions:,} held-out questions", xlim=(0, 100))
        axes.invert_yaxis()
