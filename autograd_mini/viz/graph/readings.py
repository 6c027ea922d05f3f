"""Tell which operation made a node of someone else's engine, from its `_op` and its numbers.

Nothing is taken on trust: a reading is offered only if it gives the node's value.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ...engine import careful, ops
from ...engine.value import Value, number_in
from .. import text

_SPELLINGS = {
    "add": "+ plus", "subtract": "- − sub minus", "multiply": "* × · mul mult times",
    "divide": "/ ÷ div truediv", "power": "** ^ pow", "negate": "neg negative", "log": "ln",
    "exp": "e e^ e**",
    "maximum": "max", "minimum": "min", "sigmoid": "σ sig logistic", "leaky_relu": "leakyrelu",
}  # fmt: skip
_NAMES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_BINARY = [ops.add, ops.multiply, ops.subtract, ops.divide, careful.power]
_COMMON = [ops.relu, ops.exp, ops.log, ops.tanh, ops.sigmoid]
_RARE = [ops.negate, careful.absolute, ops.sin, ops.cos, careful.tan, careful.softplus]


def name_of(node: Any) -> str:
    """The node's `_op` as text. It may be a function or a member of an enum."""
    op = getattr(node, "_op", None) or ""
    return str(getattr(op, "__name__", None) or getattr(op, "name", op))


def readings(node: Any, y: float, xs: Sequence[Any], ordered: bool) -> list[Value]:
    """The ways in which xs, which are Values or constants, could have given y; likeliest first."""
    if name := name_of(node):
        rows, constant = _named(name)
        tolerance = 1e-6  # a class may work in float32, or add a little to what it takes the log of
    else:
        rows = [*_BINARY, *_COMMON, *_RARE, *[ops.sum, ops.mean] * (len(xs) > 2)]
        constant, tolerance = None, 1e-12

    def fitting(candidates: Iterator[tuple[ops.Op, Sequence[Any]]]) -> list[Value]:
        return [op(*xs) for op, xs in candidates if is_y(op.evaluate([*map(number_in, xs)]))]

    def is_y(x: float) -> bool:
        close = math.isclose(x, y, rel_tol=tolerance, abs_tol=1e-15 * bool(name))
        return close or (math.isnan(x) and math.isnan(y))

    found = fitting(_as_given(rows, xs, either_way=bool(name) or not ordered))
    if len(xs) > 1:
        return found
    [x] = xs
    binary = [op for op in rows if _arity(op) == 2]
    if constant is not None:
        return fitting((op, pair) for op in binary for pair in [(x, constant), (constant, x)])
    # A set holds x + x as it holds x + 2, if the class keeps constants as plain numbers. Which of
    # them it was shows in how many of its variables the backward function has x in.
    uses = _captured(node)
    twice = fitting((op, (x, x)) for op in binary if not ordered and uses != 1)
    if twice and twice[0].op is not careful.power:  # 2 ^ 2 is far more often x ^ 2 than x ^ x
        return twice + found
    if careful.power in rows:
        exponents = _exponents(x._data, y) + list(getattr(node, "_local_grads", ())) * (y == 1)
        found += fitting(
            (careful.power, (x, k)) for k in dict.fromkeys(exponents) if k not in (0, 1)
        )
    if uses < 2 and (name or not hasattr(node, "_local_grads")):  # microgpt wraps its constants
        found += fitting(_with_constant(binary, x, y))
    return found + twice


def _named(name: str) -> tuple[list[ops.Op], float | None]:
    """The rows that a name such as "ReLU" or "**-1" may mean, and any constant in it."""
    word, constant = name.lower().strip("_ "), None
    if word not in ops.TABLE and (
        match := re.fullmatch(r"(.+?)[ _(]*(-?\d+\.?\d*(?:e[-+]?\d+)?)\)?", word)
    ):
        word, constant = match[1], float(match[2])
    word = _NAMES.get(word) or _NAMES.get(word.removeprefix("r")) or word
    also = {"subtract": [ops.negate], "add": [ops.sum]}.get(word, [])
    return [*also, ops.TABLE[word]] if word in ops.TABLE else [], constant


def _arity(op: ops.Op) -> int | None:
    return len(op.partials) if isinstance(op.partials, tuple) else None


def _as_given(
    rows: Sequence[ops.Op], xs: Sequence[Any], either_way: bool
) -> Iterator[tuple[ops.Op, Sequence[Any]]]:
    for op in rows:
        if _arity(op) == len(xs) or (
            _arity(op) is None and (len(xs) > 2 or ops.add not in rows) and _pairs_up(op, xs)
        ):
            yield op, xs
            if len(xs) == 2 and either_way and op not in (ops.add, ops.multiply):
                yield op, xs[::-1]


def _pairs_up(op: ops.Op, xs: Sequence[Any]) -> bool:
    return op is not ops.dot or len(xs) % 2 == 0


def _captured(node: Any) -> int:
    """How many variables of a node's `_backward` hold an operand."""
    operands = {id(x) for x in children(node)}
    count = 0
    for cell in getattr(getattr(node, "_backward", None), "__closure__", None) or ():
        with suppress(ValueError):  # a variable that was never assigned
            count += id(cell.cell_contents) in operands
    return count


def children(node: Any) -> Any:
    """A node's operands, in the container that its class keeps them in."""
    return getattr(node, "_children", None) or getattr(node, "_prev", None) or ()


def _exponents(x: float, y: float) -> list[float]:
    """The simple k for which x ^ k may be y. At 0 and ±1 the value does not show it."""
    if abs(x) in (0, 1):
        return [2.0, 3.0]
    k = ops.divide(ops.log(abs(y)), ops.log(abs(x)))
    return [float(Fraction(k).limit_denominator(100))] if math.isfinite(k) else []


def _with_constant(
    rows: Sequence[ops.Op], x: Value, y: float
) -> Iterator[tuple[ops.Op, Sequence[Any]]]:
    """Each operation on x and the constant that would give y, if a person might have typed it."""
    a = x._data
    after = {
        ops.add: y - a, ops.subtract: a - y, ops.multiply: ops.divide(y, a),
        ops.divide: ops.divide(a, y), careful.leaky_relu: ops.divide(y, a) if a < 0 else 0.01,
    }  # fmt: skip
    before = {
        ops.subtract: y + a,
        ops.divide: y * a,
        careful.power: careful.power(y, ops.divide(1, a)),
    }
    for op in rows:
        for constants, order in [(after, 1), (before, -1)]:
            constant = constants.get(op, math.nan)
            if math.isfinite(constant) and not text.is_rounded(constant, 1):
                yield op, (x, float(f"{constant:.12g}"))[::order]
