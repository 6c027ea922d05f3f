"""One layout of a graph, restyled for each step, so that nothing moves from step to step."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from .. import style, text
from ..drawing import Drawing
from ..graph.boxes import Scene
from ..graph.numbered import Flat
from .narration import Step

# The attributes of each part of the picture that changes; "text" is its content.
Look = dict[str, dict[str, str]]

_CAPTION_SIZE, _CAPTION_HEIGHT = 17, 84
_FORWARD = style.BLUE
_BACKWARD = style.ORANGE


class Stage:
    def __init__(
        self, flat: Flat, scene: Scene, steps: Sequence[Step], direction: str, precision: int
    ) -> None:
        self.flat, self.scene, self.steps, self.precision = flat, scene, steps, precision
        room = dict.fromkeys(scene.boxes, "no grad")
        for step in steps:
            if step.node is not None and step.kind in ("seed", "backward"):
                index = flat.place[step.node]
                needed = self._gradient(step)["text"] + "n"  # the extra letter allows for bold
                room[index] = max(room[index], needed, key=len)
        boxes = {index: replace(box, gradient=room[index]) for index, box in scene.boxes.items()}
        source = replace(scene, boxes=boxes).dot(direction, two_way=True)
        # Without its namespace, ElementTree writes the picture back with plain tag names.
        self.svg = ElementTree.fromstring(
            re.sub(r' xmlns="[^"]*"', "", Drawing(source, "").svg, count=1)
        )
        self.parts: dict[str, Element] = {}
        for group in self.svg.iter("g"):
            name = group.attrib.pop("id", "")
            if group.get("class") == "node":
                self._find_box_parts(name, group)
            elif group.get("class") == "edge":
                self._find_arrow_parts(name, group)
        for name, part in self.parts.items():
            part.set("data-part", name)
        self.as_laid_out = {name: dict(part.attrib) for name, part in self.parts.items()}
        self.markup = ElementTree.tostring(self.svg, "unicode")

    def looks(self) -> Iterator[Look]:
        """How every part looks at each step."""
        flat, scene = self.flat, self.scene
        known = {index for index in scene.boxes if not flat.operands[index]}
        gradients: dict[int, dict[str, str]] = {}
        passed: set[tuple[int, int | None]] = set()
        unreached = _written("", style.MUTED)
        for step in self.steps:
            target = -1 if step.node is None else flat.place[step.node]
            source = -1 if step.source is None else flat.place[step.source]
            if step.kind == "forward":
                known.add(target)
            if step.kind in ("seed", "backward"):
                gradients[target] = self._gradient(step)
            if step.kind in ("seed", "end"):
                unreached = _written("grad ?" if step.kind == "seed" else "no grad", style.MUTED)
            passed.add((source, step.position))
            colour = _FORWARD if step.kind == "forward" else _BACKWARD

            look: Look = {}
            for index, box in scene.boxes.items():
                outline = self.as_laid_out[f"n{index}-shape"]
                look[f"n{index}"] = {"opacity": "1" if index in known else "0.45"}
                look[f"n{index}-value"] = {"text": box.value if index in known else "?"}
                look[f"n{index}-gradient"] = gradients.get(index, unreached)
                look[f"n{index}-shape"] = (
                    {"stroke": colour, "stroke-width": "3.5" if index == target else "2"}
                    if index in (target, source)
                    else {
                        "stroke": outline["stroke"],
                        "stroke-width": outline.get("stroke-width", "1"),
                    }
                )
            for index, arrow in enumerate(scene.arrows):
                edge = arrow.head, arrow.position
                forward = step.kind == "forward" and arrow.head == target
                backward = edge == (source, step.position)
                ink = colour if forward or backward else style.LINE
                pen = {"stroke": ink, "stroke-width": "2.5" if forward or backward else "1"}
                look[f"e{index}"] = {"opacity": "1" if arrow.head in known else "0.45"}
                look[f"e{index}-line"] = pen
                for end, pointed in [
                    (f"e{index}-tail", backward),
                    (f"e{index}-head", not backward),
                ]:
                    points = self.as_laid_out[end]["points"]
                    look[end] = pen | {"fill": ink, "points": points if pointed else _shaft(points)}
                look[f"e{index}-label"] = _written(
                    arrow.label if edge in passed else "",
                    style.GRADIENT if backward else style.BLUE,
                    bold=backward,
                )
            yield look

    def frames(self) -> Iterator[str]:
        """An SVG picture of each step, with its arithmetic underneath. All are the same size."""
        left, top, width, height = map(float, self.svg.attrib["viewBox"].split())
        longest = max(
            style.width_of(x) for step in self.steps for x in (step.rule, step.arithmetic)
        )
        margin = max(0.0, max(440, longest * _CAPTION_SIZE / 14) + 24 - width) / 2
        sheet = {
            "x": f"{left - margin:g}", "y": f"{top:g}",
            "width": f"{width + 2 * margin:g}", "height": f"{height + _CAPTION_HEIGHT:g}",
        }  # fmt: skip
        frame = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=" ".join(sheet.values()))
        frame.attrib |= {side: f"{sheet[side]}pt" for side in ("width", "height")}
        SubElement(frame, "rect", sheet, fill=style.PAPER)
        frame.extend(self.svg)
        font = {"font-family": style.FONT, "text-anchor": "middle", "x": f"{left + width / 2:g}"}
        captions = [
            SubElement(
                frame, "text", font | {"font-size": f"{size}", "fill": ink}, y=f"{height + y:g}"
            )
            for y, size, ink in [
                (8, 14, style.MUTED),
                (34, _CAPTION_SIZE, style.INK),
                (60, _CAPTION_SIZE, style.INK),
            ]
        ]
        for place, (step, look) in enumerate(zip(self.steps, self.looks(), strict=True)):
            for name, attributes in look.items():
                part = self.parts[name]
                part.attrib |= attributes
                part.text = part.attrib.pop("text", part.text)
            lines = heading(self.steps, place), step.rule, step.arithmetic
            for caption, line in zip(captions, lines, strict=True):
                caption.text = line
            yield ElementTree.tostring(frame, "unicode")

    def _gradient(self, step: Step) -> dict[str, str]:
        written = f"grad {text.number(step.new, self.precision)}{'' if step.final else ' so far'}"
        return _written(written, style.GRADIENT, bold=step.final, italic=not step.final)

    def _find_box_parts(self, name: str, group: Element) -> None:
        shape, lines = group[0], group.findall("text")
        if self.scene.boxes[int(name[1:])].fault:
            lines.pop()
        across = [x for x, _ in _points(shape.get("d") or shape.attrib["points"])]
        for line in lines[-2:]:  # their text changes, so Graphviz's left edge would be off centre
            line.attrib |= {"text-anchor": "middle", "x": f"{(min(across) + max(across)) / 2:g}"}
        self.parts |= {name: group, f"{name}-shape": shape}
        self.parts |= {f"{name}-value": lines[-2], f"{name}-gradient": lines[-1]}

    def _find_arrow_parts(self, name: str, group: Element) -> None:
        names = [f"{name}-{part}" for part in ("line", "tail", "head", "label")]
        self.parts |= {name: group, **dict(zip(names, group, strict=True))}


def heading(steps: Sequence[Step], place: int) -> str:
    direction = "forward" if steps[place].kind in ("start", "forward") else "backward"
    pattern = " · old + local × upstream = new" * (steps[place].kind == "backward")
    return f"Step {place + 1} of {len(steps)} · {direction} pass{pattern}"


def _written(content: str, colour: str, bold: bool = False, italic: bool = False) -> dict[str, str]:
    weight, slant = "bold" if bold else "normal", "italic" if italic else "normal"
    return {"text": content, "fill": colour, "font-weight": weight, "font-style": slant}


def _points(outline: str) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y in re.findall(r"(-?[\d.]+),(-?[\d.]+)", outline)]


def _shaft(arrowhead: str) -> str:
    """An arrowhead flattened into the line from its base to its tip."""
    left, tip, right = _points(arrowhead)[:3]
    return f"{(left[0] + right[0]) / 2:g},{(left[1] + right[1]) / 2:g} {tip[0]:g},{tip[1]:g}"
