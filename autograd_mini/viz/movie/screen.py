"""One frame of a movie, as two panes that can stand side by side or one above the other."""

import math
from collections.abc import Sequence
from functools import cached_property
from xml.etree.ElementTree import Element

from .. import style, svg, text
from ..network.canvas import Point, ink, largest
from ..network.layout import Line, Places, connect, label_spots, shortened
from ..network.wiring import Unit
from .charts import Axes, Box, Scale
from .stack import Reading
from .views import View, brief, cut, cut_apart, draw_weights, plot_area, title

WIDTH, HEIGHT = 480, 500
MOST_LINES = 2500
Curves = dict[str, list[Point]]  # each kind of loss, against time


class Screen:
    """Holds what stays the same in every frame: the layout and the scales."""

    def __init__(self, view: View, readings: Sequence[Reading], losses: Curves, clock: str) -> None:
        self.view, self.subject, self.losses, self.clock = view, view.subject, losses, clock
        view.scores = view.cases.are_scores(view.on_cases(readings[-1]))
        # Weights are seen to grow, unless they explode, which would leave the rest invisible.
        sizes = list(map(_largest, readings))
        self.scale = min(max(sizes), 100 * (sizes[0] or 1))
        tall, short = Box(0, 0, WIDTH, HEIGHT), Box(0, 335, WIDTH, 165)
        self.crowded = bool(self.subject.columns) and not view.tiles
        self.diagram = Box(0, 0, WIDTH, 335) if self.crowded else tall
        self.chart = self._loss_chart(short)
        if self.subject.columns:
            self._lay_out()

    def panes(self, time: int, reading: Reading) -> list[Element]:
        left, right = svg.sheet(WIDTH, HEIGHT), svg.sheet(WIDTH, HEIGHT)
        scale = max(self.scale, _largest(reading))
        if self.subject.columns:
            self._draw_network(left, reading, scale)
        else:
            self._draw_parameters(left, reading, scale)
        if self.crowded:
            self._draw_first_layer(right, Box(0, 0, WIDTH, 270), reading, scale)
            self.view.draw(right, Box(0, 275, WIDTH, 225), reading)
        else:
            self.view.draw(right, Box(0, 0, WIDTH, 335), reading)
        self._draw_loss(left if self.crowded else right, time)
        return [left, right] if self.subject.parameters else [right]

    def _lay_out(self) -> None:
        """Place as many of the units as can be told apart."""
        box, columns = self.diagram, self.subject.columns
        room = box.height - 62
        for most in range(int(room // 13), 2, -1):
            kept = [shortened(columns[0], min(most, int(room // 17)))]
            kept += [shortened(units, most) for units in columns[1:]]
            shown = {unit for column in kept for unit in column}
            self.links = [
                (source, unit, position)
                for column in kept
                for unit in column
                if unit
                for position, (source, _) in enumerate(unit.links)
                if source and source in shown
            ]
            if len(self.links) <= MOST_LINES:
                break
        names = cut_apart(self.view.cases.names, 17 if len(columns) <= 4 else 11)
        self.names = dict(zip(columns[0], names, strict=False))
        left = box.x + 16 + 0.9 * max(map(style.width_of, self.names.values()))
        gap = (box.x + box.width - 50 - left) / (len(columns) - 1)
        self.boxes: dict[Unit, Box] = {}
        self.notes: list[tuple[float, float, str]] = []
        for depth, (column, units) in enumerate(zip(kept, columns, strict=True)):
            pitch = min(room / len(column), 150)
            side = min(72 if self.view.tiles else 44, 0.88 * pitch, 0.5 * gap) if depth else 8
            for row, unit in enumerate(column):
                x = left + depth * gap
                y = box.y + 34 + room / 2 + pitch * (row - (len(column) - 1) / 2)
                if unit is None:
                    self.notes.append((x, y, f"+{len(units) - len(column) + 1:,}"))
                    continue
                self.boxes[unit] = Box(x - side / 2, y - side / 2, side, side)
                name = cut(unit.name, int(min(gap, 96) / 8) + 1)
                if depth and not self.view.tiles and style.width_of(name) <= side >= 18:
                    self.notes.append((x, y, name))
                elif depth and pitch - side >= 19 and gap > 40:
                    self.notes.append((x, y + side / 2 + 11, name))
        at: Places = {u: (b.x, b.x + b.width, b.y + b.height / 2) for u, b in self.boxes.items()}
        self.lines: list[Line] = [connect(a, b, None, at, 60) for a, b, _ in self.links]
        self.paths = [line.path() for line in self.lines]
        self.spots = label_spots(self.lines, (48, 22)) if len(self.lines) <= 8 else []

    def _draw_network(self, pane: Element, reading: Reading, scale: float) -> None:
        box, view = self.diagram, self.view
        title(pane, box, "Weights, and what each unit computes" if view.tiles else "Weights")
        weights = {unit: self._weights(unit, reading) for unit in self.boxes}
        widest = 7 if len(self.lines) < 60 else 3.5
        for (_, unit, position), outline in zip(self.links, self.paths, strict=True):
            if unit.bias is None:
                svg.stroke(pane, outline, style.MUTED, 1).set("stroke-dasharray", "4 3")
                continue
            colour, share = ink(weights[unit][position], scale)
            line = svg.stroke(pane, outline, colour, round(0.4 + widest * share, 1))
            line.set("opacity", f"{min(1, 0.25 + share + 0.4 * (widest == 7)):.1f}")
        for (_, unit, position), (x, y) in zip(self.links, self.spots, strict=False):
            if unit.bias is not None:
                svg.add(pane, "rect", x=x - 21, y=y - 9, width=42, height=18, fill=style.PAPER)
                svg.write(pane, x, y, brief(weights[unit][position]), 14)
        for unit, place in self.boxes.items():
            fill = style.PAPER if unit.links else style.LINE
            svg.add(pane, "rect", **place._asdict(), fill=fill)
            if unit in self.names:
                svg.write(pane, place.x - 4, place.y + 4, self.names[unit], 14, anchor="end")
                continue
            if unit.nodes:
                view.tile(pane, place, unit, reading)
            colour, share = (style.LINE, 0) if unit.bias is None else ink(weights[unit][-1], scale)
            place.outline(pane, colour, round(1 + min(4, place.width / 12) * share, 1))
        for x, y, note in self.notes:
            svg.write(pane, x, y, note, 14)
        y = box.y + box.height - 13
        svg.write(pane, 12, y, "positive", 14, style.BLUE, "start", bold=True)
        svg.write(pane, 78, y, "negative", 14, style.ORANGE, "start", bold=True)
        key = f"largest {brief(_largest(reading))}; an outline is a bias"
        svg.write(pane, box.width - 12, y, key, 14, style.MUTED, "end")

    def _weights(self, unit: Unit, reading: Reading) -> list[float]:
        found = reading.weights.get(self.subject.keys[unit], [])
        return found if len(found) == len(unit.links) + 1 else [math.nan] * (len(unit.links) + 1)

    def _draw_first_layer(self, pane: Element, box: Box, reading: Reading, scale: float) -> None:
        units = [
            unit for column in self.subject.columns for unit in column if unit.bias is not None
        ]
        units = [unit for unit in units if unit.layer == units[0].layer][:128]
        sources = [source for source, _ in units[0].links][:256]
        inputs = dict(zip(self.subject.columns[0], self.view.cases.names, strict=False))
        names = [inputs.get(source, source.name) if source else "" for source in sources]
        rows: dict[str, Sequence[float]] = {
            unit.name: self._weights(unit, reading)[: len(names)]
            for unit in units
            if len(unit.links) == len(units[0].links)
        }
        title(pane, box, "Weights into the first layer")
        draw_weights(pane, box, rows, names, scale)

    def _draw_parameters(self, pane: Element, reading: Reading, scale: float) -> None:
        """For a model that is not made of our units."""
        count = len(self.subject.parameters)
        if not count:
            return None
        numbers = [*reading.parameters, *[math.nan] * count][:count]
        names = text.distinct_names(
            getattr(x, "label", None) or None for x in self.subject.parameters
        )
        title(pane, self.diagram, text.count(count, "parameter"))
        if count <= 10:
            return draw_weights(pane, self.diagram, {"": numbers}, names, scale)
        side = math.ceil(math.sqrt(count))
        numbers += [0.0] * (-count % side)
        rows: dict[str, Sequence[float]] = {
            str(at): numbers[at : at + side] for at in range(0, count, side)
        }
        return draw_weights(pane, self.diagram, rows, [""] * side, scale)

    def _loss_chart(self, box: Box) -> Axes:
        points = [point for curve in self.losses.values() for point in curve]
        end = max([2, *(time for time, _ in points)])
        across = Scale(1, end, logarithmic=True) if end > 5000 else Scale(0, end)
        losses = [loss for _, loss in points if abs(loss) < 1e300]
        up = Scale.over(losses)
        if losses and 0 < 50 * min(losses) < max(losses):
            up = Scale(min(losses) / 1.5, max(losses) * 1.5, logarithmic=True)
        return Axes(plot_area(box), across, up)

    def _draw_loss(self, pane: Element, time: int) -> None:
        pane.extend(self._curves)
        left, top, width, height = self.chart.box
        now = self.chart.at(time, 1)[0]
        future = Box(now, top, left + width - now, height)
        svg.add(pane, "rect", **future._asdict(), fill=style.PAPER, opacity=0.8)
        svg.stroke(pane, f"M{now:.1f} {top}L{now:.1f} {top + height}", style.BLUE, 1.5)
        self.chart.draw(pane, self.clock)

    @cached_property
    def _curves(self) -> Element:
        pane, (left, top, width, _) = Element("g"), self.chart.box
        for (name, curve), colour, x, anchor in zip(
            self.losses.items(), (style.INK, style.GREEN), (left, left + width), ("start", "end"),
            strict=False,
        ):  # fmt: skip
            svg.write(pane, x, top - 13, name.capitalize(), 16, colour, anchor, bold=True)
            self.chart.curve(pane, curve, colour, 2)
        return pane


def poster(panes: Sequence[Element], caption: str) -> Element:
    """The panes side by side over their caption: one picture for a notebook, a file or a GIF."""
    picture = svg.sheet(WIDTH * len(panes), HEIGHT + 40)
    for place, pane in enumerate(panes):
        svg.paste(picture, pane, WIDTH * place, 0)
    svg.write(picture, 12, HEIGHT + 20, caption, 14 + 2 * len(panes), anchor="start")
    return picture


def _largest(reading: Reading) -> float:
    return max(map(largest, [reading.parameters, *reading.weights.values()]))
