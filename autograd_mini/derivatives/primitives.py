"""A user's own operation: one more row of the table."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from ..engine import floats
from ..engine.ops import Op, Rule
from ..engine.value import Value


def primitive(name: str, value: Callable[..., float], *partials: Rule, symbol: str = "") -> Op:
    """A new operation, from its value on floats and one partial derivative per operand.

    Each partial takes the result and then all the operands. Write it with operators and `ag`
    functions, choosing with `ag.where`, and it serves every mode and every order. `symbol` is how
    pictures write the operation, with {} for each operand.

    >>> cube_root = primitive("cube_root", math.cbrt, lambda y, x: 1 / (3 * y * y))
    >>> x = Value(-1.0)
    >>> cube_root(x).backward()
    >>> x.grad
    0.3333333333333333
    """
    if not isinstance(name, str) or not partials or not all(map(callable, (value, *partials))):
        raise TypeError(
            "primitive takes a name, a function for the value, and one function per operand for "
            'the partials: primitive("cube", lambda x: x**3, lambda y, x: 3 * x**2)'
        )
    try:
        symbol.format(*["x"] * len(partials))
    except (AttributeError, LookupError, ValueError):
        raise ValueError(
            f"symbol must be text with {{}} for each of {len(partials)} operand(s), got {symbol!r}"
        ) from None
    rules = tuple(partial(_slope, name, rule) for rule in partials)
    return Op(name, partial(_value, name, value), rules, symbol)


def _value(name: str, value: Callable[..., float], *operands: float) -> float:
    result = value(*operands)
    return math.nan if isinstance(result, complex) else _number(result, f"the value of {name}")


def _slope(name: str, rule: Rule, y: Any, *operands: Any) -> Any:
    try:
        slope = rule(y, *operands)
        floats_failed = isinstance(slope, complex)
    except (ArithmeticError, AttributeError):
        floats_failed = True
    if floats_failed:  # Values have methods such as x.exp(), and give inf or NaN where floats fail
        slope = rule(*[x if isinstance(x, Value) else Value(x) for x in (y, *operands)])
        if isinstance(slope, Value) and not isinstance(y, Value):
            return slope._data
    if isinstance(slope, Value) and isinstance(y, Value):
        return slope
    return _number(slope, f"a partial of {name}")


def _number(result: Any, what: str) -> float:
    if isinstance(result, Value):
        raise TypeError(f"{what} used a Value from outside. Pass that Value in as an operand.")
    if not floats.is_real(result):
        raise TypeError(f"{what} must be one real number, got {type(result).__name__}")
    return floats.to_float(result)
