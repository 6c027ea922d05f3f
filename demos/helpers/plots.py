"""The lessons' pictures: one function for each, which draws a 16:9 slide."""

from collections import Counter
from contextlib import contextmanager
from math import ceil, dist

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import imread

import autograd_mini as ag

# Okabe and Ito's colours. Dashes and markers repeat what they say, for print in grey.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#57606a"
LINES = [
    {"color": BLUE, "linestyle": "-"},
    {"color": ORANGE, "linestyle": "--"},
    {"color": GREEN, "linestyle": "-."},
]
SHADES = LinearSegmentedColormap.from_list("classes", ["#a6d0ee", "white", "#f6c39f"])
NAMES = {"sigmoid": "sigmoid", "tanh": "tanh", "relu": "ReLU"}
STYLE = {
    "font.size": 17,
    "figure.titlesize": 24,
    "figure.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.12,
    "figure.constrained_layout.w_pad": 0.15,
    "axes.titlesize": 19,
    "axes.titlepad": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 3,
    "lines.markersize": 9,
    "legend.frameon": False,
}


@contextmanager
def slide(path, title, layout="A", **options):
    """Axes laid out as in `subplot_mosaic`, in the order of their letters, and saved at the end."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12.8, 7.2), dpi=125, layout="constrained")
        figure.suptitle(title)
        panels = figure.subplot_mosaic(layout, **options)
        yield [panels[letter] for letter in sorted(panels)]
        figure.savefig(path)
    print(f"The picture is in {path}")


@contextmanager
def graph_slide(path, title, drawing):
    """A slide with a Drawing at the top, and the axes below it."""
    with slide(path, title, "A;B", height_ratios=[3, 2]) as (top, bottom):
        top.imshow(imread(drawing.save(path)))  # the finished slide replaces this file
        top.axis("off")
        yield bottom


def show_cases(axes, points, classes, size):
    for kind, (colour, marker) in enumerate([(BLUE, "o"), (ORANGE, "^")]):
        chosen = np.array(points)[np.array(classes) == kind]
        axes.scatter(*chosen.T, size, colour, marker=marker, edgecolors="white", zorder=3)


def name_cases(axes, points, rows):
    """Write each case's bits by its point. Cases that land together share a label."""
    groups = {}
    for point, row in zip(points, rows, strict=True):
        place = next((place for place in groups if dist(place, point) < 0.2), tuple(point))
        groups.setdefault(place, []).append("".join(map(str, row)))
    for (x, y), names in groups.items():
        axes.text(x, y + (0.17 if y > 0.5 else -0.19), ", ".join(names), ha="center", va="center")


def grid(xs, ys, steps):
    """Points that cover a rectangle, as two square arrays and as a list of (x, y)."""
    x, y = np.meshgrid(np.linspace(*xs, steps), np.linspace(*ys, steps))
    return x, y, np.column_stack([x.ravel(), y.ravel()])


def show_boundary(axes, model, xs, ys):
    """Shade by the model's output, with a line at 0.5."""
    x, y, points = grid(xs, ys, 70)
    outputs = np.reshape(model.predict(points), x.shape)
    axes.contourf(x, y, outputs, np.linspace(0, 1, 22), cmap=SHADES)
    axes.contour(x, y, outputs, [0.5], colors="black", linewidths=2)
    axes.set_aspect("equal")


def show_paths(axes, error, paths, xs, ys):
    x, y, points = grid(xs, ys, 60)
    heights = np.reshape(ag.jit(ag.vmap(error))(points), x.shape)
    axes.contour(x, y, np.sqrt(heights - heights.min()), 14, colors="#c4c9cf", linewidths=1)
    for path, line in paths:
        axes.plot(*np.transpose(path), "o-", color=line["color"], linewidth=1.5, markersize=5)
    axes.plot(*path[-1], "k*", markersize=18)


def chain_rule(path, drawing, error, w, b):
    with graph_slide(path, "How does the error depend on a weight?", drawing) as axes:
        moves, height = np.linspace(-2.5, 2.5, 101), error(w, b).data
        axes.plot(w.data + moves, [error(w + move, b).data for move in moves], **LINES[0])
        tangent = f"slope = w.grad = {w.grad:.3g}".replace("-", "−")
        axes.axline((w.data, height), slope=w.grad, label=tangent, **LINES[1])
        axes.plot(w.data, height, "ko")
        axes.set(xlabel="w", ylabel="E")
        axes.legend(loc="upper right")


def sweep_order(path, drawing, answers, truth):
    with graph_slide(path, "Why must the sweep go in topological order?", drawing) as axes:
        answers, counts = zip(*sorted(Counter(answers).items()), strict=True)
        labels = [f"{answer:g}" + " (right)" * (answer == truth) for answer in answers]
        colours = [BLUE if answer == truth else ORANGE for answer in answers]
        axes.bar_label(axes.bar(labels, counts, color=colours))
        axes.set(xlabel=f"x.grad, in each of the {sum(counts)} possible orders", ylabel="orders")
        axes.margins(y=0.2)


def passes(path, names, table, sizes, more_inputs, more_outputs):
    title = "A forward pass for each input, or a reverse pass for each output"
    with slide(path, title, "AA;BC", height_ratios=[4, 5]) as (top, left, right):
        top.axis("off")
        rows = [[f"{x:.3g}".replace("-", "−") for x in row] for row in table.values()]
        cells = top.table(rows, rowLabels=[*table], colLabels=names, bbox=(0.17, 0, 0.83, 1))
        cells.auto_set_font_size(False)
        cells.set(fontsize=17)
        last = len(names) - 1
        for place, colour in [
            ((2, last), BLUE),
            ((3, last), BLUE),
            ((4, 0), ORANGE),
            ((4, 1), ORANGE),
        ]:
            cells[place].set_text_props(color=colour, weight="bold")  # the derivatives of y
        for cell in cells.get_celld().values():
            cell.set(edgecolor="#c4c9cf")
            cell.set_text_props(ha="right")
        for axes, found, grows in [
            (left, more_inputs, "inputs, with one output"),
            (right, more_outputs, "outputs, with one input"),
        ]:
            for mode, line, marker in zip(["forward", "reverse"], LINES, "os", strict=False):
                counts = [counted[mode] for counted in found]
                axes.plot(sizes, counts, marker=marker, label=f"{mode} mode", **line)
            axes.set(xlabel=f"a network's {grows}")
        right.sharey(left)
        left.set(ylabel="multiplications")
        left.legend()


def derivatives(path, drawing, points, found):
    with graph_slide(path, "A derivative is a graph too", drawing) as axes:
        for name, curve, line in zip(["y = tanh(x)", "y′", "y″"], found.T, LINES, strict=True):
            axes.plot(points, curve, label=name, **line)
        axes.set(xlabel=f"x: the same graph, run at {len(points):,} points")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def hidden_units(path, rows, tasks, unit, network):
    with slide(path, "Why does a network need hidden units?", "ABC") as panels:
        hidden, output = network.layers
        recoded = hidden.predict(rows)
        for axes, title, model, points, task in [
            (panels[0], "OR: one unit's line\nis enough", unit, rows, "OR"),
            (panels[1], "XOR: no one line\nwill do", network, rows, "XOR"),
            (panels[2], "XOR, once hidden\nunits move the cases", output, recoded, "XOR"),
        ]:
            show_boundary(axes, model, (-0.3, 1.3), (-0.3, 1.3))
            show_cases(axes, points, tasks[task], size=450)
            name_cases(axes, points, rows)
            kind = "hidden unit" if model is output else "input"
            axes.set(title=title, xlabel=f"{kind} 1", ylabel=f"{kind} 2")
            axes.set(xticks=[0, 1], yticks=[0, 1])
        labels = ["target 0", "target 1"]
        axes.figure.legend(axes.collections[-2:], labels, loc="outside lower center", ncols=2)


def equal_weights(path, equal, noisy):
    with slide(path, "Why not start every weight the same?", "AB", sharey=True) as panels:
        titles = ["All start at 0.5", "All start at 0.5 ± 0.01"]
        for axes, title, stages in zip(panels, titles, [equal, noisy], strict=True):
            weights = np.array(list(stages.values()))
            first = axes.plot(list(stages), weights[:, 0], linewidth=9, color="#7fbde4")
            second = axes.plot(list(stages), weights[:, 1], **LINES[1])
            axes.set(title=title, xlabel="sweeps")
        panels[0].set(ylabel="weights and bias")
        panels[0].legend([first[0], second[0]], ["hidden unit 1", "hidden unit 2"])


def step_function(path, biases, curves):
    with slide(path, "Why can't a step function learn?", "AB") as (left, right):
        inputs = np.linspace(-6, 6, 600)
        for (name, errors), line in zip(curves.items(), LINES, strict=False):
            left.plot(inputs, list(map(getattr(ag, name), inputs)), label=name, **line)
            right.plot(biases, errors, **line)
        left.set(title="The unit", xlabel="total input", ylabel="output")
        right.set(title="The error of a net of them on XOR", xlabel="one bias", ylabel="E")
        left.legend()


def activations(path, results, limit):
    with slide(path, "Which hidden unit learns XOR soonest?") as [axes]:
        sweeps = np.arange(10, limit + 1)
        for (name, (rate, needed)), line in zip(results.items(), LINES, strict=True):
            solved = 100 * np.mean(np.array(needed)[:, None] <= sweeps, axis=0)
            axes.semilogx(sweeps, solved, label=f"{NAMES[name]}, rate {rate}", **line)
        axes.set(xlabel="sweeps", ylabel=f"% of {len(needed)} starts solved")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.legend(loc="lower right")


def depth(path, sizes):
    with slide(path, "How much gradient reaches the first layer?", "ABC", sharey=True) as panels:
        for axes, (activation, starts) in zip(panels, sizes.items(), strict=True):
            axes.axhline(1, color=GREY, linewidth=1)
            for (start, curve), line in zip(starts.items(), LINES, strict=True):
                axes.semilogy(curve, label=start, **line)
            axes.set(title=NAMES[activation], xlabel="layers back")
        panels[0].set(ylabel="share of the gradient left")
        panels[1].legend(title="starting weights", loc="lower left")


def batches(path, curves, cases, rate):
    with slide(path, "Update once a sweep, or every few cases?", "AB", sharey=True) as panels:
        for (size, runs), line in zip(curves.items(), LINES, strict=True):
            errors = np.median(runs, axis=0)
            sweeps = np.arange(1, len(errors) + 1)
            label = "full batch" if size == cases else f"batches of {size}"
            panels[0].loglog(sweeps, errors, label=label, **line)
            panels[1].loglog(sweeps * cases / size, errors, **line)
        for axes in panels:
            axes.xaxis.set_major_formatter("{x:,.0f}")
        panels[0].set(title="By cases seen", xlabel="sweeps", ylabel="mean error (median run)")
        panels[1].set(title="By steps taken", xlabel="updates")
        panels[1].legend(*panels[0].get_legend_handles_labels(), title=f"learning rate {rate}")


def momentum(path, error, paths):
    with slide(path, "What does momentum do in a narrow valley?", "A;B;C", sharex=True) as panels:
        for axes, (share, steps), line in zip(panels, paths.items(), LINES, strict=True):
            show_paths(axes, error, [(steps, line)], (-10.5, 6), (-3.5, 3.5))
            axes.set_title(f"momentum {share}: {len(steps) - 1} steps", loc="left")
            axes.set(ylabel="across", yticks=[])
        axes.set(xlabel="along the valley")


def newton(path, error, gradient, paths):
    with slide(path, "Gradient descent or Newton's method?", "AB") as (left, right):
        visited = np.concatenate(list(paths.values()))
        xs, ys = zip(visited.min(axis=0) - 0.5, visited.max(axis=0) + 0.5, strict=True)
        show_paths(left, error, zip(paths.values(), LINES, strict=False), xs, ys)
        left.set(title="Paths over the error", xlabel="weight", ylabel="bias")
        for (name, steps), line in zip(paths.items(), LINES, strict=False):
            sizes = [np.linalg.norm(gradient(weights)) for weights in steps]
            right.semilogy(sizes, ".", label=f"{name}: {len(steps) - 1} steps", **line)
        right.set(
            title="Size of the gradient", xlabel="steps (log scale after 5)", ylim=(1e-12, 1e3)
        )
        right.set_xscale("symlog", linthresh=5)
        right.set_xticks([0, 5, 100], ["0", "5", "100"])
        right.set_xlim(left=-0.2)
        right.legend(loc="upper right")


def curvature(path, hollow, plateau):
    with slide(path, "Local minimum or saddle?", "AC;BD") as panels:
        for (top, bottom), title, (curvatures, moves, changes) in [
            (panels[:2], "The stuck XOR net", hollow),
            (panels[2:], "The symmetry plateau", plateau),
        ]:
            colours = np.where(curvatures < 0, ORANGE, BLUE)
            top.bar(range(len(curvatures)), curvatures, color=colours)
            top.set_yscale("symlog", linthresh=1e-10)
            top.set(title=title, xticks=[], ylim=(-1, 1), yticks=[-1, -1e-5, 0, 1e-5, 1])
            top.spines["bottom"].set_position("zero")
            bottom.axhline(0, color=GREY, linewidth=1)
            bottom.plot(moves, changes, color=colours[0])
            bottom.plot(0, 0, "ko")
            bottom.ticklabel_format(axis="y", scilimits=(0, 0), useMathText=True)
            bottom.set(xlabel="move along the least eigenvector")
        panels[0].set(ylabel="eigenvalues")
        panels[1].set(ylabel="change in E")


def digits(path, images, answers, guesses):
    right = guesses == answers
    title = f"Reading handwriting: {right.mean():.1%} of {len(right)} held-out digits"
    mistakes = np.flatnonzero(~right)
    examples = np.transpose([np.flatnonzero(right & (answers == digit))[:2] for digit in range(10)])
    heights = [20, 13 * max(1, ceil(len(mistakes) / 10))]
    with slide(path, title, "A;B", height_ratios=heights) as panels:
        for axes, height, spacing, heading, chosen in [
            (panels[0], heights[0], 10, "Some that it reads correctly", examples.ravel()),
            (panels[1], heights[1], 13, "All its mistakes (true digit → its guess)", mistakes),
        ]:
            for place, index in enumerate(chosen):
                x, y = 10 * (place % 10), -spacing * (place // 10)
                axes.imshow(images[index].reshape(8, 8), "gray_r", extent=(x, x + 8, y - 8, y))
                if not right[index]:
                    label = f"{answers[index]} → {guesses[index]}"
                    axes.text(x + 4, y - 11, label, color=ORANGE, ha="center", weight="bold")
            axes.set(xlim=(0, 98), ylim=(-height, 0))
            axes.set_title(heading, loc="left")
            axes.axis("off")
        credit = "Data: E. Alpaydin and C. Kaynak, UCI Machine Learning Repository"
        axes.figure.supxlabel(credit, size=13, color=GREY)
