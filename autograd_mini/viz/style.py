"""The colours and the font that all pictures share, and text made safe for Graphviz."""

import html
from collections.abc import Iterable
from typing import Any

# Blue against orange stays distinct under the common kinds of colour blindness.
INK, MUTED, LINE, PAPER = "#1f2328", "#57606a", "#7d8590", "#ffffff"
BLUE, ORANGE, GRADIENT, FAULT = "#0072b2", "#d55e00", "#a84300", "#8e1b6b"
GREEN, FAINT = "#007a58", "#d0d7de"
FILLS = {
    "parameter": "#d6e8f8",
    "input": "#e8eaed",
    "inner": PAPER,
    "result": "#fdf0b8",
    "fault": "#fbe3f2",
}
FONT = "Arial,Liberation Sans,Helvetica,sans-serif"  # equal widths, so any viewer's text fits
_WIDTHS = dict.fromkeys("mwMW@%←", 14.0) | dict.fromkeys(" .,:/()₀₁₂₃₄₅₆₇₈₉", 5.0)


def canvas(**attributes: str) -> Any:
    """An empty graph on its own white sheet, which keeps it legible in a dark notebook."""
    import graphviz

    font = {"fontname": FONT, "fontsize": "14", "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={**font, "bgcolor": PAPER, "pad": "0.2", **attributes},
        node_attr={**font, "color": INK},
        edge_attr={**font, "color": LINE},
    )


def width_of(line: str) -> float:
    """Room enough for a line of 14-point text, without asking the font."""
    return sum(
        _WIDTHS.get(c, 14.0 if ord(c) >= 0x2E80 else 10.5 if c.isupper() else 8.0) for c in line
    )


def words(text: str, colour: str = INK, bold: bool = False) -> str:
    """Text for an HTML-like label, where Graphviz expands backslashes as well as entities."""
    escaped = html.escape(text).replace("\\", "\\\\")
    if not escaped.strip("]"):  # Graphviz 2.42 takes a lone ] for a syntax error
        escaped = escaped.replace("]", "&#93;")
    return f'<font color="{colour}">{f"<b>{escaped}</b>" if bold else escaped}</font>'


def rows(lines: Iterable[str], padding: int = 1) -> str:
    """A label made of centred lines of markup."""
    cells = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="{padding}">{cells}</table>>'


def footer(key: Iterable[tuple[str | None, str]], notes: Iterable[str]) -> str:
    """A label for the foot of a picture: a row of (fill, markup) entries, then lines of notes."""
    cells = "".join(
        f'<td bgcolor="{fill}">{entry}</td>' if fill else f"<td>{entry}</td>" for fill, entry in key
    )
    legend = f'<table border="0" cellspacing="6" cellpadding="3"><tr>{cells}</tr></table>'
    # Empty cells on either side keep the legend from being stretched to the notes' width.
    lines = [f'<tr><td colspan="9"></td><td>{legend}</td><td colspan="9"></td></tr>']
    lines += [f'<tr><td colspan="19">{words(note, MUTED)}</td></tr>' for note in notes]
    return f'<<table border="0" cellspacing="0" cellpadding="1">{"".join(lines)}</table>>'
