"""The network view: units in columns, and each weight as the width and colour of a line."""

from .. import style, text
from ..style import width_of, words
from .canvas import Sheet, fault_key, ink, largest
from .layout import Line, Places, connect, label_spots, shortened
from .wiring import Unit, Wiring

MOST_ROWS, MOST_COLUMNS, MOST_LINES = 20, 40, 10_000
MOST_NUMBERED = 24  # lines in a picture that prints every weight


def network(wiring: Wiring, precision: int) -> str:
    """The DOT source."""
    columns = [shortened(units, MOST_ROWS) for units in wiring.columns]
    shown = dict.fromkeys(unit for column in columns for unit in column if unit)
    links = [(x, unit, weight) for unit in shown for x, weight in unit.links if x and x in shown]
    if len(columns) > MOST_COLUMNS or len(links) > MOST_LINES:
        raise ValueError(
            f"this network has {len(columns):,} columns and {len(links):,} lines, and a picture "
            f"takes up to {MOST_COLUMNS} and {MOST_LINES:,}. Draw one of its layers."
        )
    numbered = len(links) <= MOST_NUMBERED
    captions = {unit: [unit.name] for unit in shown}
    for unit in shown:
        if numbered and unit.bias is not None:
            captions[unit].append(f"bias {text.number(unit.bias, precision)}")
    weights = [weight for _, _, weight in links if weight is not None]
    weights += [unit.bias for unit in shown if unit.bias is not None]
    scale = largest(weights)
    key = f"the widest is {text.number(scale, precision)}; a unit's outline is its bias"
    sheet = Sheet([*fault_key(weights), (None, words(key, style.MUTED))], wiring.notes)

    tallest = max(map(len, columns))
    height, pitch = (44.0, 66.0) if numbered else (26.0, 36.0)
    gap = max(150.0, min(320.0, 22.0 * tallest + 140, 1400 / len(columns)))
    ids: dict[Unit, str] = {}
    places: Places = {}
    headings: dict[float, list[str]] = {}
    x = 0.0
    for column, units in zip(columns, wiring.columns, strict=True):
        width = 16 + max(width_of(line) for unit in column if unit for line in captions[unit])
        width = max(width, height)
        step = pitch * min(2.5, tallest / len(column))
        headings[x + width / 2] = _heading(units)
        for row, member in enumerate(column):
            centre = x + width / 2, step * (row - (len(column) - 1) / 2)
            if member is None:
                sheet.write(centre, words(f"{len(units) - MOST_ROWS + 1:,} more", style.MUTED))
                continue
            name, *bias = captions[member]
            markup = [words(name, bold=True), *map(words, bias)]
            ids[member] = sheet.shape(centre, (width, height), markup, **_outline(member, scale))
            places[member] = x, x + width, centre[1]
        x += width + gap

    lines = [connect(*link, places, height) for link in links]
    # The strongest weights go on top, and the weakest fade, so that a dense layer stays readable.
    for line in sorted(lines, key=lambda line: ink(line.weight or 0.0, scale)[1]):
        pen = {"color": style.MUTED, "style": "dashed", "penwidth": "1.2"}
        if line.weight is not None:
            colour, share = ink(line.weight, scale)
            opacity = 255 if numbered else round(65 + 190 * share)
            pen = {
                "color": f"{colour}{opacity:02x}",
                "penwidth": f"{0.5 + (4.5 if numbered else 3.5) * share:.2f}",
            }
        sheet.curve(ids[line.source], ids[line.target], line.bezier(), **pen)
    reach = max([pitch * tallest / 2, *(abs(line.point(0.5)[1]) + 12 for line in lines)])
    for x, heading in headings.items():
        if heading:
            sheet.write((x, -reach - 24), *heading)
    sheet.shape((0, reach), (1, 16), style="invis")  # room above the key
    if numbered:
        _number(sheet, lines, precision)
    return sheet.dot


def _heading(units: list[Unit]) -> list[str]:
    layers = list(dict.fromkeys(unit.layer for unit in units if unit.layer))
    if not layers:
        return []
    neurons = [unit.activation for unit in units if unit.activation]
    title = ", ".join(layers) if len(layers) < 3 else f"{layers[0]} …"
    kinds = f"{len(neurons) or len(units):,} {'/'.join(dict.fromkeys(neurons))}".strip()
    return [words(title, bold=True), words(kinds, style.MUTED)]


def _outline(unit: Unit, scale: float) -> dict[str, str]:
    role = "result" if unit.is_output else "inner" if unit.links else "input"
    outline = {
        "style": "filled,rounded" if unit.links else "filled",
        "fillcolor": style.FILLS[role],
    }
    if unit.bias is not None:
        colour, share = ink(unit.bias, scale)
        outline |= {"color": colour, "penwidth": f"{1 + 4 * share:.2f}"}
    return outline


def _number(sheet: Sheet, lines: list[Line], precision: int) -> None:
    for line, spot in zip(lines, label_spots(lines, (14 * precision + 8, 20)), strict=True):
        if line.weight is not None:
            written = text.number(line.weight, precision)
            size = width_of(written) + 2, 16
            sheet.shape(spot, size, [words(written)], style="filled,rounded", color=style.PAPER)
