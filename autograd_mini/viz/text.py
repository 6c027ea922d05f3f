"""Numbers, names and formulas as they are written in pictures."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal
from typing import Any

from ..engine import graph, ops
from ..engine.value import Value

LONGEST_NAME = 60
FOLDED = "…"  # stands in a formula for an operand that has no box of its own
_SHORT = 7  # significant digits of a decimal that is never rounded
_EXACT = Context(prec=17)  # whatever the user has set for their own decimals
_TERMS = 6  # terms of a formula before the middle ones are left out
# Controls, surrogates, unassigned code points and line breaks, which XML or a font would refuse.
_UNPRINTABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def number(x: float, precision: int) -> str:
    """A whole number or a short decimal exactly, and any other to `precision` significant digits.

    >>> [number(x, 3) for x in (1225.0, 0.0625, 0.1 + 0.2, -0.0, -2 / 3, 1000 / 0.7, 1e-7 / 4.001)]
    ['1225', '0.0625', '0.3', '0', '−0.667', '1429', '2.50e−8']
    """
    if not math.isfinite(x):
        return "NaN" if math.isnan(x) else str(x).replace("-", "−")
    digits, largest = _exactly(x, precision), 15
    if digits is None:
        digits, largest = Decimal(f"{x:.{precision - 1}e}"), max(5, precision - 1)
        if precision <= digits.adjusted() <= largest:  # "1430" would pass for four digits
            digits = Decimal(round(x))
    plain = -4 <= digits.adjusted() <= largest
    return format(digits, "f" if plain else "e").replace("+", "").replace("-", "−")


def _exactly(x: float, precision: int) -> Decimal | None:
    """The decimal that a finite x stands for, if there is one short enough to show."""
    digits = Decimal(repr(x + 0.0)).normalize(_EXACT)
    if len(digits.as_tuple().digits) <= max(_SHORT, precision) or (x % 1 == 0 and abs(x) <= 2**53):
        return digits
    # 2.01 - 2 is 0.00999999999999979 only because floats are binary. A number just short of a whole
    # one, such as sigmoid(30), more likely is what it seems.
    trusted = 15 if round(x) and abs(x - round(x)) < 1e-9 else 12
    digits = Decimal(f"{x:.{trusted}g}").normalize(_EXACT)
    return digits if precision < trusted and len(digits.as_tuple().digits) <= _SHORT else None


def is_rounded(x: float, precision: int) -> bool:
    return math.isfinite(x) and _exactly(x, precision) is None


def equals(x: float, precision: int, sign: str = "= ") -> str:
    """The end of an equation, which owns up to any rounding.

    >>> equals(0.25, 3), equals(1 / 3, 3), equals(0.25, 3, sign="")
    ('= 0.25', '≈ 0.333', '0.25')
    """
    return ("≈ " if is_rounded(x, precision) else sign) + number(x, precision)


def apart(a: float, b: float, precision: int) -> tuple[str, str]:
    """Two different numbers, with digits enough to look different."""
    while precision < 17 and number(a, precision) == number(b, precision):
        precision += 1
    return equals(a, precision, ""), equals(b, precision, "")


def factor(x: float, precision: int) -> str:
    """A number that can follow an operator: in brackets if it is negative."""
    return f"({number(x, precision)})" if x < 0 else number(x, precision)


def span(xs: Sequence[float], precision: int) -> str:
    """The range of xs."""
    ordered = [x for x in xs if x == x]
    ends = [end(ordered) for end in (min, max) if ordered]
    about = "≈ " * any(is_rounded(x, precision) for x in ends)
    found = [about + " to ".join({number(x, precision): x for x in ends})] if ends else []
    return ", ".join(found + ["NaN"] * (len(ordered) < len(xs)))


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'s' * (how_many != 1)}"


def tallied(tally: Counter[Any]) -> list[str]:
    """How many there are of the commonest few things, and of all the others."""
    common = tally.most_common(4 if len(tally) == 4 else 3)
    others = tally.total() - sum(how_many for _, how_many in common)
    entries = [f"{how_many:,} {visible(thing)}" for thing, how_many in common]
    return entries + [count(others, "other")] * bool(others)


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


def operands(node: Value, names: Mapping[Value, str]) -> list[str | float]:
    """What a node was computed from: each Value's name, and each constant."""
    return [n if x is None else names[x] for x, n in zip(*graph.inputs(node), strict=True)]


def formula(
    op: ops.Op, operands: Sequence[str | float], precision: int, whole: bool = False
) -> list[str]:
    """The lines of an operation written out on its operands, which are names or constants.

    Unless it is wanted `whole`, the middle of a long list is left out.

    >>> formula(ops.dot, ["w", "b", -2.0, 1.0], 3), formula(ops.TABLE["atan2"], ["y", -2.0], 3)
    (['w × (−2) + b'], ['atan2(y, −2)'])
    """
    shortened = list if whole else _shortened
    if op is ops.dot:
        half = len(operands) // 2
        terms = [
            f"{term(weight, precision)} × {term(x, precision)}"
            for weight, x in zip(operands[:half], operands[half:], strict=True)
        ]
        if operands[-1] == 1:  # a bias
            terms[-1] = term(operands[half - 1], precision)
        return listed(shortened(terms), " + ")
    if op is ops.sum:
        return listed(shortened([term(x, precision) for x in operands]), " + ")
    if op.symbol:
        return [escaped(op.symbol.format(*[term(x, precision) for x in operands]))]
    terms = shortened([x if isinstance(x, str) else number(x, precision) for x in operands])
    terms[0] = f"{visible(op.name)}({terms[0]}"
    terms[-1] += ")"
    return listed(terms, ", ")


def relation(operands: Iterable[str | float], precision: int) -> str:
    """What joins a name to its formula: "≈" if a constant in it is rounded."""
    rounded = any(not isinstance(x, str) and is_rounded(x, precision) for x in operands)
    return "≈" if rounded else "="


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
    return f"({operand})" if any(sign in operand for sign in "+-−*×/^") else operand


def _shortened(terms: list[str]) -> list[str]:
    terms = [b for a, b in zip(["", *terms], terms, strict=False) if not a == b == FOLDED]
    if len(terms) <= _TERMS:
        return terms
    return [*terms[:2], f"… {len(terms) - 3:,} more", terms[-1]]
