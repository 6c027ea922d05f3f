"""A series of pictures as one offline page with controls, and as a notebook's output."""

import base64
import html
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib import resources
from string import Template
from typing import Any
from xml.etree.ElementTree import Element

from .. import svg


def page(
    title: str,
    pictures: Iterable[Sequence[Element]],
    captions: Sequence[Sequence[str]],
    scripts: Sequence[str] = (),
    **settings: Any,
) -> str:
    """The whole page. At each step it shows some pictures side by side, over a caption.

    Every step must have the same elements in the same order. The page holds the first step's,
    and for each attribute or text that ever changes, the steps at which it does and to what.
    """
    first = ""
    before: list[dict[str, Any]] = []
    tracks: dict[tuple[int, str], list[int]] = defaultdict(list)
    values: dict[str | None, int] = defaultdict(lambda: len(values))
    for step, panes in enumerate(pictures):
        now = [part.attrib | {"text": part.text} for pane in panes for part in pane.iter()]
        if not step:
            first, before = "".join(map(svg.markup, panes)), now
        for index, (old, new) in enumerate(zip(before, now, strict=True)):
            if old != new:
                for name in old | new:
                    if old.get(name) != new.get(name):
                        tracks[index, name] += step, values[new.get(name)]
        before = now
    data = {
        "captions": captions,
        "tracks": [[*key, changes] for key, changes in tracks.items()],
        "values": list(values),
        **settings,
    }
    packed = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    read = resources.files(__package__).joinpath
    return Template(read("page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        pictures=first,
        data=packed.replace("<", "\\u003c"),  # or a label could end the script
        script="".join(read(name).read_text("utf-8") for name in ["player.js", *scripts]),
    )


def image(picture: str, description: str) -> str:
    """SVG in the one form that JupyterLab shows in a notebook that is not trusted."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.encode()).decode()}"
    return f'<img src="{source}" alt="{html.escape(description)}" style="max-width: 100%">'


def embedded(whole_page: str, title: str, height: float, otherwise: str) -> str:
    """A page inside a notebook. One that is not trusted drops the frame, and shows `otherwise`."""
    # A frame of its own keeps the keys and styles apart from the notebook's and each other's.
    source = whole_page.replace("&", "&amp;").replace("'", "&#39;")
    tall = f"max({height:.0f}px, 1150px - 100vw)"  # on a phone, the captions and controls wrap
    return (
        "<style>iframe.autograd-mini + div { display: none }</style>"
        f'<iframe class="autograd-mini" sandbox="allow-scripts" title="{html.escape(title)}" '
        f"style='width: 100%; height: {tall}; border: 0' srcdoc='{source}'></iframe>"
        f"<div>{otherwise}</div>"
    )
