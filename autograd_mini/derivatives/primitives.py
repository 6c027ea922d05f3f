"""A user's own operation: one more row of the table."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ..engine import floats
from ..engine.modes import tracing
from ..engine.ops import Op, Rule
from ..engine.value import Value, number_in


class FloatsOnly(TypeError):
    def __str__(self) -> str:
        return (
            f"a partial of {self.args[0]} takes only floats, as it would if it called math or "
            "SciPy, so it gives first derivatives, uncompiled. For a higher order or for jit, "
            "write it with operators, NumPy, other primitives, or ag.sin, ag.exp and so on."
        )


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
    count = len(partials)
    operands = "x" if count == 1 else ", ".join(f"x{k + 1}" for k in range(count))
    if not _takes(value, count):
        raise TypeError(
            f"{name} has {count} partial(s), one per operand, so its value must take ({operands})"
        )
    for position, rule in enumerate(partials, 1):
        if not _takes(rule, count + 1):
            raise TypeError(
                f"partial {position} of {name} must take the result and then every operand, as in "
                f"lambda y, {operands}: ..."
            )
    try:
        symbol.format(*["x"] * count)
    except (AttributeError, LookupError, ValueError):
        raise ValueError(
            f"symbol must be text with {{}} for each of {count} operand(s), got {symbol!r}"
        ) from None
    rules = tuple(partial(_slope, name, rule) for rule in partials)
    return Op(name, partial(_value, name, value), rules, symbol)


def _value(name: str, value: Callable[..., float], *operands: float) -> float:
    result = value(*operands)
    return math.nan if isinstance(result, complex) else _number(result, f"the value of {name}")


def _slope(name: str, rule: Rule, y: Any, *operands: Any) -> Any:
    if not isinstance(y, Value):
        return _slope_on_floats(name, rule, y, *operands)
    try:
        slope = _on_values(rule, y, *operands)
    except (TypeError, ValueError) as error:
        _slope_on_floats(name, rule, *map(number_in, (y, *operands)))  # or it is simply broken
        if tracing.get():
            raise FloatsOnly(name) from error
        # The first derivative can still be had, as a node that refuses to give a second.
        refusals = (partial(_refuse, name),) * (1 + len(operands))
        return Op(f"{name}_slope", partial(_slope_on_floats, name, rule), refusals)(y, *operands)
    return slope if isinstance(slope, Value) else _number(slope, f"a partial of {name}")


def _slope_on_floats(name: str, rule: Rule, *numbers: float) -> float:
    try:
        if not isinstance(slope := rule(*numbers), complex):
            return _number(slope, f"a partial of {name}")
        raise ArithmeticError
    except (ArithmeticError, AttributeError, ValueError) as error:
        # Values have methods such as x.exp(), and give inf or NaN where floats fail.
        try:
            return number_in(_on_values(rule, *numbers))
        except TypeError:
            if isinstance(error, AttributeError):
                raise error from None
            slope = math.inf if isinstance(error, OverflowError) else math.nan
    floats.report(f"a partial of {name}", numbers[1:], slope)
    return float(slope)


def _on_values(rule: Rule, *operands: Any) -> Any:
    """The rule's answer, with its constant operands made Values if it fails on them as floats."""
    if any(isinstance(x, Value) for x in operands):
        with suppress(ArithmeticError, AttributeError):
            if not isinstance(slope := rule(*operands), complex):
                return slope
    return rule(*[x if isinstance(x, Value) else Value(x) for x in operands])


def _refuse(name: str, *_: Any) -> NoReturn:
    raise FloatsOnly(name)


def _takes(function: Any, count: int) -> bool:
    if isinstance(function, Op):
        return type(function.partials) is not tuple or len(function.partials) == count
    if hasattr(function, "nin"):  # a ufunc, which would take one more as the place for its result
        return bool(function.nin == count)
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # some built-in functions have no signature
    return True


def _number(result: Any, what: str) -> float:
    if isinstance(result, Value):
        raise TypeError(f"{what} used a Value from outside. Pass that Value in as an operand.")
    if not floats.is_real(result):
        raise TypeError(f"{what} must be one real number, got {type(result).__name__}")
    return floats.to_float(result)
