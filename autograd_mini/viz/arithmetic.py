"""Arithmetic that is true as printed, so that a reader with a calculator gets the same answer.

"=" is exact. After "≈" comes what the printed operands give, rounded to the digits shown. To make
that so, operands get more digits where they need them: 1.0004 − 1, never 1.00 − 1 ≈ 0.000400.
"""

import math
import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ..engine import ops
from ..engine.floats import quietly
from . import text

_MOST_DIGITS = 17  # enough for any float
_IN_FRACTIONS: dict[ops.Op, Callable[..., Any]] = {
    ops.add: operator.add,
    ops.subtract: operator.sub,
    ops.multiply: operator.mul,
    ops.divide: operator.truediv,
    ops.sum: lambda *xs: sum(xs),
    ops.mean: lambda *xs: sum(xs) / len(xs),
    ops.dot: lambda *xs: sum(map(operator.mul, xs, xs[len(xs) // 2 :])),
}


def equation(op: ops.Op, numbers: Sequence[float], result: float, precision: int) -> str:
    """An operation on numbers, and its result.

    >>> equation(ops.multiply, [35.0, 35.0], 1225.0, 3), equation(ops.tanh, [20.0], 1.0, 3)
    ('35 × 35 = 1225', 'tanh(20) ≈ 1')
    """

    def in_floats(*xs: Fraction) -> float:
        with quietly():
            return op.evaluate([*map(float, xs)])

    digits, ending = _settle(numbers, result, precision, _IN_FRACTIONS.get(op, in_floats))
    return " ".join([*text.formula(op, numbers, digits, whole=True), ending])


def stated(
    template: str,
    numbers: Sequence[float],
    result: float,
    precision: int,
    compute: Callable[..., Any],
) -> str:
    """Any arithmetic, given as a template for its numbers and as a function of them.

    >>> stated("{} + {} × {}", [1.0, -1 / 3, 2.99], 1 - 2.99 / 3, 3, lambda a, b, c: a + b * c)
    '1 + (−0.333333) × 2.99 ≈ 0.00333'
    """
    digits, ending = _settle(numbers, result, precision, compute)
    return f"{template.format(*[text.factor(x, digits) for x in numbers])} {ending}"


def _settle(
    numbers: Sequence[float], result: float, precision: int, compute: Callable[..., Any]
) -> tuple[int, str]:
    """The digits that the operands need, and the rest of the equation."""
    shown = text.number(result, precision)
    if not all(map(math.isfinite, numbers)):
        return precision, text.equals(result, precision)
    if not math.isfinite(result):
        return precision, f"= {shown} in floating point"
    claimed = _read(result, precision)
    places = max(precision, len(claimed.as_tuple().digits))
    slack = Fraction(10) ** (claimed.adjusted() + 1 - places) / 2
    if not claimed:  # 0 has no digits to go by, so what is left must be small beside every operand
        slack = Fraction(min([1.0, *[abs(x) for x in numbers if x]])) / 10**precision
    for digits in range(precision, _MOST_DIGITS + 1):
        printed = [Fraction(_read(x, digits)) for x in numbers]
        found = _attempt(compute, printed)
        if found is None or abs(Fraction(found) - Fraction(claimed)) > slack:
            continue
        if isinstance(found, float):
            exact = math.isclose(found, claimed, rel_tol=1e-15) and not _is_limit(compute, printed)
        else:
            exact = found == claimed
        return digits, text.equals(result, precision) if exact else f"≈ {shown}"
    # No digits are enough for 1e16 + 1 - 1e16.
    return _MOST_DIGITS, f"{text.equals(result, precision)} in floating point"


def _read(x: float, digits: int) -> Decimal:
    return Decimal(text.number(x, digits).replace("−", "-"))


def _attempt(compute: Callable[..., Any], xs: Sequence[Fraction]) -> Any:
    try:
        found = compute(*xs)
    except Exception:  # a user's primitive need not work on numbers that they never gave it
        return None
    return None if isinstance(found, float) and not math.isfinite(found) else found


def _is_limit(compute: Callable[..., Any], xs: Sequence[Fraction]) -> bool:
    """Whether a short result is short only because floats ran out of digits.

    sqrt(16) is 4, and tanh(20) only rounds to 1. The sign of that is that tanh(20.2) is short too,
    although tanh, unlike relu, does not usually give short results.
    """

    def is_short(at: list[Fraction]) -> bool:
        found = _attempt(compute, at)
        return found is not None and float(f"{found:.14g}") == float(f"{found:.11g}")

    nudges = [Fraction(13 + 20 * place, 1000) for place in range(len(xs))]
    nearby = [x + (x or 1) * nudge for x, nudge in zip(xs, nudges, strict=True)]
    return is_short(nearby) and not is_short([Fraction(6, 10) + 10 * nudge for nudge in nudges])
