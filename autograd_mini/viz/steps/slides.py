"""One layout of a graph, restyled for each step, so that nothing moves from step to step."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .. import style, svg
from ..drawing import Drawing
from .narration import Story
from .step import Step


class GraphStage:
    def __init__(self, story: Story, direction: str) -> None:
        self.story, self.direction = story, direction
        self.quantity = story.quantity
        self.unknown = f"{self.quantity} ?"

    def pictures(self) -> Iterator[Element]:
        """The picture at each step. It is the same tree each time, changed in place."""
        scene, picture = self.story.scene, ElementTree.fromstring(self._layout)
        parts = self._find_parts(picture)
        as_laid_out = {name: dict(part.attrib) for name, part in parts.items()}

        def restyle(name: str, words: str | None = None, **attributes: str) -> None:
            changes = {key.replace("_", "-"): now for key, now in attributes.items() if now}
            parts[name].attrib = as_laid_out[name] | changes
            if words is not None:
                parts[name].text = words

        leaves = {index for index in scene.boxes if not self.story.flat.operands[index]}
        known = set(leaves)
        readings: dict[int, Step] = {}
        faults: dict[int, str] = {}
        passed: set[tuple[int, int | None]] = set()
        unreached = ""
        for step in self.story.steps:
            target, source = self._place(step.node), self._place(step.source)
            forwards = step.kind in ("forward", "tangent")
            edge = target if forwards else source, step.position
            if step.kind == "forward":
                known.add(target)
            if step.kind == "seed":
                readings, unreached = {}, self.unknown
            if step.kind == "end":
                unreached = f"no {self.quantity}"
            if step.reading:
                readings[target] = step
            if step.fault:
                faults[target] = step.fault
            passed.add(edge)
            colour = style.BLUE if step.kind == "forward" else style.ORANGE
            # With no box of its own, a step has the view go to where the passes begin.
            ranks = {source: "4", max(target, 0): "1"}

            for index, box in scene.boxes.items():
                fault = faults.get(index) or box.fault * (index in known)
                outline = {"fill": style.FILLS["fault"], "stroke": style.FAULT} if fault else {}
                if index in (target, source):
                    outline |= {"stroke": colour, "stroke_width": "3.5" if index == target else "2"}
                restyle(f"n{index}", opacity="1" if index in known else "0.45")
                restyle(f"n{index}-shape", data_active=ranks.get(index, ""), **outline)
                restyle(f"n{index}-value", box.value if index in known else "?", fill=style.INK)
                if told := readings.get(index):
                    font = {"font_weight": "bold"} if told.final else {"font_style": "italic"}
                    restyle(f"n{index}-gradient", told.reading, fill=style.GRADIENT, **font)
                elif unreached and self.quantity == "tangent" and index in leaves:
                    restyle(f"n{index}-gradient", "tangent 0", fill=style.MUTED)
                else:
                    restyle(f"n{index}-gradient", unreached, fill=style.MUTED)
                if f"n{index}-fault" in parts:
                    restyle(f"n{index}-fault", fault, fill=style.FAULT, font_weight="bold")
            for index, arrow in enumerate(scene.arrows):
                chosen = (arrow.head, arrow.position) == edge
                active = chosen or (step.kind == "forward" and arrow.head == target)
                ink = colour if active else style.LINE
                pen = {"stroke": ink, "stroke_width": "2.5" if active else "1"}
                restyle(f"e{index}", opacity="1" if arrow.head in known else "0.45")
                restyle(f"e{index}-line", data_active="3" * active, **pen)
                pointed = "tail" if chosen and not forwards else "head"
                for end in ("tail", "head"):
                    points = as_laid_out[f"e{index}-{end}"]["points"]
                    points = points if end == pointed else _shaft(points)
                    restyle(f"e{index}-{end}", points=points, fill=ink, **pen)
                restyle(
                    f"e{index}-label",
                    arrow.label * ((arrow.head, arrow.position) in passed),
                    fill=style.GRADIENT if chosen else style.BLUE,
                    font_weight="bold" * chosen,
                    data_active="2" * chosen,
                )
            yield picture

    def boxes(self) -> dict[str, Any]:
        """Each box's name, and the steps that contribute to its gradient."""
        found: dict[str, Any] = {
            f"n{index}": {"name": box.name, "contributions": []}
            for index, box in self.story.scene.boxes.items()
        }
        for place, step in enumerate(self.story.steps):
            if step.share:
                found[f"n{self._place(step.node)}"]["contributions"].append((place, step.share))
        return found

    def _place(self, node: Any) -> int:
        return -1 if node is None else self.story.flat.place[node]

    @cached_property
    def _room(self) -> dict[int, list[str]]:
        """The widest text that each box ever has as its value, its gradient and any fault."""
        room = {
            index: [box.value, f"no {self.quantity}", box.fault]
            for index, box in self.story.scene.boxes.items()
        }
        for step in self.story.steps:
            for row, words in [(1, step.reading), (2, step.fault)]:
                if words and step.node is not None:
                    lines = room[self._place(step.node)]
                    lines[row] = max(lines[row], words, key=len)
        # The extra letters allow for bold.
        return {
            index: [value, *(line + "n" * (1 + len(line) // 16) for line in others if line)]
            for index, (value, *others) in room.items()
        }

    @cached_property
    def _layout(self) -> str:
        boxes = {
            index: replace(
                box,
                remarks=[*box.remarks, *self._room[index][:-1]],
                value=self._room[index][-1],
                gradient="",
                fault="",
            )
            for index, box in self.story.scene.boxes.items()
        }
        source = replace(self.story.scene, boxes=boxes).dot(self.direction, two_way=True)
        # Without its namespace, ElementTree writes the picture back with plain tag names.
        return re.sub(r' xmlns="[^"]*"', "", Drawing(source, "").svg, count=1)

    def _find_parts(self, picture: Element) -> dict[str, Element]:
        parts: dict[str, Element] = {}
        for group in picture.iter("g"):
            name = group.attrib.pop("id", "")
            if group.get("class") == "node":
                shape = group[0]
                lines = group.findall("text")[-len(self._room[int(name[1:])]) :]
                across = [x for x, _ in svg.points(shape.get("d") or shape.attrib["points"])]
                # Their text changes, so Graphviz's left edge would be off centre.
                centred = {"text-anchor": "middle", "x": f"{(min(across) + max(across)) / 2:g}"}
                for line in lines:
                    line.attrib |= centred
                names = [f"{name}-{part}" for part in ("shape", "value", "gradient", "fault")]
                parts |= {name: group, **dict(zip(names, [shape, *lines], strict=False))}
            elif group.get("class") == "edge":
                names = [f"{name}-{part}" for part in ("line", "tail", "head", "label")]
                parts |= {name: group, **dict(zip(names, group, strict=True))}
        for name, part in parts.items():
            part.set("data-part", name)
        return parts


def _shaft(arrowhead: str) -> str:
    """An arrowhead flattened into the line from its base to its tip."""
    left, tip, right = svg.points(arrowhead)[:3]
    return f"{(left[0] + right[0]) / 2:g},{(left[1] + right[1]) / 2:g} {tip[0]:g},{tip[1]:g}"
