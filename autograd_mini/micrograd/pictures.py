"""Our picture, under the name and arguments of the function in micrograd's graph notebook."""

import os
from pathlib import Path

from ..engine.value import Value
from ..viz import Drawing, draw


class Graph(Drawing):
    """A Drawing that also answers to `render` and `source`, as a graphviz.Digraph does."""

    format = "svg"

    @property
    def source(self) -> str:
        return self.dot

    def render(self, filename: str | os.PathLike[str] = "graph", format: str | None = None) -> str:
        """Save as `filename` with the format's ending added, and return that name."""
        return str(self.save(Path(f"{os.fspath(filename)}.{format or self.format}")))


def draw_dot(root: Value, format: str = "svg", rankdir: str = "LR") -> Graph:
    drawing = draw(root, direction=rankdir)
    picture = Graph(drawing.dot, drawing.summary)
    picture.format = format
    return picture
