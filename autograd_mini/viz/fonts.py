"""Notice characters that no font has. Graphviz draws each as an empty box, and says nothing."""

import html
import re
import unicodedata
import warnings
from collections.abc import Callable

from .style import FONT, words

_drawable: set[str] = set()  # only successes are kept: the user may install a font and try again


def check(source: str, run: Callable[[str, str], bytes]) -> None:
    """Refuse a picture with no legible text, and warn of one that loses a few characters."""
    # Marks, spaces and control characters have no shape of their own.
    used = {c for c in html.unescape(source) if unicodedata.category(c)[0] in "LNPS"}
    missing = _missing(sorted(used - _drawable), run) if used - _drawable else []
    if any(map(str.isascii, missing)):
        raise RuntimeError(
            "no font is installed, so every letter would be an empty box. Save as .svg, which "
            "needs none, or install one:\n"
            "    sudo apt install fontconfig fonts-liberation    (Debian, Ubuntu)\n"
            "    apk add fontconfig font-liberation              (Alpine)"
        )
    _drawable.update(used.difference(missing))
    if missing:
        warnings.warn(
            f"no installed font has {' '.join(missing[:10])}, so the picture shows boxes in their "
            "place. Save as .svg, or install a font that has them, such as Noto or DejaVu.",
            stacklevel=4,
        )


def _missing(characters: list[str], run: Callable[[str, str], bytes]) -> list[str]:
    """Draw character number n in colour number n. Cairo fills a letter, but strokes a box."""
    label = "<br/>".join(words(c, f"#{n:06x}") for n, c in enumerate(characters))
    sample = f'graph {{ bgcolor=transparent; n [shape=plain fontname="{FONT}" label=<{label}>] }}'
    try:
        svg = run(sample, "svg:cairo").decode()
    except RuntimeError:  # this Graphviz draws without Cairo, in the system's own way
        return []
    colours = re.findall(r'stroke[:="]+rgb\(([\d.]+)%, ?([\d.]+)%, ?([\d.]+)%', svg)
    numbers = {int.from_bytes(round(float(part) * 2.55) for part in rgb) for rgb in colours}
    return [c for n, c in enumerate(characters) if n in numbers]
