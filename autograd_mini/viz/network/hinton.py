"""The Hinton diagram: a row of squares for each unit, each with an area to match its weight."""

from math import sqrt

from .. import style, text
from ..style import width_of, words
from .canvas import Sheet, fault_key, ink, largest
from .wiring import Wiring

MOST_WEIGHTS = 10_000
_CELL = 26.0


def hinton(wiring: Wiring, precision: int) -> str:
    """The DOT source, with the layers side by side on one scale."""
    layers: dict[str, dict[str, list[float]]] = {}
    for column in wiring.columns:
        for unit in column:
            if unit.bias is not None:
                row = [weight for _, weight in unit.links if weight is not None]
                layers.setdefault(unit.layer, {})[unit.name] = [*row, unit.bias]
    weights = [weight for rows in layers.values() for row in rows.values() for weight in row]
    if len(weights) > MOST_WEIGHTS:
        raise ValueError(
            f"a Hinton diagram takes up to {MOST_WEIGHTS:,} weights, and this has "
            f"{len(weights):,}. Draw one layer, or one of its neurons."
        )
    scale = largest(weights)
    key = f"area shows size; the largest is {text.number(scale, precision)}"
    sheet = Sheet([*fault_key(weights), (None, words(key, style.MUTED))], wiring.notes)
    left = 0.0
    for layer, rows in layers.items():
        margin = max(map(width_of, rows)) + 8
        inputs = max(map(len, rows.values())) - 1
        left += margin
        width, height = _CELL * (inputs + 1.4), _CELL * len(rows)
        panel = {"style": "filled", "color": "#f0f2f4"}
        sheet.shape((left + width / 2, height / 2), (width + 4, height + 4), (), **panel)
        sheet.shape((left, height + 10), (1, 16), style="invis")  # room above the key
        sheet.write((left + width / 2, -40), words(layer, bold=True))
        across = [left + _CELL * (place + 0.5) for place in range(inputs)]
        bias_at = left + width - _CELL / 2
        for place in range(0, inputs, 1 if inputs <= 100 else 5):
            sheet.write((across[place], -14), words(str(place), style.MUTED))
        sheet.write((bias_at, -14), words("bias", style.MUTED))
        for place, (name, row) in enumerate(rows.items()):
            y = _CELL * (place + 0.5)
            sheet.write((left - margin / 2, y), words(name))
            for x, weight in zip([*across[: len(row) - 1], bias_at], row, strict=True):
                colour, share = ink(weight, scale)
                if side := (_CELL - 3) * sqrt(share):
                    sheet.shape((x, y), (side, side), style="filled", color=colour, penwidth="0")
        left += width + 30
    return sheet.dot
