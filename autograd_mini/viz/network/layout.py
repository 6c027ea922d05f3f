"""Where the lines of a network's diagram run, and where their numbers stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .canvas import Point
from .wiring import Unit

Places = dict[Any, tuple[float, float, float]]  # each unit's left, right and middle height


@dataclass
class Line:
    source: Any
    target: Any
    weight: float | None
    start: Point
    end: Point
    bend: float = 0.0

    def height_at(self, x: float) -> float:
        t = (x - self.start[0]) / (self.end[0] - self.start[0])
        return self.start[1] + t * (self.end[1] - self.start[1]) + 3 * t * (1 - t) * self.bend

    def point(self, t: float) -> Point:
        x = self.start[0] + t * (self.end[0] - self.start[0])
        return x, self.height_at(x)

    def path(self) -> str:
        """In SVG's notation, as straight pieces."""
        pieces = 12 if self.bend else 1
        return path([self.point(piece / pieces) for piece in range(pieces + 1)])

    def bezier(self) -> list[Point]:
        (x, y), (far_x, far_y) = self.start, self.end
        handles = [(x + t * (far_x - x), y + t * (far_y - y) + self.bend) for t in (1 / 3, 2 / 3)]
        return [self.start, *handles, self.end]


def path(points: Sequence[Point]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def shortened(units: Sequence[Unit], most: int) -> list[Unit | None]:
    """A column of at most so many rows, in which None stands for the units that are left out."""
    return [*units] if len(units) <= most else [*units[: most - 2], None, units[-1]]


def connect(source: Any, target: Any, weight: float | None, at: Places, height: float) -> Line:
    """A line between units. One that skips columns bends, if that takes it round those between."""
    line = Line(source, target, weight, at[source][1:], at[target][::2])
    between = [box for box in at.values() if line.start[0] < box[0] < box[1] < line.end[0]]

    def hits(bend: float) -> int:
        line.bend = bend
        heights = [(line.height_at(left), line.height_at(right), y) for left, right, y in between]
        return sum(min(a, b) - 0.6 * height < y < max(a, b) + 0.6 * height for a, b, y in heights)

    outwards = 1 if line.start[1] + line.end[1] > 0 else -1
    if between:
        line.bend = min([0.0, *(outwards * height * k for k in (1, -1, 2, -2, 3, 4))], key=hits)
    return line


def label_spots(lines: Sequence[Line], size: Point) -> list[Point]:
    """For each line, the place on it where a label is farthest from other lines and labels."""
    taken: list[Point] = []
    (width, height), sides = size, (-size[0] / 3, 0, size[0] / 3)

    def room(line: Line, at: Point) -> float:
        x, y = at
        others = [o for o in lines if o is not line and o.start[0] < x < o.end[0]]
        gaps = [abs(other.height_at(x + side) - y) for other in others for side in sides]
        crowded = any(abs(x - a) < width and abs(y - b) < height for a, b in taken)
        on_a_unit = min(x - line.start[0], line.end[0] - x) < width / 3
        return -1.0 if crowded or on_a_unit else min([0.9 * height, *gaps])

    for line in lines:
        spots = [line.point(t / 100) for t in (50, 40, 60, 32, 68, 24, 76, 18, 82, 13)]
        taken.append(max(spots, key=lambda at: room(line, at)))  # noqa: B023
    return taken
