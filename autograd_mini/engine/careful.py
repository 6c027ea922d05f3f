"""The rest of the table: choices, powers, the rarer functions, and slopes that need care.

A rule chooses with `select`, never with `if`, and a value that is not in `math` is in formulas.py.
"""

import math
from collections.abc import Sequence
from typing import Any

from . import floats, formulas, gamma
from .ops import TABLE, Op, divide, exp, log, sigmoid, sqrt, sum


def select(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, in a form that keeps both sides when the compiler is watching."""
    return a if condition is True else b if condition is False else where(condition, a, b)


# With these exponents, the textbook's b × a^(b - 1) is right to the last digit. With others, b - 1
# can round, as it does for b = 1e-20, or the power can overflow although the slope does not.
_EASY_POWERS = {half / 2 for half in range(-16, 17)} - {-0.5}


def _power_slope(y: Any, a: Any, b: Any) -> Any:
    if isinstance(b, float) and b in _EASY_POWERS:
        return b if b in (0, 1) else b * (a if b == 2 else power(a, b - 1))
    return scaled_power(b, a, b, 1.0)


def _log_of_base(a: Any, b: Any) -> Any:
    return log(select((a == 0) & (b >= 0), 1.0, a))  # 0^b stays 0 as b moves


def _share(own: Any, other: Any, wins: Any) -> Any:
    return select(own == other, 0.5, select(wins | (own != own), 1.0, 0.0))


def ceil(x: Any) -> Any:
    return -floor(-x)


def trunc(x: Any) -> Any:
    return select(x < 0, ceil(x), floor(x))


def exponentials(xs: Sequence[Any]) -> tuple[Any, list[Any], Any]:
    """The largest x, each exp(x - largest), and the sum of those without the largest's own 1."""
    largest, place = xs[0], 0.0
    for index, x in enumerate(xs[1:], 1):
        larger = x > largest
        largest, place = select(larger, x, largest), select(larger, float(index), place)
    # The largest's term is the constant 1, or its slopes of +1 and -1 would swamp tiny ones.
    others = [select(place == index, 0.0, exp_difference(x, largest)) for index, x in enumerate(xs)]
    return largest, [select(place == index, 1.0, x) for index, x in enumerate(others)], sum(*others)


def shares(*xs: Any) -> list[Any]:
    """The softmax of xs, which is also the list of logsumexp's partials."""
    _, terms, others = exponentials(xs)
    total = 1 + others
    return [term / total for term in terms]


# fmt: off
# Kinks and choices.
where: Op = Op("where", lambda test, a, b: floats.pick(test != 0, a, b),
    (lambda y, test, a, b: 0.0,
     lambda y, test, a, b: select(test != 0, 1.0, 0.0),
     lambda y, test, a, b: select(test != 0, 0.0, 1.0)), chooses=True)
sign: Op = Op("sign", lambda x: floats.step(x) - floats.step(-x), (lambda y, x: 0.0,))
absolute: Op = Op("abs", abs, (lambda y, x: sign(x),), "|{}|")
leaky_relu: Op = Op("leaky_relu", lambda x, leak: floats.pick(x > 0, x, leak * x),
    (lambda y, x, leak: select(x > 0, 1.0, leak), lambda y, x, leak: select(x > 0, 0.0, x)))
maximum: Op = Op("maximum", formulas.maximum,
    (lambda y, a, b: _share(a, b, a > b), lambda y, a, b: _share(b, a, b > a)), chooses=True)
minimum: Op = Op("minimum", formulas.minimum,
    (lambda y, a, b: _share(a, b, a < b), lambda y, a, b: _share(b, a, b < a)), chooses=True)
clamp: Op = Op("clamp", formulas.clamp,
    (lambda y, x, low, high: select((x <= low) | (x >= high), 0.0, 1.0),
     lambda y, x, low, high: select(x <= low, 1.0, 0.0),
     lambda y, x, low, high: select((x > low) & (x >= high), 1.0, 0.0)), chooses=True)

# Staircases, which are flat as step is, and the sawtooth between them.
floor: Op = Op("floor", formulas.floor, (lambda y, x: 0.0,), "⌊{}⌋", chooses=True)
rint: Op = Op("rint", formulas.rint, (lambda y, x: 0.0,), chooses=True)
floor_divide: Op = Op("floor_divide", formulas.floor_divide,
    (lambda y, a, b: 0.0, lambda y, a, b: 0.0), "⌊{} / {}⌋", chooses=True)
mod: Op = Op("mod", formulas.mod,
    (lambda y, a, b: 1.0, lambda y, a, b: -floor_divide(a, b)), "{} mod {}")

# Powers, and the rarer functions.
power: Op = Op("power", floats.power,
    (_power_slope, lambda y, a, b: scaled_power(_log_of_base(a, b), a, b, 0.0)), "{} ^ {}")
expm1: Op = Op("expm1", math.expm1, (lambda y, x: exp(x),))
log1p: Op = Op("log1p", floats.log1p, (lambda y, x: divide(1.0, 1 + x),))
log2: Op = Op("log2", floats.log2, (lambda y, x: divide(1 / math.log(2), x),))
log10: Op = Op("log10", floats.log10, (lambda y, x: divide(math.log10(math.e), x),))
cbrt: Op = Op("cbrt", formulas.cbrt, (lambda y, x: divide(1 / 3, y * y),))
tan: Op = Op("tan", math.tan, (lambda y, x: 1 + y * y,))
asin: Op = Op("asin", math.asin, (lambda y, x: asin_slope(x),))
acos: Op = Op("acos", math.acos, (lambda y, x: -asin_slope(x),))
atan: Op = Op("atan", math.atan, (lambda y, x: over_squares(1.0, x),))
sinh: Op = Op("sinh", floats.sinh, (lambda y, x: cosh(x),))
cosh: Op = Op("cosh", math.cosh, (lambda y, x: sinh(x),))
asinh: Op = Op("asinh", math.asinh, (lambda y, x: over_length(1.0, x),))
acosh: Op = Op("acosh", floats.acosh, (lambda y, x: divide(1.0, sqrt(x - 1) * sqrt(x + 1)),))
atanh: Op = Op("atanh", formulas.atanh, (lambda y, x: atanh_slope(x),))
erf: Op = Op("erf", math.erf, (lambda y, x: 2 / math.sqrt(math.pi) * gaussian(x),))
erfc: Op = Op("erfc", math.erfc, (lambda y, x: -2 / math.sqrt(math.pi) * gaussian(x),))
lgamma: Op = Op("lgamma", gamma.lgamma, (lambda y, x: digamma(x),))
digamma: Op = Op("digamma", gamma.digamma, (lambda y, x: hurwitz(2.0, x),))
softplus: Op = Op("softplus", formulas.softplus, (lambda y, x: sigmoid(x),))
atan2: Op = Op("atan2", math.atan2,
    (lambda y, a, b: over_squares(b, a), lambda y, a, b: -over_squares(a, b)))
hypot: Op = Op("hypot", math.hypot,
    (lambda y, a, b: over_length(a, b), lambda y, a, b: over_length(b, a)))
logsumexp: Op = Op("logsumexp", formulas.logsumexp, lambda y, *xs: shares(*xs))

# Slopes whose textbook formulas cancel or overflow. As rows, they stay exact at every order.
asin_slope: Op = Op("asin_slope", formulas.asin_slope,
    (lambda y, x: x * power(y, 3),), "1 / √(1 − {}²)")
atanh_slope: Op = Op("atanh_slope", lambda x: floats.divide(floats.divide(1.0, 1 - x), 1 + x),
    (lambda y, x: 2 * (x * y) * y,), "1 / (1 − {}²)")
hurwitz: Op = Op("hurwitz", gamma.hurwitz,
    (lambda y, s, x: 0.0, lambda y, s, x: -s * hurwitz(s + 1, x)), "ζ({}, {})")
gaussian: Op = Op("gaussian", formulas.gaussian, (lambda y, x: -2 * (x * y),), "exp(−{}²)")
exp_difference: Op = Op("exp_difference", formulas.exp_difference,
    (lambda y, a, b: y, lambda y, a, b: -y), "exp({} − {})")
over_length: Op = Op("over_length", formulas.over_length,
    (lambda y, a, b: over_length(b, a) * over_squares(b, a),
     lambda y, a, b: -y * over_squares(b, a)), "{0} / √({0}² + {1}²)")
over_squares: Op = Op("over_squares", formulas.over_squares,
    (lambda y, a, b: over_squares_slope(a, b), lambda y, a, b: -2 * (y * over_squares(b, a))),
    "{0} / ({0}² + {1}²)")
over_squares_slope: Op = Op("over_squares_slope", formulas.over_squares_slope,
    (lambda y, a, b: -2 * over_squares(a, b) * (2 * power(over_squares(b, a), 2) + y),
     lambda y, a, b: 2 * over_squares(b, a) * (2 * power(over_squares(a, b), 2) - y)),
    "({1}² − {0}²) / ({0}² + {1}²)²")
scaled_power: Op = Op("scaled_power", formulas.scaled_power,
    (lambda y, scale, a, b, shift: scaled_power(1.0, a, b, shift),
     lambda y, scale, a, b, shift: scaled_power(scale * (b - shift), a, b, shift + 1),
     lambda y, scale, a, b, shift: scaled_power(scale * _log_of_base(a, b - shift), a, b, shift),
     lambda y, scale, a, b, shift: -scaled_power(scale * _log_of_base(a, b - shift), a, b, shift)),
    "{} × {} ^ ({} − {})")
# fmt: on

TABLE.update({row.name: row for row in list(globals().values()) if isinstance(row, Op)})
