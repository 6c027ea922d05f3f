"""Axes, colour maps and contours, drawn as SVG with nothing but the standard library."""

import base64
import math
import struct
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from .. import style, svg, text
from ..network.canvas import Point
from ..network.layout import path

# Okabe and Ito's, then two more. With two classes, they are the colours of low and high.
CLASSES = [
    style.ORANGE, style.BLUE, "#009e73", "#cc79a7", "#e6b800", "#56b4e9", "#5d3a9b", "#555555",
    "#8c6d31", "#99b332",
]  # fmt: skip
_LEVELS = 12  # shades on each side of white


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def outline(self, parent: Element, stroke: str = style.FAINT, thickness: float = 1) -> None:
        svg.add(
            parent, "rect", **self._asdict(), fill="none", stroke=stroke, stroke_width=thickness
        )


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def over(cls, numbers: Iterable[float], margin: float = 0.08) -> "Scale":
        finite = [x for x in numbers if abs(x) < 1e300] or [0.0]
        low, high = min(finite), max(finite)
        room = margin * (high - low) if high > low else max(1.0, abs(low)) / 2
        return cls(low - room, high + room)

    def share(self, x: float) -> float:
        """How far x is along the scale. What lies beyond an end, or is NaN, is put at an end."""
        x, low, high = min(self.high, max(self.low, x)), self.low, self.high
        if self.logarithmic:
            x, low, high = map(math.log, (x, low, high))
        return (x - low) / (high - low)

    def centres(self, cells: int) -> list[float]:
        return [self.low + (self.high - self.low) * (cell + 0.5) / cells for cell in range(cells)]

    def ticks(self, most: int) -> list[float]:
        """Round numbers along it."""
        if self.logarithmic:
            first, last = math.ceil(math.log10(self.low)), math.floor(math.log10(self.high))
            return [10.0**k for k in range(last, first - 1, -1 - (last - first) // most)]
        least = (self.high - self.low) / most
        step = next(
            s for k in (1, 2, 5, 10) if (s := k * 10 ** math.floor(math.log10(least))) >= least
        )
        return [
            k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]


@dataclass(frozen=True)
class Axes:
    box: Box
    across: Scale
    up: Scale

    def at(self, x: float, y: float) -> Point:
        left, top, width, height = self.box
        return left + width * self.across.share(x), top + height * (1 - self.up.share(y))

    def draw(self, parent: Element, name: str) -> None:
        """The frame and its numbers, and the name of what runs across."""
        left, top, width, height = self.box
        self.box.outline(parent, style.LINE)
        for x in self.across.ticks(5):
            svg.write(parent, self.at(x, 0)[0], top + height + 12, _tick(x), 14, style.MUTED)
        for y in self.up.ticks(int(height // 45) + 2):
            size = 14 * min(1, 54 / style.width_of(_tick(y)))  # a long number must fit the margin
            svg.write(parent, left - 5, self.at(0, y)[1], _tick(y), size, style.MUTED, "end")
        svg.write(parent, left + width / 2, top + height + 29, name, 14, style.MUTED)

    def curve(self, parent: Element, points: Iterable[Point], ink: str, thickness: float) -> None:
        """A line through the points, with a gap wherever one is NaN or far off the chart."""
        runs: list[list[Point]] = [[]]
        inside = [(self.at(x, y), self.up.low <= y <= self.up.high, y == y) for x, y in points]
        for place, (point, _, known) in enumerate(inside):
            if known and any(near for _, near, _ in inside[max(0, place - 1) : place + 2]):
                runs[-1].append(point)
            elif runs[-1]:
                runs.append([])
        svg.stroke(parent, "".join(path(run) for run in runs if run), ink, thickness)


def _tick(x: float) -> str:
    for unit, letter in [(1e6, "M"), (1e3, "k")]:
        if 10 * unit <= abs(x) < 1e9:
            return text.number(float(f"{x / unit:.6g}"), 6) + letter
    return text.number(float(f"{x:.6g}"), 6) if abs(x) < 1e9 else f"{x:.4g}".replace("-", "−")


def tint(colour: str, strength: float) -> str:
    """Between white, at 0, and the colour, at 1."""
    return "#" + bytes(round(255 + (c - 255) * strength) for c in bytes.fromhex(colour[1:])).hex()


@cache
def shades(strength: float = 1.0) -> list[str]:
    """From orange through white to blue, and then the colour of NaN."""
    ramp = [level / _LEVELS * strength for level in range(-_LEVELS, _LEVELS + 1)]
    return [*(tint(CLASSES[x > 0], abs(x)) for x in ramp), style.FAULT]


def levels(numbers: Iterable[float], low: float, high: float) -> list[int]:
    """Each number's place among the `shades`."""
    top, factor = 2 * _LEVELS, 2 * _LEVELS / (high - low)
    return [
        int((x - low) * factor + 0.5) if low < x < high else 0 if x <= low else top + (x != x)
        for x in numbers
    ]


def image(
    parent: Element, box: Box, cells: Sequence[int], width: int, palette: list[str], smooth: bool
) -> None:
    """Rows of cells, top first, each coloured from the palette. It is a PNG inside the SVG."""

    def chunk(content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    rows = b"".join(bytes([0, *cells[at : at + width]]) for at in range(0, len(cells), width))
    header = struct.pack(">IIBBBBB", width, len(cells) // width, 8, 3, 0, 0, 0)
    colours = bytes.fromhex("".join(palette).replace("#", ""))
    parts = [b"IHDR" + header, b"PLTE" + colours, b"IDAT" + zlib.compress(rows), b"IEND"]
    png = base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))).decode()
    svg.add(
        parent, "image", **box._asdict(), href=f"data:image/png;base64,{png}",
        preserveAspectRatio="none", style="" if smooth else "image-rendering: pixelated",
    )  # fmt: skip


def contour(box: Box, field: Sequence[float], side: int) -> str:
    """The path along which a field, known at the centres of side × side cells, crosses 0."""
    # Repeating the outermost cells at the box's edges carries the line all the way there.
    stops = [(0, 0.0), *((cell, (cell + 0.5) / side) for cell in range(side)), (side - 1, 1.0)]
    grid = [
        [(box.x + x * box.width, box.y + y * box.height, field[i * side + j]) for j, x in stops]
        for i, y in stops
    ]
    pieces: list[str] = []
    for upper, lower in pairwise(grid):
        for a, b, c, d in zip(upper, upper[1:], lower[1:], lower, strict=False):
            if not (a[2] > 0) == (b[2] > 0) == (c[2] > 0) == (d[2] > 0):
                crossings = [
                    (x + (far_x - x) * z / (z - far_z), y + (far_y - y) * z / (z - far_z))
                    for (x, y, z), (far_x, far_y, far_z) in pairwise((a, b, c, d, a))
                    if (z > 0) != (far_z > 0) and math.isfinite(z - far_z)
                ]
                pieces += map(path, zip(crossings[::2], crossings[1::2], strict=False))
    return "".join(pieces)
