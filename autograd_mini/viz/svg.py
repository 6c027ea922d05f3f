"""Pictures that we lay out ourselves, as trees of SVG elements."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from . import style


def sheet(width: float, height: float) -> Element:
    """An empty picture on white, which keeps it legible in a dark notebook."""
    size = {"width": f"{width:g}pt", "height": f"{height:g}pt", "font-family": style.FONT}
    picture = Element("svg", size, viewBox=f"0 0 {width:g} {height:g}")
    add(picture, "rect", x=0, y=0, width=width, height=height, fill=style.PAPER)
    return picture


def add(parent: Element, tag: str, **attributes: str | float) -> Element:
    """A new element. An attribute such as stroke-width is given as stroke_width."""
    written = {
        name.replace("_", "-"): given if isinstance(given, str) else f"{round(given, 2):g}"
        for name, given in attributes.items()
    }
    return SubElement(parent, tag, written)


def stroke(parent: Element, outline: str, ink: str, thickness: float) -> Element:
    return add(parent, "path", d=outline, fill="none", stroke=ink, stroke_width=thickness)


def write(
    parent: Element,
    x: float,
    y: float,
    words: str,
    size: float = 15,
    fill: str = style.INK,
    anchor: str = "middle",
    bold: bool = False,
) -> Element:
    """One line of text, whose middle is at height `y`."""
    font = {"font_size": size, "font_weight": "bold" if bold else "normal"}
    line = add(parent, "text", x=x, y=y + 0.35 * size, fill=fill, text_anchor=anchor, **font)
    line.text = words
    return line


def size_of(picture: Element) -> tuple[float, float]:
    _, _, width, height = map(float, picture.attrib["viewBox"].split())
    return width, height


def points(written: str) -> list[tuple[float, float]]:
    """The pairs of numbers in a path, a polygon or a translation."""
    numbers = list(map(float, re.findall(r"-?[\d.]+", written)))
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def paste(parent: Element, picture: Element, x: float, y: float) -> None:
    add(parent, "g", transform=f"translate({x:g} {y:g})").extend(picture)


def markup(picture: Element) -> str:
    """The text of a .svg file, which can also stand inside HTML."""
    written = ElementTree.tostring(picture, "unicode")
    return written.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
