"""What a model computes: as a curve for one input, a map for two, and case by case for more."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from .. import style, svg, text
from ..network.canvas import ink, largest
from ..network.layout import path
from ..network.wiring import Unit
from . import charts
from .cases import Cases, Columns
from .charts import CLASSES, Axes, Box, Scale
from .stack import Points, Reading
from .subject import Subject


def view_for(subject: Subject, cases: Cases) -> "View":
    if cases.width <= 2 and all(len(row) == cases.width for row in cases.rows):
        view = (Curve if cases.width == 1 else Plane)(subject, cases)
        if subject.accepts(view.grid[1]):
            return view
    return View(subject, cases)


class View:
    """Each unit's activity in each case. A model is read at `points`, and its units at `probed`."""

    tiles = False  # whether it can draw what a unit computes inside that unit's box

    def __init__(self, subject: Subject, cases: Cases) -> None:
        self.subject, self.cases = subject, cases
        self.classes = cases.classes(subject.outputs)
        self.wanted = cases.wanted(subject.outputs)
        self.range = Scale.over([x for column in self.wanted for x in column], 0)
        self.scores = False  # whether the outputs are shown as probabilities
        self.grid: Points = []
        order = sorted(
            range(len(cases.rows)),
            key=self.classes.__getitem__ if self.classes else cases.targets.__getitem__,
        )
        self.probed: Sequence[int] = order[:: 1 + (len(order) - 1) // 100]

    @property
    def points(self) -> Points:
        return [*self.grid, *self.cases.rows]

    def on_cases(self, reading: Reading) -> Columns:
        return [column[len(self.grid) :] for column in reading.outputs]

    def shown(self, outputs: Columns) -> Columns:
        return self.cases.probabilities(outputs) if self.scores else outputs

    @property
    def threshold(self) -> float:
        return 0.0 if self.scores else (self.range.low + self.range.high) / 2

    def score(self, reading: Reading) -> str:
        """How many of the cases are put in the right class."""
        if self.classes is None:
            return ""
        guesses = [
            ys.index(max(ys)) if len(ys) > 1 else ys[0] > self.threshold if ys[0] == ys[0] else -1
            for ys in zip(*self.on_cases(reading), strict=True)
        ]
        right = sum(guess == wanted for guess, wanted in zip(guesses, self.classes, strict=True))
        return f"{right} of {len(guesses)}{' sampled' * (len(guesses) < self.cases.total)} right"

    def draw(self, parent: Element, box: Box, reading: Reading) -> None:
        title(parent, box, "Activity in each case")
        groups: list[tuple[str, list[str], list[list[int]]]] = []
        for column in self.subject.columns[1:]:
            if hidden := [unit for unit in column if unit.bias is not None and not unit.is_output]:
                rows = [self.levels(unit, reading) for unit in hidden[:64]]
                groups.append((hidden[0].layer, [unit.name for unit in hidden], rows))
        for name, columns in [
            ("output", self.shown(self.on_cases(reading))),
            ("target", self.wanted),
        ]:
            picked = [[column[case] for case in self.probed] for column in columns]
            groups.append(
                (name, [], [charts.levels(x, self.range.low, self.range.high) for x in picked])
            )
        groups = groups[-8:]
        shares = [min(len(rows), 6) for _, _, rows in groups]
        top, room = box.y + 30, box.height - 56 - 5 * len(groups)
        for (name, names, rows), share in zip(groups, shares, strict=True):
            height = 16 + (room - 16 * len(groups)) * share / sum(shares)
            strip = Box(box.x + 70, top, box.width - 85, height)
            cells = [level for row in rows for level in row]
            charts.image(parent, strip, cells, len(self.probed), charts.shades(), smooth=False)
            strip.outline(parent)
            label_rows(parent, strip, names if 0 < 16 * len(names) <= height else [name])
            top += height + 5
        some = f"{len(self.probed)} of " * (len(self.probed) < self.cases.total)
        foot = f"{some}{text.count(self.cases.total, 'case')}, in order of target"
        svg.write(parent, box.x + 27 + box.width / 2, top + 8, foot, 14, style.MUTED)

    def tile(self, parent: Element, box: Box, unit: Unit, reading: Reading) -> None:
        """What one unit computes."""

    def activity(self, unit: Unit, reading: Reading) -> tuple[list[float], float, float]:
        """A unit's output at the probed points, and the numbers that count as low and high."""
        found = reading.activities.get(self.subject.keys[unit], [math.nan] * len(self.probed))
        if unit.activation in ("sigmoid", "step"):
            return found, 0.0, 1.0
        reach = 1.0 if unit.activation == "tanh" else min(largest(found), 1e300) or 1.0
        return found, -reach, reach

    def levels(self, unit: Unit, reading: Reading) -> list[int]:
        return charts.levels(*self.activity(unit, reading))


class Curve(View):
    tiles = True

    def __init__(self, subject: Subject, cases: Cases) -> None:
        super().__init__(subject, cases)
        self.across = Scale.over((x for [x] in cases.rows), 0.05)
        self.grid = [[x] for x in self.across.centres(121)]
        self.probed = range(0, 121, 5)

    def draw(self, parent: Element, box: Box, reading: Reading) -> None:
        axes = Axes(
            plot_area(box), self.across, Scale.over([self.range.low, self.range.high], 0.15)
        )
        xs = [x for [x] in self.grid]
        shown = self.shown([column[: len(xs)] for column in reading.outputs])
        lost = not any(axes.up.low <= y <= axes.up.high for column in shown for y in column)
        name = "Probability" if self.scores else "Output" + " (off the chart)" * lost
        title(parent, box, f"{name}, and the targets")
        colours = [style.BLUE] if len(shown) == 1 else CLASSES
        for targets, colour in zip(self.wanted, colours, strict=False):
            for [x], y in zip(self.cases.rows, targets, strict=True):
                if len(shown) == 1 or self.classes is None or y == self.range.high:
                    dot(
                        parent,
                        *axes.at(x, y),
                        style.LINE if len(shown) == 1 else colour,
                        len(targets),
                    )
        for column, colour in zip(shown, colours, strict=False):
            axes.curve(parent, zip(xs, column, strict=True), colour, 3)
        axes.draw(parent, self.cases.names[0])

    def tile(self, parent: Element, box: Box, unit: Unit, reading: Reading) -> None:
        found, low, high = self.activity(unit, reading)
        axes = Axes(box, Scale(0, len(found) - 1), Scale.over([low, high], 0.12))
        axes.curve(parent, enumerate(found), style.INK, 1.6)


class Plane(View):
    tiles = True

    def __init__(self, subject: Subject, cases: Cases) -> None:
        super().__init__(subject, cases)
        margin = 0.25 if len(cases.rows) < 10 else 0.08
        self.across, self.up = (Scale.over(xs, margin) for xs in zip(*cases.rows, strict=True))
        # A model that is slow to run gets a coarser map.
        self.side = side = 33 if subject.work < 1500 else 21 if subject.work < 12_000 else 15
        self.grid = [[x, y] for y in self.up.centres(side)[::-1] for x in self.across.centres(side)]
        self.marks = range(1, side, 3) if side == 33 else range(0, side, 2)
        self.probed = [row * side + column for row in self.marks for column in self.marks]

    def draw(self, parent: Element, box: Box, reading: Reading) -> None:
        axes, low, high = (
            Axes(plot_area(box), self.across, self.up),
            self.range.low,
            self.range.high,
        )
        outputs = [column[: len(self.grid)] for column in reading.outputs]
        shown, fields = self.shown(outputs), []
        if self.classes is not None and len(outputs) > 1:
            title(parent, box, "The class with the largest output")
            cells, palette = _winners(shown, high - low)
            colours = [CLASSES[kind % len(CLASSES)] for kind in self.classes]
            stretched = list(zip(*map(self._stretched, outputs), strict=True))
            fields = [
                [ys[k] - max(ys[:k] + ys[k + 1 :]) for ys in stretched]
                for k in range(len(outputs) - 1)
            ]
        else:
            heading = "Output" if len(outputs) == 1 else "The first output"
            if self.classes is not None:
                heading += f", and the line where it is {text.number(self.threshold, 3)}"
                fields = [self._stretched(outputs[0])]
            title(parent, box, heading)
            cells, palette = charts.levels(shown[0], low, high), charts.shades(0.55)
            full = charts.shades()
            colours = [full[level] for level in charts.levels(self.wanted[0], low, high)]
        charts.image(parent, axes.box, cells, self.side, palette, smooth=True)
        boundary = "".join(charts.contour(axes.box, field, self.side) for field in fields)
        svg.stroke(parent, boundary, style.INK, 2).set("stroke-linecap", "round")
        for row, colour in zip(self.cases.rows, colours, strict=True):
            # A target between the extremes is nearly white, and needs a dark rim to be seen.
            dot(parent, *axes.at(*row), colour, len(colours), dark=self.classes is None)
        first, second = cut_apart(self.cases.names, 20)
        axes.draw(parent, f"{first} across, {second} up")

    def tile(self, parent: Element, box: Box, unit: Unit, reading: Reading) -> None:
        cells = self.levels(unit, reading)
        charts.image(parent, box, cells, len(self.marks), charts.shades(0.8), smooth=True)

    def _stretched(self, outputs: Sequence[float]) -> list[float]:
        """Heights above the threshold. Undoing a sigmoid or tanh keeps a sharp boundary smooth."""
        level, low, high = self.threshold, min(outputs), max(outputs)
        if self.scores or not (-1 <= low <= high <= 1 and -1 < level < 1):
            return [y - level for y in outputs]
        floor = 0.0 if low >= 0 and level > 0 else -1.0
        base, *odds = (math.log((y - floor + 1e-16) / (1 - y + 1e-16)) for y in (level, *outputs))
        return [x - base for x in odds]


def _winners(outputs: Columns, spread: float) -> tuple[list[int], list[str]]:
    """At each point, the colour of the largest output, stronger the further it leads."""
    palette = [charts.tint(colour, 0.08 + 0.06 * k) for colour in CLASSES for k in range(8)]
    cells = []
    for ys in zip(*outputs, strict=True):
        second, first = sorted(ys)[-2:]
        lead = (first - second) / spread
        strength = int(min(7, 8 * lead)) if lead >= 0 else 0
        cells.append(8 * (ys.index(first) % len(CLASSES)) + strength)
    return cells, palette


def draw_weights(
    parent: Element, box: Box, rows: dict[str, Sequence[float]], names: list[str], scale: float
) -> None:
    """Rows of weights, as bars with their numbers if they are few, or else as shades."""
    area = Box(box.x + 70 * (len(rows) > 1), box.y + 30, 0, box.height - 54)
    area = area._replace(width=box.x + box.width - 15 - area.x)
    label_rows(parent, area, list(rows) if 1 < len(rows) <= area.height / 16 else [])
    width, height = area.width / len(names), area.height / len(rows)
    for place, name in enumerate(cut_apart(names, int(width / 7.5)) if width > 30 else []):
        x, y = area.x + width * (place + 0.5), area.y + area.height + 12
        svg.write(parent, x, y, name, 14, style.MUTED)
    if width < 42 or height < 60:
        flat = [weight for row in rows.values() for weight in row]
        reach = min(largest(flat), 1e300) or 1.0
        charts.image(
            parent, area, charts.levels(flat, -reach, reach), len(names), charts.shades(), False
        )
        return area.outline(parent)
    for row, weights in enumerate(rows.values()):
        middle = area.y + height * (row + 0.5)
        svg.stroke(parent, path([(area.x, middle), (area.x + area.width, middle)]), style.LINE, 1)
        for place, weight in enumerate(weights):
            colour, share = ink(weight, scale)
            x, tall = area.x + width * (place + 0.5), share * (height / 2 - 3)
            side = min(width * 0.6, 60)
            top = middle - tall if weight > 0 else middle
            svg.add(parent, "rect", x=x - side / 2, y=top, width=side, height=tall, fill=colour)
            svg.write(parent, x, middle + (12 if weight > 0 else -12), brief(weight), 14)
    return None


def brief(x: float) -> str:
    """A number in about five characters."""
    written = f"{x:.2f}" if abs(x) < 9.995 else f"{x:.1f}" if abs(x) < 1000 else f"{x:.0e}"
    return written.replace("-0.00", "0.00").replace("-", "−").replace("nan", "NaN")


def cut(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def cut_apart(names: Sequence[str], most: int) -> list[str]:
    """Names cut short: at the end, or in the middle if only their ends tell them apart."""
    short = [cut(name, most) for name in names]
    if len(set(short)) == len(set(names)):
        return short
    half = most // 2
    return [x if len(x) <= most else f"{x[: most - half - 1]}…{x[-half:]}" for x in names]


def title(parent: Element, box: Box, words: str) -> None:
    svg.write(parent, box.x + box.width / 2, box.y + 15, words, 16, bold=True)


def plot_area(box: Box) -> Box:
    return Box(box.x + 60, box.y + 30, box.width - 80, box.height - 70)


def label_rows(parent: Element, box: Box, names: Sequence[str]) -> None:
    for row, name in enumerate(names):
        y = box.y + box.height * (row + 0.5) / len(names)
        svg.write(parent, box.x - 6, y, cut(name, 8), 14, anchor="end")


def dot(parent: Element, x: float, y: float, colour: str, among: int, dark: bool = False) -> None:
    radius = 8 if among < 20 else 4 if among <= 200 else 3.2
    rim = style.MUTED if dark else style.PAPER
    svg.add(parent, "circle", cx=x, cy=y, r=radius, fill=colour, stroke=rim, stroke_width=1)
