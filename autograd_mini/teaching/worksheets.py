"""A graph with a blank for every value, local derivative and gradient, and the key to it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .. import files
from ..console import printable
from ..engine import graph
from ..engine.arguments import one_of, whole
from ..viz import Drawing, pages, style, svg, text
from ..viz.drawing import format_of
from ..viz.graph.boxes import DIRECTIONS
from ..viz.graph.describe import slopes
from ..viz.graph.foreign import UNKNOWN
from ..viz.graph.numbered import recorded_numbers
from ..viz.graph.subjects import single
from ..viz.steps.narration import story
from ..viz.style import words
from . import forms

MOST_VALUES, MOST_ARROWS = 30, 45
_TOO_LARGE = (
    f"this graph is too large for a page, which takes up to {MOST_VALUES} Values and "
    f"{MOST_ARROWS} arrows. Use a Value from earlier in the graph."
)
_A4, _MARGIN = (595, 842), 36  # points


def worksheet(
    result: Any, *, title: str = "Backpropagation", direction: str = "TB", precision: int = 3
) -> "Worksheet":
    """The graph of `result` with its leaves given, and blanks for all else. Nothing is changed.

    >>> from autograd_mini import Value
    >>> x = Value(3.0, label="x")
    >>> worksheet((x * x).named("y")).answers
    {'x.grad': 6.0, 'y': 9.0, 'y.grad': 1.0, '∂y/∂(left x)': 3.0, '∂y/∂(right x)': 3.0}
    """
    one_of("direction", direction, *DIRECTIONS)
    one_of("precision", whole("precision", precision), *range(2, 9))
    flat = single(result, "worksheet takes one Value", (MOST_VALUES, MOST_ARROWS), _TOO_LARGE)
    if len(flat.nodes) == 1:
        raise ValueError("this Value is a leaf, so there is nothing to work out. Give a result.")
    told = story(flat, precision, "reverse", None)
    names = {node: told.scene.boxes[place].name for node, place in flat.place.items()}
    gradients = {step.node: step.new for step in told.steps if step.reading}
    given, digits = recorded_numbers(flat.nodes), precision + 3
    boxes, blanks = [], {}
    arrows: list[tuple[int, int]] = []
    for place, (node, name) in enumerate(names.items()):
        gradient = {f"{text.term(name, precision)}.grad": gradients.get(node, 0.0)}
        blanks[f"n{place}"] = {name: node.data} | gradient if node.op else gradient
        if node.op:
            operands = text.operands(node, names)
            boxes.append((name, text.formula(node.op, operands, digits, whole=True)))
        else:
            boxes.append((name, [text.number(given[node], digits)]))
    for (node, position), name in told.derivatives.items():
        if (slope := slopes(node).get(position, 0.0)) is UNKNOWN:
            raise ValueError(f"there is no key, as we cannot tell how {names[node]} was made")
        blanks[f"e{len(arrows)}"] = {name: slope}
        arrows.append((flat.place[graph.inputs(node)[0][position]], flat.place[node]))
    return Worksheet(boxes, arrows, blanks, text.escaped(str(title)), direction, precision)


@dataclass(frozen=True, repr=False, eq=False)
class Worksheet:
    """One page of homework. `.key` is the same page filled in."""

    _boxes: list[tuple[str, list[str]]]  # a name, and the lines of its number or formula
    _arrows: list[tuple[int, int]]
    _blanks: forms.Blanks
    _title: str
    _direction: str
    _precision: int
    _filled: bool = False

    @cached_property
    def key(self) -> "Worksheet":
        return replace(self, _filled=True)

    @property
    def answers(self) -> dict[str, float]:
        """What belongs in each blank, for marking by program."""
        return {name: x for blanks in self._blanks.values() for name, x in blanks.items()}

    @property
    def svg(self) -> str:
        return self._page.svg

    @property
    def html(self) -> str:
        """One offline page. Unless this is the key, it marks each answer as it is typed."""
        digits = self._precision if self._is_rounded else forms.EXACT
        blanks = {} if self._filled else self._blanks
        return forms.web_page(self._heading, self._task, self._picture, blanks, digits)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the format that the name ends with: .pdf or .png (on A4), .svg, .html or .tex."""
        path = Path(path)
        file_format = format_of(path, ["pdf", "png", "svg", "html", "tex"])
        if file_format in ("pdf", "png"):
            return self._on_paper().save(path)
        if file_format == "tex":
            content = forms.document(self._heading, self._name_line, self._task, self._picture)
        else:
            content = getattr(self, file_format)
        files.replace(path, content.encode())
        return path

    def _repr_html_(self) -> str:
        still = pages.image(self.svg, self._heading)
        height = 4 / 3 * svg.size_of(ElementTree.fromstring(self.svg))[1] + 90
        return still if self._filled else pages.embedded(self.html, self._heading, height, still)

    def __repr__(self) -> str:
        blanks = text.count(len(self.answers), "answer" if self._filled else "blank")
        return printable(f'<{self._heading}, with {blanks}; see it with .save("sheet.html")>')

    @property
    def _is_rounded(self) -> bool:
        return any(text.is_rounded(x, self._precision) for x in self.answers.values())

    @property
    def _heading(self) -> str:
        return f"{self._title}: key" if self._filled else self._title

    @property
    def _name_line(self) -> str:
        return "" if self._filled else "Name:"

    @property
    def _task(self) -> list[str]:
        result = text.term(self._boxes[-1][0], self._precision)
        digits = f"Give {self._precision} significant digits, and work with more."
        return [
            "1. Go forward from the given numbers, and find the value in each box.",
            "2. Beside each arrow, write its local derivative, as a number.",
            f"3. Go back from {result}, and find each grad: how fast {result} moves with that box.",
            *[digits] * self._is_rounded,
        ]

    @cached_property
    def _picture(self) -> str:
        return Drawing(self._graph().source, "a worksheet").svg

    @cached_property
    def _page(self) -> Drawing:
        """The graph under its heading."""
        lines = [f'<font point-size="22">{words(self._heading, bold=True)}</font>']
        lines += [words(f"{self._name_line} {'_' * 36}" if self._name_line else " ", style.MUTED)]
        lines += map(words, [*self._task, " "])
        heights = [34, 34, *[0] * len(lines)]
        cells = "".join(
            f'<tr><td align="left" height="{height}">{line}</td></tr>'
            for line, height in zip(lines, heights, strict=False)
        )
        label = f'<<table border="0" cellspacing="0" cellpadding="2">{cells}</table>>'
        return Drawing(self._graph(label=label, labelloc="t").source, "a worksheet")

    def _on_paper(self) -> Drawing:
        """The page as large as fits, at the top of a sheet that is turned to suit it."""
        width, height = svg.size_of(ElementTree.fromstring(self.svg))
        across, down = sorted(_A4, reverse=width > height)
        zoom = min(1.1, (across - 2 * _MARGIN) / width, (down - 2 * _MARGIN) / height)
        pad = 14.4  # which the size includes, but Graphviz's coordinates do not
        middle = width / 2 - pad, height - pad - (down / 2 - _MARGIN) / zoom
        view = f'margin=0; viewport="{across},{down},{zoom:.4f},{middle[0]:.1f},{middle[1]:.1f}";'
        return Drawing(self._page.dot.replace("{", "{" + view, 1), "a worksheet")

    def _graph(self, **attributes: str) -> Any:
        picture = style.canvas(rankdir=self._direction, ranksep="0.25", nodesep="0.3", **attributes)
        picture.node_attr.update(shape="box", style="filled", margin="0.06,0.04")
        for place, (name, (first, *others)) in enumerate(self._boxes):
            top = [words(name, bold=True) + words(f" = {first}"), *map(words, others)]
            *value, gradient = self._blanks[f"n{place}"].values()
            rows = [f'<td colspan="2">{line}</td>' for line in top]
            rows += [self._blank("value", style.INK, x) for x in value]
            rows += [self._blank("grad", style.GRADIENT, gradient)]
            fill = style.FILLS["inner" if value else "input"]
            pen = "2" if place == len(self._boxes) - 1 else "1"
            picture.node(f"n{place}", _table(rows), id=f"n{place}", fillcolor=fill, penwidth=pen)
        for place, (tail, head) in enumerate(self._arrows):
            [(name, slope)] = self._blanks[f"e{place}"].items()
            label = _table([self._blank(name, style.BLUE, slope)])
            picture.edge(f"n{tail}", f"n{head}", label, id=f"e{place}", color=style.MUTED)
        return picture

    def _blank(self, caption: str, colour: str, answer: float) -> str:
        """Every blank is the same size, so that none hints at its answer."""
        width = 56 + 9 * self._precision if self._is_rounded else 50
        written = text.equals(answer, self._precision, "") if self._filled else " "
        size = min(14.0, 14 * (width - 4) / style.width_of(written))
        content = f'<font point-size="{size:.0f}">{words(written, colour)}</font>'
        return (
            f'<td align="right">{words(caption, colour)}</td>'
            f'<td width="{width}" height="24" fixedsize="true" border="1" color="{colour}" '
            f'bgcolor="{forms.BLANK}">{content}</td>'
        )


def _table(rows: list[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="3" cellpadding="0">{body}</table>>'
