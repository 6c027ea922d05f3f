"""Numbers, names and formulas as they are written in pictures."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ..engine import ops

LONGEST_NAME = 60
FOLDED = "…"  # stands in a formula for an operand that has no box of its own
_TERMS = 6  # terms of a formula before the middle ones are left out
# Controls, surrogates, unassigned code points and line breaks, which XML or a font would refuse.
_UNPRINTABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def number(x: float, precision: int) -> str:
    """x to `precision` significant digits, with a true minus sign.

    >>> [number(x, 3) for x in (-0.13449, 1234.5, 2.5e-7, -0.0)]
    ['−0.134', '1230', '2.5e−7', '0']
    """
    if math.isnan(x):
        return "NaN"
    digits, _, exponent = f"{x + 0.0:.{precision}g}".partition("e")
    if exponent and 0 < int(exponent) < 6:
        digits, exponent = f"{float(f'{digits}e{exponent}'):.0f}", ""
    return (f"{digits}e{int(exponent)}" if exponent else digits).replace("-", "−")


def factor(x: float, precision: int) -> str:
    """A number that can follow an operator: in brackets if it is negative."""
    return f"({number(x, precision)})" if x < 0 else number(x, precision)


def span(xs: Sequence[float], precision: int) -> str:
    """The range of xs."""
    ordered = [x for x in xs if x == x]
    ends = [number(end(ordered), precision) for end in (min, max) if ordered]
    found = [" to ".join(dict.fromkeys(ends))] if ends else []
    return ", ".join(found + ["NaN"] * (len(ordered) < len(xs)))


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'s' * (how_many != 1)}"


def visible(label: object) -> str:
    """A label as typed, but with unprintable characters escaped and a very long one cut short."""
    typed = str(label)
    return escaped(typed if len(typed) <= LONGEST_NAME else typed[: LONGEST_NAME - 1] + "…")


def escaped(typed: str) -> str:
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNPRINTABLE
        or unicodedata.bidirectional(character) in _REORDERING
        else character
        for character in typed
    )


def distinct_names(labels: Iterable[object]) -> list[str]:
    """A name for each label: v1, v2 ... where there is none, and "h #2" for a second "h"."""
    typed = ["" if label is None else visible(label) for label in labels]
    taken = set(typed) | {""}
    uses: Counter[str] = Counter()
    names = []
    for label in typed:
        name = "" if uses[label] else label
        uses[label] += bool(name)
        while not name:
            uses[label] += 1
            candidate = f"{label} #{uses[label]}" if label else f"v{uses[label]}"
            name = "" if candidate in taken else candidate
        names.append(name)
    return names


def formula(op: ops.Op, operands: Sequence[str | float], precision: int) -> list[str]:
    """The lines of an operation written out on its operands, which are names or constants.

    >>> formula(ops.dot, ["w", "b", -2.0, 1.0], 3), formula(careful.atan2, ["y", -2.0], 3)
    (['w × (−2) + b'], ['atan2(y, −2)'])
    """
    if op is ops.dot:
        half = len(operands) // 2
        terms = [
            f"{term(weight, precision)} × {term(x, precision)}"
            for weight, x in zip(operands[:half], operands[half:], strict=True)
        ]
        if operands[-1] == 1:  # a bias
            terms[-1] = term(operands[half - 1], precision)
        return listed(_shortened(terms), " + ")
    if op is ops.sum:
        return listed(_shortened([term(x, precision) for x in operands]), " + ")
    if op.symbol:
        return [escaped(op.symbol.format(*[term(x, precision) for x in operands]))]
    terms = _shortened([x if isinstance(x, str) else number(x, precision) for x in operands])
    terms[0] = f"{visible(op.name)}({terms[0]}"
    terms[-1] += ")"
    return listed(terms, ", ")


def listed(terms: Sequence[str], separator: str, width: int = 18) -> list[str]:
    """Terms joined into lines of about `width` characters, since wide boxes shrink a picture."""
    lines = [terms[0]]
    for item in terms[1:]:
        if len(lines[-1] + separator + item) <= width:
            lines[-1] += separator + item
        elif separator == ", ":
            lines[-1:] = [lines[-1] + ",", item]
        else:
            lines.append(separator.lstrip() + item)
    return lines


def term(operand: str | float, precision: int) -> str:
    """A name or a number in a form that can stand next to an operator."""
    if not isinstance(operand, str):
        return factor(operand, precision)
    # Without brackets, a Value labelled "a+b" times c would read as a + b × c.
    return f"({operand})" if any(sign in operand for sign in "+-−") else operand


def _shortened(terms: list[str]) -> list[str]:
    terms = [b for a, b in zip(["", *terms], terms, strict=False) if not a == b == FOLDED]
    if len(terms) <= _TERMS:
        return terms
    return [*terms[:2], f"… {len(terms) - 3:,} more", terms[-1]]
