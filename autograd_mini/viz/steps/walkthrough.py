"""Walkthrough: the steps of backpropagation as text, as slides and as a page."""

import html
import json
import os
from collections.abc import Iterable
from functools import cached_property
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from ...engine import graph
from ...engine.value import Value
from .. import text
from ..drawing import format_of
from ..graph.describe import describe
from ..graph.folding import ARROWS_PER_BOX, unfolded
from ..graph.numbered import Flat
from .narration import narrate
from .slides import Look, Stage, heading

MOST_VALUES = 150
MOST_EDGES = ARROWS_PER_BOX * MOST_VALUES


class Walkthrough:
    """The forward pass, then the backward pass one edge at a time."""

    def __init__(
        self, result: Value, parameters: Iterable[Value], direction: str, precision: int
    ) -> None:
        flat = Flat([result], parameters, gradients=False) if _is_small(result) else None
        if flat is None or not unfolded(flat).fits(MOST_VALUES):
            raise ValueError(
                f"this graph is too large to step through: explain takes up to {MOST_VALUES} "
                f"Values and {MOST_EDGES} edges, or fewer if the edges are long. Explain one case "
                "or one unit, cut off earlier work with .detach(), or see the whole graph folded "
                "with ag.draw(y)."
            )
        self.steps = narrate(flat.nodes, precision)
        self._flat, self._direction, self._precision = flat, direction, precision
        self._scene = describe(unfolded(flat), precision)
        self._title = f"Backpropagation from {self._scene.boxes[len(flat.nodes) - 1].name}"

    @cached_property
    def frames(self) -> list[str]:
        """An SVG picture of each step."""
        return list(self._stage.frames())

    @cached_property
    def html(self) -> str:
        """A page that needs no other file and no network."""
        folder = resources.files(__package__)
        page, script = (folder.joinpath(f"page.{end}").read_text("utf-8") for end in ("html", "js"))
        data = {"steps": self._page_steps(), "nodes": self._page_nodes()}
        return Template(page).substitute(
            title=html.escape(self._title),
            picture=self._stage.markup,
            data=json.dumps(data).replace("<", "\\u003c"),  # or a label could end the script
            script=script,
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a name that ends with .html, or the text to one with .txt."""
        path = Path(path)
        content = self.html if format_of(path, ["html", "txt"]) == "html" else f"{self}\n"
        path.write_text(content, "utf-8")
        return path

    def save_frames(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write step-001.svg, step-002.svg ... into a folder, which is made if need be."""
        paths = [Path(folder, f"step-{place:03}.svg") for place, _ in enumerate(self.frames, 1)]
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, frame in zip(paths, self.frames, strict=True):
            path.write_text(frame, "utf-8")
        return paths

    def __repr__(self) -> str:
        titles = {
            "start": "Forward pass\n",
            "seed": "Backward pass (old + local × upstream = new)\n",
        }
        return "\n".join(
            f"{titles.get(step.kind, '')}{place:3}. {step}"
            for place, step in enumerate(self.steps, 1)
        )

    def _repr_html_(self) -> str:
        # A frame of its own keeps the keys and styles apart from the notebook's and each other's.
        width, height = map(float, self._stage.svg.attrib["viewBox"].split()[2:])
        pixels = min(560, height * min(4 / 3, 1100 / width)) + 160  # the picture and the controls
        return (
            f'<iframe sandbox="allow-scripts" title="{html.escape(self._title)}" '
            f'style="width: 100%; height: {pixels:.0f}px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    @cached_property
    def _stage(self) -> Stage:
        return Stage(self._flat, self._scene, self.steps, self._direction, self._precision)

    def _page_steps(self) -> list[dict[str, Any]]:
        """Each step's caption, and the parts of the picture that differ from the step before."""
        found = []
        before: Look = {}
        for place, (step, look) in enumerate(zip(self.steps, self._stage.looks(), strict=True)):
            changes = {name: now for name, now in look.items() if now != before.get(name)}
            caption = [heading(self.steps, place), step.rule, step.arithmetic]
            found.append({"caption": caption, "changes": changes})
            before = look
        return found

    def _page_nodes(self) -> dict[str, Any]:
        """For each box, the contributions that make up its gradient."""
        boxes, place_of, precision = self._scene.boxes, self._flat.place, self._precision
        nodes: dict[str, Any] = {
            f"n{index}": {"name": box.name, "contributions": []} for index, box in boxes.items()
        }
        for place, step in enumerate(self.steps):
            if step.node is None or step.kind == "forward":
                continue
            line = "the result itself: 1"
            if step.source is not None:
                factors = " × ".join(text.factor(x, precision) for x in (step.local, step.upstream))
                product = f"{factors} = {text.number(step.local * step.upstream, precision)}"
                amount = product if step.kind == "backward" else "nothing, as it was not chosen"
                line = f"from {boxes[place_of[step.source]].name}: {amount}"
            contribution = {"step": place, "text": line}
            nodes[f"n{place_of[step.node]}"]["contributions"].append(contribution)
        return nodes


def _is_small(root: Value) -> bool:
    """Whether a graph is within the limits, found by looking at no more of it than that."""
    seen, waiting, edges = {root}, [root], 0
    while waiting:
        for operand in graph.inputs(waiting.pop())[0]:
            edges += operand is not None
            if operand is not None and operand not in seen:
                seen.add(operand)
                waiting.append(operand)
            if len(seen) > MOST_VALUES or edges > MOST_EDGES:
                return False
    return True
