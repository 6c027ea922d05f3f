"""Walkthrough: steps as text, as tables, as slides and as a page."""

import html
import os
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol
from xml.etree.ElementTree import Element

from ... import files
from ...console import printable
from .. import pages, style, svg
from ..drawing import format_of
from . import tables
from .step import Step

_SECONDS_PER_LINE = 0.7  # of a caption, when playing
_CAPTION_SIZE, _LINE_HEIGHT = 17, 24
_HINT = "Step with ← and →. Click a box to list its contributions. Drag to pan; pinch to zoom."


class Stage(Protocol):
    """Where a walkthrough is played out: on a graph, or on a network's diagram."""

    unknown: str  # what a box says before anything has reached it

    def pictures(self) -> Iterator[Element]: ...
    def boxes(self) -> dict[str, Any]: ...


class Walkthrough:
    """A computation told one step at a time."""

    def __init__(self, title: str, steps: list[Step], stage: Stage) -> None:
        self.title, self.steps, self._stage = title, steps, stage

    @cached_property
    def frames(self) -> list[str]:
        """An SVG slide of each step, with its arithmetic underneath. All are the same size."""
        return list(map(svg.markup, self._slides()))

    @cached_property
    def html(self) -> str:
        """A page that needs no other file and no network."""
        lines = sum(len(step.lines) for step in self.steps) / len(self.steps)
        return pages.page(
            self.title,
            ([picture] for picture in self._stage.pictures()),
            self._captions(),
            ["explorer.js"],
            boxes=self._stage.boxes(),
            unknown=self._stage.unknown,
            hint=_HINT,
            interval=round(lines) * round(1000 * _SECONDS_PER_LINE),
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page (.html), the text (.txt) or a table (.md, .tex, .csv), by the name."""
        path = Path(path)
        file_format = format_of(path, ["html", *tables.FORMATS])
        if file_format == "html":
            content = self.html
        else:
            content = tables.table(self.steps, file_format, self.title)
        files.replace(path, content.encode())
        return path

    def save_frames(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write step-001.svg, step-002.svg ... into a folder, which is made if need be."""
        paths = [Path(folder, f"step-{place:03}.svg") for place, _ in enumerate(self.frames, 1)]
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, frame in zip(paths, self.frames, strict=True):
            files.replace(path, frame.encode())
        return paths

    def __repr__(self) -> str:
        return printable(tables.table(self.steps, "txt", self.title).rstrip())

    def _repr_html_(self) -> str:
        *_, picture = self._stage.pictures()
        width, height = svg.size_of(picture)
        caption = 26 * max(map(len, self._captions())) + 40
        pixels = min(520, max(240, height * min(4 / 3, 1100 / width))) + caption + 60
        still = pages.image(svg.markup(picture), self.title)
        otherwise = f"{still}<pre>{html.escape(repr(self))}</pre>"
        return pages.embedded(self.html, self.title, pixels, otherwise)

    def _captions(self) -> list[list[str]]:
        captions = []
        for place, step in enumerate(self.steps, 1):
            pattern = " · old + local × upstream = new" * bool(step.status)
            heading = f"Step {place} of {len(self.steps)} · {step.phase}{pattern}"
            captions.append([heading, *step.lines])
        return captions

    def _slides(self) -> Iterator[Element]:
        width, height = svg.size_of(next(self._stage.pictures()))
        # On a 16:9 screen a large picture shrinks, and its caption must not shrink with it.
        zoom = max(1.0, width / 960, height / 540)
        size, pitch = zoom * _CAPTION_SIZE, zoom * _LINE_HEIGHT

        def wide(line: str) -> float:
            return style.width_of(line) * size / 14 + 24

        longest = max(wide(line) for caption in self._captions() for line in caption)
        across = max(width, min(longest, 960 * zoom))
        captions = [
            [
                part
                for line in caption
                for part in textwrap.wrap(line, int(len(line) * across / wide(line)))
            ]
            for caption in self._captions()
        ]
        top, rows = height + 10 * zoom, max(map(len, captions))
        for picture, (heading, *lines) in zip(self._stage.pictures(), captions, strict=True):
            slide = svg.sheet(across, top + pitch * rows + 2)
            slide.set("xml:space", "preserve")
            svg.paste(slide, picture, (across - width) / 2, 0)
            svg.write(slide, across / 2, top, heading, 14 * zoom, style.MUTED)
            for row, line in enumerate([*lines, *[""] * rows][: rows - 1], 1):
                svg.write(slide, across / 2, top + pitch * row, line, size)
            yield slide
