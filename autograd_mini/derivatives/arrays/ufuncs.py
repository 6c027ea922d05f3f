"""Each ufunc of NumPy's, as a rule on scalars.

The rules choose with `select`, never with `if`, so that one compiled path serves every outcome.
"""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

from ...engine import careful, ops
from ...engine.careful import select
from ...engine.modes import tracing
from ...engine.value import Value
from .array import FOLDS, ON_MASKS, RULES, Function

_LOG_2 = math.log(2)


def is_finite(x: Any) -> Any:
    return (x > -math.inf) & (x < math.inf)


def length(squares: Any) -> Any:
    """The root of a sum of squares. At the origin its slope is 0, like hypot's, and not 0 × inf."""
    return select(squares == 0, 0.0, ops.sqrt(squares))


def fixed(x: Any) -> Any:
    """The same number, through which no gradient flows."""
    return x if not isinstance(x, Value) else x.detach() if tracing.get() else x._data


def total(xs: Sequence[Any]) -> Any:
    """The sum as one node, or as a count if the terms are ints or bools."""
    return sum(xs) if all(hasattr(x, "__index__") for x in xs) else ops.sum(*xs)


def _extreme(pick: Function) -> Function:
    """The largest or smallest of a list. All that tie for it share its gradient evenly."""

    def fold(xs: list[Any]) -> Any:
        best = reduce(pick, xs)
        ties = [x == best for x in xs]
        if len(xs) < 3 or sum(tie is not False for tie in ties) < 3:
            return best
        finite = is_finite(best)
        level = select(finite, fixed(best), 0.0)
        moves = [select(tie & finite, x, level) - level for tie, x in zip(ties, xs, strict=True)]
        return select(
            finite, level + ops.divide(ops.sum(*moves), select(finite, sum(ties), 1)), best
        )

    return fold


def _operator(function: Function, row: Function) -> Function:
    """A Value's own operator. On two floats it would raise, as 1 / 0 does, so they use the row."""
    return lambda a, b: (function if isinstance(a, Value) or isinstance(b, Value) else row)(a, b)


def _ignoring_nan(pick: Function) -> Function:
    return lambda a, b: pick(select(a != a, b, a), select(b != b, a, b))


def _logaddexp(a: Any, b: Any) -> Any:
    """np.logaddexp(0, x) is how NumPy code writes softplus, whose row is much quicker."""
    is_softplus = not isinstance(a, Value) and a == 0
    return careful.softplus(b) if is_softplus else careful.logsumexp(a, b)


def _signbit(x: Any) -> Any:
    return careful.atan2(x, -1.0) < 0  # unlike x < 0, this holds for −0


def _copysign(a: Any, b: Any) -> Any:
    size = abs(a)
    return select(_signbit(b), -size, size)


def _fmod(a: Any, b: Any) -> Any:
    sign = select(_signbit(a), -1.0, 1.0)
    return sign * careful.mod(sign * a, abs(b))


def _modf(x: Any) -> tuple[Any, Any]:
    whole, infinite = careful.trunc(x), abs(x) == math.inf
    return select(infinite, 0.0, x) - select(infinite, 0.0, whole), whole


def _both(a: Any, b: Any) -> Any:
    return (a != 0) & (b != 0)


def _either(a: Any, b: Any) -> Any:
    return (a != 0) | (b != 0)


def _just_one(a: Any, b: Any) -> Any:
    return (a != 0) ^ (b != 0)


_SAME_NAME = "exp expm1 log log1p log2 log10 sqrt cbrt sin cos tan sinh cosh tanh hypot sign floor "
_SAME_NAME += "maximum minimum"
_ARCS = "sin cos tan tan2 sinh cosh tanh"
_divide, _power = _operator(operator.truediv, ops.divide), _operator(operator.pow, careful.power)
_remainder = _operator(operator.mod, careful.mod)
_floor_divide = _operator(operator.floordiv, careful.floor_divide)

RULES |= {name: ops.TABLE[name] for name in _SAME_NAME.split()}
RULES |= {f"arc{name}": ops.TABLE[f"a{name}"] for name in _ARCS.split()}
RULES |= {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "power": _power,
    "float_power": _power,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "divmod": lambda a, b: (_floor_divide(a, b), _remainder(a, b)),
    "fmod": _fmod,
    "modf": _modf,
    "negative": operator.neg,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "absolute": abs,
    "fabs": abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: _divide(1.0, x),
    "exp2": lambda x: _power(2.0, x),
    "ldexp": lambda x, n: x * _power(2.0, n // 2) * _power(2.0, n - n // 2),
    "logaddexp": _logaddexp,
    "logaddexp2": lambda a, b: careful.logsumexp(a * _LOG_2, b * _LOG_2) / _LOG_2,
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / math.pi)),
    "ceil": careful.ceil,
    "trunc": careful.trunc,
    "rint": careful.rint,
    "heaviside": lambda x, middle: select(x == 0, middle, ops.step(x)),
    "copysign": _copysign,
    "fmax": _ignoring_nan(careful.maximum),
    "fmin": _ignoring_nan(careful.minimum),
    # Tests.
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "isnan": lambda x: x != x,
    "isinf": lambda x: (x == math.inf) | (x == -math.inf),
    "isfinite": is_finite,
    "signbit": _signbit,
    "logical_and": _both,
    "logical_or": _either,
    "logical_xor": _just_one,
    "logical_not": lambda x: x == 0,
}
ON_MASKS |= {
    **dict.fromkeys(["bitwise_and", "multiply", "minimum"], _both),
    **dict.fromkeys(["bitwise_or", "add", "maximum"], _either),
    "bitwise_xor": _just_one,
    "invert": RULES["logical_not"],
}
FOLDS |= {
    "add": total,
    "logaddexp": lambda xs: careful.logsumexp(*xs),
    "logical_and": lambda xs: reduce(_both, xs, True),
    "logical_or": lambda xs: reduce(_either, xs, False),
    **{name: _extreme(RULES[name]) for name in ["maximum", "minimum", "fmax", "fmin"]},
}
