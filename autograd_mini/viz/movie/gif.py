"""Paint a movie's frames with Pillow. It reads only the SVG elements that those frames use."""

import base64
import io
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ... import extras
from .. import svg

with extras.needed("saving a GIF", "matplotlib", "demos", "Save the movie as .html instead."):
    import matplotlib  # for its font, and since it brings Pillow
    from PIL import Image, ImageColor, ImageDraw, ImageFont

_ZOOM = 2  # Pillow's lines are jagged, so they are painted large and then reduced
_NARROWER = 0.9  # DejaVu Sans at this size is as wide as the Arial that the layout allows for
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def gif(pictures: Iterable[Element], milliseconds: int) -> bytes:
    """A GIF that rests on its last frame and then repeats."""
    frames = [paint(picture) for picture in pictures]
    # One palette for all the frames stops flicker, and lets each store only what has changed.
    width, height = frames[0].size
    sample = Image.new("RGB", (width, 3 * height))
    for row, frame in enumerate([frames[0], frames[len(frames) // 2], frames[-1]]):
        sample.paste(frame, (0, row * height))
    palette = sample.quantize(64, Image.Quantize.FASTOCTREE)
    palette.putpalette([255 if level > 250 else level for level in palette.getpalette() or []])
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations, file = [milliseconds] * len(others) + [2500], io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return file.getvalue()


def paint(picture: Element) -> Image.Image:
    width, height = (round(_ZOOM * side) for side in svg.size_of(picture))
    canvas = Image.new("RGB", (width, height))
    _paint(canvas, picture, 0, 0)
    return canvas.reduce(_ZOOM)


def _paint(canvas: Image.Image, group: Element, left: float, top: float) -> None:
    pen = ImageDraw.Draw(canvas, "RGBA")

    def at(x: float, y: float) -> tuple[int, int]:
        return round(_ZOOM * (left + x)), round(_ZOOM * (top + y))

    for part in group:
        given = part.attrib
        x, y, width, height, size = (
            float(given.get(name, 0)) for name in ("x", "y", "width", "height", "font-size")
        )
        opacity, thickness = float(given.get("opacity", 1)), float(given.get("stroke-width", 0))
        line_width = max(1, round(_ZOOM * thickness))
        fill, stroke = (_colour(given.get(name, "none"), opacity) for name in ("fill", "stroke"))
        if part.tag == "g":
            _paint(canvas, part, *svg.points(given["transform"])[0])
        elif part.tag == "rect":
            out = thickness / 2
            corners = at(x - out, y - out), at(x + width + out, y + height + out)
            pen.rectangle(corners, fill, stroke, line_width)
        elif part.tag == "circle":
            x, y, radius = float(given["cx"]), float(given["cy"]), float(given["r"]) + thickness / 2
            corners = at(x - radius, y - radius), at(x + radius, y + radius)
            pen.ellipse(corners, fill, stroke, line_width)
        elif part.tag == "path":
            for points in map(svg.points, given["d"].split("M")[1:]):
                pen.line([at(*point) for point in points], stroke, line_width, joint="curve")
        elif part.tag == "text":
            font = _font(given["font-weight"] == "bold", size)
            pen.text(at(x, y), part.text or "", fill, font, _ANCHORS[given["text-anchor"]])
        elif part.tag == "image":
            cells = Image.open(io.BytesIO(base64.b64decode(given["href"].partition(",")[2])))
            how = Image.Resampling.NEAREST if given["style"] else Image.Resampling.BILINEAR
            pixels = round(_ZOOM * width), round(_ZOOM * height)
            canvas.paste(cells.convert("RGB").resize(pixels, how), at(x, y))


def _colour(name: str, opacity: float) -> Any:
    return None if name == "none" else (*ImageColor.getrgb(name), round(255 * opacity))


@cache
def _font(bold: bool, size: float) -> Any:
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * bold}.ttf")
    return ImageFont.truetype(file, _ZOOM * _NARROWER * size)
