"""The diagram on which an update is played out: a box for each unit, and a line for each weight."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any
from xml.etree.ElementTree import Element

from .. import style, svg
from ..network.canvas import Point, ink, largest
from ..network.layout import Line, connect, label_spots, path
from .narration import Narrator, Scene, Slot
from .units import Link, Unit

_ROW, _MARGIN = 19, 14
_RESTING = "#b1b9c2"
_COLOURS = {"backward": style.GRADIENT, "weights": style.GRADIENT, "update": style.GREEN}


class NetworkStage:
    unknown = "∂E/∂y ?"

    def __init__(self, story: Narrator) -> None:
        self.story = story
        self.room: dict[Slot, float] = defaultdict(float)  # the widest text that each ever has
        for scene in story.scenes:
            for slot, words in scene.writes.items():
                self.room[slot] = max(self.room[slot], style.width_of(words))
        self.slots = {unit: self._slots(unit) for unit in story.units}
        self.links = [link for link in story.links if link.source]
        self.label = max(self.room[link, row] for link in self.links for row in ("w", "∂E/∂w"))
        columns = [list(units) for _, units in groupby(story.units, lambda unit: unit.depth)]
        tallest = max(390, *(sum(self._height(x) + 12 for x in column) for column in columns))
        highest = max(self._height(unit) for unit in story.units if unit is not story.error)

        # Heights are from the middle, which is how `connect` tells which way is outwards.
        self.places: dict[Unit, tuple[float, float, float]] = {}
        x, gap = float(_MARGIN), self.label * min(2.2, max(1.3, tallest / 330))
        for column in columns:
            weighted = any(unit.x is not None for unit in column)
            x += 0 if column is columns[0] else gap if weighted else 40
            width = 14 + max(
                max(style.width_of(self._heading(unit)), *(self.room[x] for x in self.slots[unit]))
                for unit in column
            )
            pitch = min((tallest - highest) / max(1, len(column) - 1), 270)
            pitch = max(pitch, 4 * _ROW + 4, *(self._height(unit) + 10 for unit in column))
            for row, unit in enumerate(column):
                self.places[unit] = x, x + width, pitch * (row - (len(column) - 1) / 2)
            x += width
        self.lines = {
            link: connect(link.source, link.target, link.slope, self.places, 130)
            for link in self.links
        }
        reach = max(abs(line.point(0.5)[1]) + 24 for line in self.lines.values())
        reach = max(reach, *(abs(y) + self._height(u) / 2 for u, (*_, y) in self.places.items()))
        self.size = x + _MARGIN, 2 * reach + _MARGIN
        self.scale = largest(link.slope for link in self.links if link.target.x is not None)
        self.always: dict[Link, Point] = {}  # other lines have numbers only while they are active
        for column in columns:
            links = [link for link in self.links if link.target in column]
            if len(links) <= 4 or len(column) == 1 or len({link.source for link in links}) == 1:
                self.always |= self._spots(links)

    def pictures(self) -> Iterator[Element]:
        written: dict[Slot, str] = defaultdict(str)
        boxed = {slot for slots in self.slots.values() for slot in slots}
        for scene in reversed(self.story.scenes):  # a box asks for each number before it is found
            for slot, words in scene.writes.items():
                if words and slot in boxed:
                    written[slot] = f"{words.split()[0]} = ?"
        for step, scene in zip(self.story.steps, self.story.scenes, strict=True):
            written |= scene.writes
            picture = svg.sheet(*self.size)
            layer = svg.add(picture, "g", transform=f"translate(0 {self.size[1] / 2:g})")
            colour = _COLOURS.get(step.kind, style.BLUE)
            for link, line in self.lines.items():
                self._draw_line(layer, link, line, colour * (link in scene.links), step.kind)
            active = [link for link in scene.links if link.source and link not in self.always]
            spots = self.always | self._spots(active)
            for link in self.links:
                self._draw_label(layer, link, spots.get(link), written, scene, colour)
            for unit in self.story.units:
                self._draw_unit(layer, unit, written, scene, colour)
            yield picture

    def boxes(self) -> dict[str, Any]:
        return {
            f"n{place}": {"name": self._heading(unit), "contributions": self.story.shares[unit]}
            for place, unit in enumerate(self.story.units)
            if (unit, "∂E/∂y") in self.slots[unit]
        }

    def _slots(self, unit: Unit) -> list[Slot]:
        """The lines of a unit's box, under its heading."""
        bias = [(link, row) for link in unit.links if not link.source for row in ("w", "∂E/∂w")]
        targets = [f"d{place}" for place in range(len(self.story.targets))]
        rows = [(unit, row) for row in (*targets, "E", "x", "y", "∂E/∂y", "∂E/∂x")]
        slots: list[Slot] = [*bias[:1], *rows, *bias[1:]]
        return [slot for slot in slots if self.room[slot]]

    def _height(self, unit: Unit) -> float:
        return _ROW * (1 + len(self.slots[unit])) + 10

    def _heading(self, unit: Unit) -> str:
        name = "" if unit is self.story.error else unit.name
        return self.story.title(unit) + f" ({name})" * bool(name)

    def _spots(self, links: list[Link]) -> dict[Link, Point]:
        links = [link for link in links if link.target.x is not None]
        lines, (width, height) = [self.lines[link] for link in links], (self.label, 2 * _ROW)
        spots = [line.point(0.5) for line in lines]
        if any(
            abs(a - c) < width and abs(b - d) < height for (a, b), (c, d) in combinations(spots, 2)
        ):
            spots = label_spots(lines, (width, height))
        return dict(zip(links, spots, strict=True))

    def _draw_line(self, layer: Element, link: Link, line: Line, colour: str, kind: str) -> None:
        weighted = link.target.x is not None
        width = 1 + 3 * min(1, ink(link.slope, self.scale)[1]) * weighted
        stroke = svg.stroke(layer, line.path(), colour or _RESTING, width + 0.5 * bool(colour))
        stroke.set("stroke-dasharray", "none" if weighted else "5 4")
        stroke.set("data-active", "3" if colour else "9")
        # An arrowhead points the way that the numbers flow.
        t, way = (0.0, -1) if kind == "backward" else (1.0, 1)
        (x, y), (near_x, near_y) = line.point(t), line.point(t - 0.05 * way)
        angle = math.atan2(near_y - y, near_x - x)
        corners = [
            (x + 15 * math.cos(angle + a), y + 15 * math.sin(angle + a)) for a in (-0.4, 0.4)
        ]
        shown = colour and kind not in ("weights", "update")
        svg.add(layer, "path", d=path([(x, y), *corners]) if shown else "", fill=colour or "none")

    def _draw_label(
        self, layer: Element, link: Link, at: Point | None, written: dict[Slot, str], scene: Scene,
        colour: str,
    ) -> None:  # fmt: skip
        x, y = at or (0, 0)
        slots: list[Slot] = [(link, "w"), (link, "∂E/∂w")]
        lines = [written[slot] if at else "" for slot in slots]
        width, height = max(map(style.width_of, lines)), _ROW * sum(map(bool, lines))
        top = y - height / 2
        rank = "2" if at and link in scene.links else "9"
        svg.add(
            layer, "rect", x=x - width / 2, y=top, width=width, height=height, rx=6,
            fill=style.PAPER, data_active=rank,
        )  # fmt: skip
        for row, (slot, words) in enumerate(zip(slots, lines, strict=True)):
            _write(layer, x, top + _ROW * (row + 0.5), words, colour * (slot in scene.writes))

    def _draw_unit(
        self, layer: Element, unit: Unit, written: dict[Slot, str], scene: Scene, colour: str
    ) -> None:
        (left, right, middle), height = self.places[unit], self._height(unit)
        name, top, active = (
            f"n{self.story.units.index(unit)}",
            middle - height / 2,
            unit is scene.unit,
        )
        group = svg.add(layer, "g", data_part=name)
        if (unit, "∂E/∂y") in self.slots[unit]:
            group.set("class", "node")
        role = "result" if unit is self.story.error else "inner" if unit.y.op else "input"
        first = scene.unit is None and unit is self.story.units[0]
        svg.add(
            group, "rect", x=left, y=top, width=right - left, height=height, rx=10,
            fill=style.FILLS[role], stroke=colour if active else style.LINE,
            stroke_width=3.5 if active else 1, data_active="1" if active or first else "9",
        )  # fmt: skip
        centre = (left + right) / 2
        svg.write(group, centre, top + 5 + _ROW / 2, self._heading(unit), 14, bold=True)
        for row, slot in enumerate(self.slots[unit], 1):
            y = top + 5 + _ROW * (row + 0.5)
            line = _write(group, centre, y, written[slot], colour * (slot in scene.writes))
            if slot[1] == "∂E/∂y":
                line.set("data-part", f"{name}-gradient")


def _write(parent: Element, x: float, y: float, words: str, fresh: str) -> Element:
    """A number, which is bold and coloured if this step found it."""
    settled = style.GRADIENT if words.startswith("∂") else style.INK
    settled = style.LINE if words.endswith("?") else settled
    return svg.write(parent, x, y, words, 14, fresh or settled, bold=bool(fresh))
