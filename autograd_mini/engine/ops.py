"""The table of operations: each one's name, value and partial derivatives, stated once.

A partial is a function of the result `y` and the operands. It is ordinary arithmetic, so on
floats it gives a number and on Values it gives a graph that can be differentiated again.
"""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, overload

from . import floats

if TYPE_CHECKING:
    from .value import Value

Rule = Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Op:
    """One row of the table. Call it on numbers to compute, or on Values to record as well."""

    name: str
    value: Callable[..., float]
    # One rule per operand; or, for any number of operands, one rule that lists every partial.
    partials: tuple[Rule, ...] | Rule
    symbol: str = ""  # how it is written, if not as name(operands)
    chooses: bool = False  # a partial of 0 then means "not chosen": nothing at all is passed on

    def evaluate(self, operands: Sequence[float]) -> float:
        try:
            result = self.value(*operands)
        except OverflowError:
            result = math.inf
        except (ValueError, ZeroDivisionError):
            result = math.nan
        if not math.isfinite(result):
            floats.report(self.name, operands, result)
        return result

    def slopes(self, y: Any, operands: Sequence[Any], wanted: Sequence[Any]) -> list[Any]:
        """(position, wanted[position], partial) wherever `wanted` is not None."""
        rules, found = self.partials, []
        listed = () if isinstance(rules, tuple) else rules(y, *operands)
        for position, operand in enumerate(wanted):
            if operand is not None:
                slope = rules[position](y, *operands) if type(rules) is tuple else listed[position]
                found.append((position, operand, slope))
        return found

    @overload
    def __call__(self, *operands: float) -> float: ...
    @overload
    def __call__(self, first: Value, /, *others: Value | float) -> Value: ...
    @overload
    def __call__(self, *operands: Value | float) -> Value | float: ...
    def __call__(self, *operands: Any) -> Any:
        rules, all_floats = self.partials, True
        if type(rules) is tuple and len(operands) != len(rules):
            raise TypeError(f"{self} takes {len(rules)} operand(s), got {len(operands)}")
        try:
            for operand in operands:
                if type(operand) is not float:
                    if hasattr(operand, "_record"):  # a Value
                        return operand._record(self, operands)
                    all_floats = False
            return self.evaluate(operands if all_floats else [*map(floats.to_float, operands)])
        except TypeError:
            if type(rules) is not tuple or not any(map(floats.is_array, operands)):
                raise
        return floats.elementwise(self, operands)

    def __repr__(self) -> str:
        return self.name


def select(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, in a form that keeps both sides when the compiler is watching."""
    return a if condition is True else b if condition is False else where(condition, a, b)


# Here b × a^(b - 1) is safe as it stands: b - 1 is exact, and b cannot undo an overflow.
_EASY_POWERS = {half / 2 for half in range(-16, 17)} - {-0.5}


def _power_slope(y: Any, a: Any, b: Any) -> Any:
    if isinstance(b, float) and b in _EASY_POWERS:
        return b if b in (0, 1) else b * (a if b == 2 else power(a, b - 1))
    return scaled_power(b, a, b, 1.0)


def _log_of_base(a: Any, b: Any) -> Any:
    return log(select((a == 0) & (b >= 0), 1.0, a))  # 0^b stays 0 as b moves


def _share(own: Any, other: Any, wins: Any) -> Any:
    return select(own == other, 0.5, select(wins | (own != own), 1.0, 0.0))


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


def _logsumexp(*xs: Any) -> Any:
    largest, _, others = exponentials(xs)
    return largest + log1p(others)


def _sum(*xs: float) -> float:
    return reduce(operator.add, xs, 0.0)  # the built-in rounds differently from Python 3.12 on


def _dot(*xs: float) -> float:
    return builtins.sum(map(operator.mul, xs, xs[len(xs) // 2 :]), 0.0)


# fmt: off
# Arithmetic. Rules call divide(a, b), since a / b on floats raises where IEEE 754 gives inf.
add: Op = Op("add", operator.add, (lambda y, a, b: 1.0, lambda y, a, b: 1.0), "{} + {}")
subtract: Op = Op("subtract", operator.sub, (lambda y, a, b: 1.0, lambda y, a, b: -1.0), "{} − {}")
multiply: Op = Op("multiply", operator.mul, (lambda y, a, b: b, lambda y, a, b: a), "{} × {}")
divide: Op = Op("divide", floats.divide,
    (lambda y, a, b: divide(1.0, b), lambda y, a, b: -divide(y, b)), "{} / {}")
power: Op = Op("power", floats.power,
    (_power_slope, lambda y, a, b: scaled_power(_log_of_base(a, b), a, b, 0.0)), "{} ^ {}")
negate: Op = Op("negate", operator.neg, (lambda y, x: -1.0,), "−{}")
identity: Op = Op("identity", operator.pos, (lambda y, x: 1.0,), "{}")

# Elementary functions.
exp: Op = Op("exp", math.exp, (lambda y, x: y,))
expm1: Op = Op("expm1", math.expm1, (lambda y, x: exp(x),))
log: Op = Op("log", floats.log, (lambda y, x: divide(1.0, x),))
log1p: Op = Op("log1p", floats.log1p, (lambda y, x: divide(1.0, 1 + x),))
sqrt: Op = Op("sqrt", math.sqrt, (lambda y, x: divide(0.5, y),))
sin: Op = Op("sin", math.sin, (lambda y, x: cos(x),))
cos: Op = Op("cos", math.cos, (lambda y, x: -sin(x),))
tan: Op = Op("tan", math.tan, (lambda y, x: 1 + y * y,))
asin: Op = Op("asin", math.asin, (lambda y, x: asin_slope(x),))
acos: Op = Op("acos", math.acos, (lambda y, x: -asin_slope(x),))
atan: Op = Op("atan", math.atan, (lambda y, x: over_squares(1.0, x),))
sinh: Op = Op("sinh", floats.sinh, (lambda y, x: cosh(x),))
cosh: Op = Op("cosh", math.cosh, (lambda y, x: sinh(x),))
tanh: Op = Op("tanh", math.tanh, (lambda y, x: tanh_slope(x),))
asinh: Op = Op("asinh", math.asinh, (lambda y, x: over_length(1.0, x),))
erf: Op = Op("erf", math.erf, (lambda y, x: 2 / math.sqrt(math.pi) * gaussian(x),))
sigmoid: Op = Op("sigmoid", floats.sigmoid, (lambda y, x: sigmoid_slope(x),))
softplus: Op = Op("softplus", floats.softplus, (lambda y, x: sigmoid(x),))
atan2: Op = Op("atan2", math.atan2,
    (lambda y, a, b: over_squares(b, a), lambda y, a, b: -over_squares(a, b)))
hypot: Op = Op("hypot", math.hypot,
    (lambda y, a, b: over_length(a, b), lambda y, a, b: over_length(b, a)))

# Kinks and choices.
step: Op = Op("step", floats.step, (lambda y, x: 0.0,))
sign: Op = Op("sign", lambda x: floats.step(x) - floats.step(-x), (lambda y, x: 0.0,))
absolute: Op = Op("abs", abs, (lambda y, x: sign(x),), "|{}|")
relu: Op = Op("relu", lambda x: 0.0 if x <= 0 else x, (lambda y, x: step(x),))
leaky_relu: Op = Op("leaky_relu", lambda x, leak: x if x > 0 else leak * x,
    (lambda y, x, leak: select(x > 0, 1.0, leak), lambda y, x, leak: select(x > 0, 0.0, x)))
maximum: Op = Op("maximum", floats.maximum,
    (lambda y, a, b: _share(a, b, a > b), lambda y, a, b: _share(b, a, b > a)), chooses=True)
minimum: Op = Op("minimum", floats.minimum,
    (lambda y, a, b: _share(a, b, a < b), lambda y, a, b: _share(b, a, b < a)), chooses=True)
clamp: Op = Op("clamp", lambda x, low, high: floats.minimum(floats.maximum(x, low), high),
    (lambda y, x, low, high: select((x <= low) | (x >= high), 0.0, 1.0),
     lambda y, x, low, high: select(x <= low, 1.0, 0.0),
     lambda y, x, low, high: select((x > low) & (x >= high), 1.0, 0.0)), chooses=True)
where: Op = Op("where", lambda test, a, b: a if test else b,
    (lambda y, test, a, b: 0.0,
     lambda y, test, a, b: select(test != 0, 1.0, 0.0),
     lambda y, test, a, b: select(test != 0, 0.0, 1.0)), chooses=True)

# Any number of operands. Those of dot are all the weights, then all the inputs.
sum: Op = Op("sum", _sum, lambda y, *xs: [1.0] * len(xs))
mean: Op = Op("mean", lambda *xs: _sum(*xs) / len(xs),
    lambda y, *xs: [1 / len(xs)] * len(xs))
dot: Op = Op("dot", _dot, lambda y, *xs: xs[len(xs) // 2 :] + xs[: len(xs) // 2])
logsumexp: Op = Op("logsumexp", _logsumexp, lambda y, *xs: shares(*xs))

# Slopes whose textbook formulas cancel or overflow. As rows, they stay exact at every order.
sigmoid_slope: Op = Op("sigmoid_slope", floats.sigmoid_slope,
    (lambda y, x: -y * tanh(x / 2),), "sigmoid′({})")
tanh_slope: Op = Op("tanh_slope", lambda x: 4 * floats.sigmoid_slope(2 * x),
    (lambda y, x: -2 * y * tanh(x),), "sech²({})")
asin_slope: Op = Op("asin_slope", lambda x: floats.divide(1, math.sqrt((1 - x) * (1 + x))),
    (lambda y, x: x * power(y, 3),), "1 / √(1 − {}²)")
gaussian: Op = Op("gaussian", floats.gaussian, (lambda y, x: -2 * (x * y),), "exp(−{}²)")
exp_difference: Op = Op("exp_difference", floats.exp_difference,
    (lambda y, a, b: y, lambda y, a, b: -y), "exp({} − {})")
over_length: Op = Op("over_length", floats.over_length,
    (lambda y, a, b: over_length(b, a) * over_squares(b, a),
     lambda y, a, b: -y * over_squares(b, a)), "{0} / √({0}² + {1}²)")
over_squares: Op = Op("over_squares", floats.over_squares,
    (lambda y, a, b: over_squares_slope(a, b), lambda y, a, b: -2 * (y * over_squares(b, a))),
    "{0} / ({0}² + {1}²)")
over_squares_slope: Op = Op("over_squares_slope", floats.over_squares_slope,
    (lambda y, a, b: -2 * over_squares(a, b) * (2 * power(over_squares(b, a), 2) + y),
     lambda y, a, b: 2 * over_squares(b, a) * (2 * power(over_squares(a, b), 2) - y)),
    "({1}² − {0}²) / ({0}² + {1}²)²")
scaled_power: Op = Op("scaled_power", floats.scaled_power,
    (lambda y, scale, a, b, shift: scaled_power(1.0, a, b, shift),
     lambda y, scale, a, b, shift: scaled_power(scale * (b - shift), a, b, shift + 1),
     lambda y, scale, a, b, shift: scaled_power(scale * _log_of_base(a, b - shift), a, b, shift),
     lambda y, scale, a, b, shift: -scaled_power(scale * _log_of_base(a, b - shift), a, b, shift)),
    "{} × {} ^ ({} − {})")
# fmt: on

TABLE = {row.name: row for row in list(globals().values()) if isinstance(row, Op)}
