"""A worksheet as a web page and as LaTeX. Both take their layout from Graphviz's SVG."""

import html
import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from importlib import resources
from string import Template
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..viz import style, svg
from ..viz.latex import PREAMBLE, latex
from ..viz.network.canvas import Point

BLANK = "#fffffe"  # white to the eye, and how a blank is told from the picture's other shapes
EXACT = 12  # digits to which answers must agree, on a page where none is rounded
_DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=1.5cm%s]{geometry}
\usepackage{graphicx}
%s
\pagestyle{empty}
\setlength{\parindent}{0pt}
\begin{document}
\sffamily
{\Large\bfseries %s}\par\bigskip
%s\par\bigskip
%s
\begin{center}
\setlength{\unitlength}{0.8pt}
\scalebox{%.3f}{\begin{picture}(%.0f,%.0f)
%s
\end{picture}}
\end{center}
\end{document}
"""

Blanks = dict[str, dict[str, float]]  # by a box's or arrow's id: what is asked, and the answer


def web_page(title: str, task: Sequence[str], picture: str, blanks: Blanks, digits: int) -> str:
    """The picture, with a field over each blank."""
    root = ElementTree.fromstring(picture)
    width, height = svg.size_of(root)
    fields = []
    for group, shapes in _groups(root):
        places = [points for shape, points in shapes if shape.get("fill") == BLANK]
        for (name, answer), points in zip(blanks.get(group, {}).items(), places, strict=False):
            left, top, across, down = _bounds(points)
            shares = {"left": left / width, "top": top / height}
            shares |= {"width": across / width, "height": down / height}
            place = ";".join(f"{side}:{share:.3%}" for side, share in shares.items())
            # Either neighbour will do, since a student rounds along the way too.
            digests = [_digest(name, answer, digits, way) for way in (ROUND_FLOOR, ROUND_CEILING)]
            field = (
                f'<label style="{place}"><input aria-label="{html.escape(name)}" '
                f'data-digests="{digests}" autocomplete="off" spellcheck="false"></label>'
            )
            fields.append((_turn(group, name), field))
    template = resources.files(__package__).joinpath("worksheet.html").read_text("utf-8")
    return Template(template).substitute(
        title=html.escape(title),
        task="<br>".join(map(html.escape, task)),
        picture=picture,
        fields="\n".join(field for _, field in sorted(fields)),
        width=f"{width:g}",
        digits=digits,
        exact=EXACT,
        font=style.FONT,
    )


def _turn(group: str, name: str) -> tuple[int, int]:
    """Tab goes in the order of the work: values forward, arrows, then gradients backward."""
    place = int(group[1:])
    return (1, place) if group[0] == "e" else (2, -place) if name.endswith(".grad") else (0, place)


def _digest(name: str, answer: float, digits: int, rounding: str) -> int:
    """A hash of the rounded answer, so that the page's source shows none. The page hashes alike."""
    if not math.isfinite(answer):
        rounded = str(Decimal(answer))
    elif abs(answer) < 1e-12:  # all that is left of x - x, in floating point
        rounded = "0"
    else:
        number = Context(digits, rounding).create_decimal(f"{answer:.{EXACT}g}")
        rounded = f"{number:.{digits - 1}e}"
    digest = 0x811C9DC5  # FNV-1a
    for byte in f"{rounded} {name}".encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return digest


def document(title: str, name_line: str, task: Sequence[str], picture: str) -> str:
    """A whole document. It draws with LaTeX's own `picture`, so the smallest TeX will do."""
    root = ElementTree.fromstring(picture)
    width, height = svg.size_of(root)
    lines: list[str] = []
    for group, shapes in _groups(root):
        for shape, points in shapes:
            lines += _commands(shape, [(x, height - y) for x, y in points], group[0] == "e")
    turned = width > height + 130  # the heading's share of the page
    room = (755, 385) if turned else (510, 630)
    return _DOCUMENT % (
        ",landscape" * turned,
        PREAMBLE,
        latex(title),
        name_line + r" \rule{8cm}{0.4pt}" if name_line else r"\strut",
        "\\par\n".join(map(latex, task)),
        min(1.1, room[0] / width, room[1] / height) / 0.8,
        width,
        height,
        "\n".join(lines),
    )


def _commands(shape: Element, points: list[Point], on_arrow: bool) -> Iterator[str]:
    def pairs(*points: Point) -> str:
        return "".join(f"({x:.1f},{y:.1f})" for x, y in points)

    if shape.tag.endswith("text"):
        if words := latex(shape.text or "").replace(" ", "~"):
            words = rf"\textbf{{{words}}}" if shape.get("font-weight") == "bold" else words
            if (size := float(shape.attrib["font-size"])) != 14:
                words = rf"\scalebox{{{size / 14:.2f}}}{{{words}}}"
            yield rf"\put{pairs(*points)}{{{words}}}"
    elif shape.tag.endswith("path"):  # cubic curves, for each of which a quadratic is near enough
        for start in range(0, len(points) - 1, 3):
            curve = points[start : start + 4]
            x, y = [(3 * (b + c) - a - d) / 4 for a, b, c, d in zip(*curve, strict=True)]
            yield rf"\qbezier{pairs(curve[0], (x, y), curve[-1])}"
    elif on_arrow and len(set(points)) == 3:  # its head
        for corner in points[0], points[2]:
            yield rf"\qbezier{pairs(corner, corner, points[1])}"
    elif shape.get("fill") != BLANK:  # a blank's outline is a shape of its own
        left, bottom, across, up = _bounds(points)
        yield rf"\put{pairs((left, bottom))}{{\framebox{pairs((across, up))}{{}}}}"


def _groups(root: Element) -> Iterator[tuple[str, list[tuple[Element, list[Point]]]]]:
    """Each box's and arrow's id, and its shapes with their points, measured from the top left."""
    [sheet] = root
    [(across, down)] = svg.points(sheet.attrib["transform"].partition("translate")[2])
    for group in sheet.iterfind("{*}g"):
        shapes = []
        for shape in group:
            written = shape.get("points") or shape.get("d") or f"{shape.get('x')} {shape.get('y')}"
            shapes.append((shape, [(x + across, y + down) for x, y in svg.points(written)]))
        yield group.attrib["id"], shapes


def _bounds(points: list[Point]) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
