"""The functions that take lists or need their arguments checked. The rest are rows of `ops`."""

from collections.abc import Iterable, Sequence
from math import isfinite
from operator import mul
from typing import Any

from . import careful, floats, ops
from .value import Value, number_in, record, split

Number = Value | float
_builtin_sum = sum


def sum(xs: Iterable[Number]) -> Any:
    """The total of xs, as one node."""
    return ops.sum(*xs)


def mean(xs: Iterable[Number]) -> Any:
    """The average of xs, as one node."""
    return ops.mean(*_at_least_one("mean", xs))


def logsumexp(xs: Iterable[Number]) -> Any:
    """log(Σ exp(x)) without overflow, as one node."""
    return careful.logsumexp(*_at_least_one("logsumexp", xs))


def logaddexp(a: Number, b: Number) -> Any:
    """log(exp(a) + exp(b)) without overflow."""
    if floats.has_axes(a) or floats.has_axes(b):
        return floats.elementwise(careful.logsumexp, (a, b))
    return careful.logsumexp(a, b)


def softmax(xs: Iterable[Number]) -> list[Any]:
    """exp(x) / Σ exp(x) for each x, without overflow."""
    xs = [x if hasattr(x, "_apply") else floats.to_float(x) for x in _at_least_one("softmax", xs)]
    shares = careful.shares(*xs)
    # A share can be a constant, as a lone x's is, but must still be a Value in x's graph.
    if some := [x for x in xs if isinstance(x, Value)]:
        return [y if isinstance(y, Value) else careful.where(True, y, some[0]) for y in shares]
    return shares


def dot(ws: Iterable[Number], xs: Iterable[Number]) -> Any:
    """Σ w × x, as one node."""
    ws, xs = tuple(ws), tuple(xs)
    if len(ws) == len(xs) and Value not in map(type, ws) and Value not in map(type, xs):
        return ops.dot(*ws, *xs)
    return dots([ws], xs)[0]


def dots(rows: Iterable[tuple[Any, ...]], xs: Sequence[Number]) -> list[Any]:
    """`dot(row, xs)` for each row. Faster than separate calls, since xs is read only once."""
    x_nodes, x_numbers = split(xs)
    length = len(xs)
    results: list[Number] = []
    for row in rows:
        if len(row) != length:
            raise ValueError(f"dot needs equal lengths, got {len(row)} and {length}")
        try:
            numbers, has_values = tuple([weight._data for weight in row]), length > 0
        except AttributeError:
            row, numbers = split(row)
            has_values = any(weight is not None for weight in row)
        data = _builtin_sum(map(mul, numbers, x_numbers), 0.0)
        if not isfinite(data):  # let the table's row give its warning
            ops.dot.evaluate(numbers + x_numbers)
        if has_values or any(x is not None for x in x_nodes):
            results.append(record(ops.dot, data, row + x_nodes, numbers + x_numbers))
        else:
            results.append(data)
    return results


def leaky_relu(x: Number, leak: Number = 0.01) -> Any:
    """x where it is positive, and leak × x elsewhere."""
    return careful.leaky_relu(x, leak)


def clamp(x: Number, lo: Number, hi: Number) -> Any:
    """x, held between lo and hi. At a bound or beyond it, the gradient goes to that bound."""
    result = careful.clamp(x, lo, hi)
    if lo > hi:
        raise ValueError(f"clamp needs lo <= hi, got lo={number_in(lo)} and hi={number_in(hi)}")
    return result


def where(cond: Number | bool, a: Number, b: Number) -> Any:
    """a if cond is true, else b. The other receives no gradient, so its inf or NaN cannot leak."""
    return careful.where(cond, a, b)


def _at_least_one(name: str, xs: Iterable[Number]) -> tuple[Number, ...]:
    if not (xs := tuple(xs)):
        raise ValueError(f"{name} needs at least one number, got none")
    return xs
