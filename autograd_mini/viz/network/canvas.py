"""A picture whose parts are placed by hand, in points with y downwards. Graphviz only paints it."""

from collections.abc import Iterable, Sequence
from math import isfinite

from .. import style
from ..style import words

Point = tuple[float, float]


class Sheet:
    def __init__(self, key: Iterable[tuple[str | None, str]], notes: Iterable[str]) -> None:
        signs = [(None, words("■ positive", style.BLUE)), (None, words("■ negative", style.ORANGE))]
        label = style.footer([*signs, *key], notes)
        self.picture = style.canvas(layout="nop2", outputorder="edgesfirst", label=label)
        self.picture.node_attr.update(shape="box", fixedsize="shape", margin="0")
        self.picture.edge_attr.update(dir="none")
        self.shapes = 0

    def shape(self, at: Point, size: Point, lines: Sequence[str] = (), **attributes: str) -> str:
        """Place a box with lines of markup in it, and return its id."""
        self.shapes += 1
        name, label = f"n{self.shapes}", style.rows(lines, 0) if lines else ""
        width, height = (f"{side / 72:.4f}" for side in size)
        self.picture.node(name, label, pos=_place(at), width=width, height=height, **attributes)
        return name

    def write(self, at: Point, *lines: str) -> None:
        self.shape(at, (0, 0), lines, shape="plain", fixedsize="false")

    def curve(self, tail: str, head: str, points: Sequence[Point], **attributes: str) -> None:
        self.picture.edge(tail, head, pos=" ".join(map(_place, points)), **attributes)

    @property
    def dot(self) -> str:
        return str(self.picture.source)


def largest(weights: Iterable[float]) -> float:
    return max([abs(weight) for weight in weights if isfinite(weight)], default=0.0)


def ink(weight: float, scale: float) -> tuple[str, float]:
    """A weight's colour, and its size as a share of the largest."""
    if not isfinite(weight):
        return style.FAULT, 1.0
    colour = style.BLUE if weight > 0 else style.ORANGE if weight < 0 else style.LINE
    return colour, abs(weight) / scale if scale else 0.0


def fault_key(weights: Iterable[float]) -> list[tuple[str | None, str]]:
    return [] if all(map(isfinite, weights)) else [(None, words("■ inf or NaN", style.FAULT))]


def _place(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"
