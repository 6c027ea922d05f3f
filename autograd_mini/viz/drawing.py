"""Drawing: a picture that can be shown in a notebook or saved."""

import os
import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from .. import files
from .pages import image
from .render import render


class Drawing:
    """A picture, held as Graphviz source in `.dot` and laid out when first needed."""

    def __init__(self, dot: str, summary: str) -> None:
        self.dot = dot
        self.summary = summary

    @cached_property
    def svg(self) -> str:
        """The picture as one <svg> element."""
        document = render(self.dot, "svg").decode()
        # Graphviz's comments and tooltips hold only the generated ids.
        noise = r"<!--.*?-->\s*|<title>.*?</title>\s*"
        svg = re.sub(noise, "", document[document.index("<svg") :], flags=re.S)
        # Older versions leave this out, and the space after a bold name is then lost.
        return re.sub("<text (?!xml:space)", '<text xml:space="preserve" ', svg)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture in the format that the name ends with: .svg, .png, .pdf or .dot."""
        path = Path(path)
        file_format = format_of(path, ["svg", "png", "pdf", "dot"])
        if file_format in ("svg", "dot"):
            content = getattr(self, file_format).encode()
        elif file_format == "png":  # twice the usual resolution, to stay sharp on a slide
            content = render(self.dot.replace("{", "{ dpi=192;", 1), "png")
        else:
            content = render(self.dot, "pdf")
        files.replace(path, content)
        return path

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return image(self.svg, f"A drawing of {self.summary}")

    def __repr__(self) -> str:
        return f'<Drawing of {self.summary}; see it with .save("picture.svg")>'


def format_of(path: Path, known: Collection[str]) -> str:
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in known:
        endings = ", ".join(f".{ending}" for ending in known)
        raise ValueError(f"cannot save as {path.name!r}: the name must end with one of {endings}")
    return file_format
