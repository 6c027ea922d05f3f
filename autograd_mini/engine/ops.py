"""The table of operations: each one's name, value and partial derivatives, stated once.

A partial is a function of the result `y` and the operands. It is ordinary arithmetic, so on
floats it gives a number, and on Values it gives a graph that can be differentiated again.
The table goes on in careful.py, with powers and the rarer functions. A new row becomes ag.name
when the package's __init__.py imports it.
"""

import builtins
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from . import floats

Rule = Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Op:
    """One row of the table. Call it on numbers to compute, or on Values to record as well."""

    name: str
    value: Rule
    # One rule per operand; or, for any number of operands, one rule that lists every partial.
    partials: tuple[Rule, ...] | Rule
    symbol: str = ""  # a template for pictures, such as "{} + {}"
    chooses: bool = False  # True if a slope of 0 cuts the path, as on relu's flat side

    def __call__(self, *operands: Any) -> Any:
        if type(self.partials) is tuple and len(operands) != len(self.partials):
            raise TypeError(f"{self} takes {len(self.partials)} operand(s), got {len(operands)}")
        node = None
        for operand in operands:
            if type(operand) is not float:
                if not hasattr(operand, "_apply"):  # an int, an array or a mistake
                    return floats.call_on_floats(self, operands)
                node = operand
        return self.evaluate(operands) if node is None else node._apply(self, operands)

    def evaluate(self, numbers: Sequence[float]) -> float:
        """The value on floats. Where `math` would raise, this warns and gives inf or NaN."""
        try:
            result: float = self.value(*numbers)
        except (ValueError, ZeroDivisionError, OverflowError) as error:
            result = math.inf if isinstance(error, OverflowError) else math.nan
        if not math.isfinite(result):
            floats.report(self.name, numbers, result)
        return result

    def __repr__(self) -> str:
        return self.name


# fmt: off
add: Op = Op("add", operator.add, (lambda y, a, b: 1.0, lambda y, a, b: 1.0), "{} + {}")
multiply: Op = Op("multiply", operator.mul, (lambda y, a, b: b, lambda y, a, b: a), "{} × {}")
subtract: Op = Op("subtract", operator.sub, (lambda y, a, b: 1.0, lambda y, a, b: -1.0), "{} − {}")
negate: Op = Op("negate", operator.neg, (lambda y, x: -1.0,), "−{}")
identity: Op = Op("identity", operator.pos, (lambda y, x: 1.0,), "{}")

# Rules write divide(a, b) for a / b, since 1.0 / 0.0 raises where a slope should be inf.
divide: Op = Op("divide", floats.divide,
    (lambda y, a, b: divide(1.0, b), lambda y, a, b: -divide(y, b)), "{} / {}")
exp: Op = Op("exp", math.exp, (lambda y, x: y,))
log: Op = Op("log", floats.log, (lambda y, x: divide(1.0, x),))
sqrt: Op = Op("sqrt", math.sqrt, (lambda y, x: divide(0.5, y),))
sin: Op = Op("sin", math.sin, (lambda y, x: cos(x),))
cos: Op = Op("cos", math.cos, (lambda y, x: -sin(x),))

# The textbook's y(1 - y) and 1 - y² lose a tiny slope once y rounds to 1, as tanh(20) does. So
# these slopes are rows too, computed from x.
sigmoid: Op = Op("sigmoid", floats.sigmoid, (lambda y, x: sigmoid_slope(x),))
tanh: Op = Op("tanh", math.tanh, (lambda y, x: tanh_slope(x),))
sigmoid_slope: Op = Op("sigmoid_slope", floats.sigmoid_slope,
    (lambda y, x: -y * tanh(x / 2),), "sigmoid′({})")
tanh_slope: Op = Op("tanh_slope", lambda x: 4 * floats.sigmoid_slope(2 * x),
    (lambda y, x: -2 * y * tanh(x),), "sech²({})")

# A flat side passes nothing back. So sqrt(relu(x)) has slope 0 at -1, and not inf × 0 = NaN.
step: Op = Op("step", floats.step, (lambda y, x: 0.0,), chooses=True)
relu: Op = Op("relu", floats.relu, (lambda y, x: step(x),), chooses=True)

# Any number of operands. dot(w0, w1, x0, x1) is w0 × x0 + w1 × x1, with partials x0, x1, w0, w1.
sum: Op = Op("sum", lambda *xs: reduce(operator.add, xs, 0.0), lambda y, *xs: [1.0] * len(xs))
mean: Op = Op("mean", lambda *xs: sum.value(*xs) / len(xs), lambda y, *xs: [1 / len(xs)] * len(xs))
dot: Op = Op("dot", lambda *xs: builtins.sum(map(operator.mul, xs, xs[len(xs) // 2 :]), 0.0),
    lambda y, *xs: xs[len(xs) // 2 :] + xs[: len(xs) // 2])
# fmt: on

TABLE = {row.name: row for row in list(globals().values()) if isinstance(row, Op)}
