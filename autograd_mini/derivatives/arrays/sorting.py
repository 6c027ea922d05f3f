"""Sorting and searching, with no branch on the numbers unless real positions are asked for."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine.careful import select
from ...engine.value import Value
from .array import (
    FUNCTIONS,
    Function,
    along,
    each,
    filled,
    plain,
    replaces,
    wrap,
)
from .ufuncs import fixed, is_finite


def _before(a: Any, b: Any) -> Any:
    """Whether a sorts before b. NaN comes last."""
    return (a < b) | ((b != b) & (a == a))


def _order(xs: list[Any]) -> list[int]:
    numbers = [x._data if isinstance(x, Value) else x for x in xs]
    return np.argsort(numbers, kind="stable").tolist()  # type: ignore[no-any-return]


def _comparators(size: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort: pairs to put in order, which do not depend on the numbers."""
    for run in [1 << level for level in range((size - 1).bit_length())]:
        for gap in [run >> level for level in range(run.bit_length())]:
            for start in range(gap % run, size - gap, 2 * gap):
                for i in range(start, min(start + gap, size - gap)):
                    if i // (2 * run) == (i + gap) // (2 * run):
                        yield i, i + gap


def ordered(xs: list[Any]) -> list[Any]:
    """The list in order. Entries that tie share their gradients evenly."""
    if all(type(x == x) is bool for x in xs):
        ys = [xs[i] for i in _order(xs)]
    else:  # the compiler is tracing
        ys = list(xs)
        for i, j in _comparators(len(ys)):
            swap = _before(ys[j], ys[i])
            ys[i], ys[j] = select(swap, ys[j], ys[i]), select(swap, ys[i], ys[j])
    ties = [(a == b) & is_finite(a) for a, b in pairwise(ys)]
    if all(tie is False for tie in ties) or all(hasattr(y, "__index__") for y in ys):
        return ys
    # Each y moves from its level by 0. Add those moves up over each run of ties, and share them.
    numbers = [select(is_finite(y), y, 0.0) for y in ys]
    levels = list(map(fixed, numbers))
    moves, counts = [y - level for y, level in zip(numbers, levels, strict=True)], [1.0] * len(ys)
    for i, tie in enumerate(ties):
        moves[i + 1] += select(tie, moves[i], 0.0)
        counts[i + 1] += select(tie, counts[i], 0.0)
    shares = [move / count for move, count in zip(moves, counts, strict=True)]
    for i, tie in reversed(list(enumerate(ties))):
        shares[i] = select(tie, shares[i + 1], shares[i])
    return [select(is_finite(y), a + b, y) for y, a, b in zip(ys, levels, shares, strict=True)]


def rowwise(function: Function, a: Any, axis: Any) -> Any:
    """Apply a function from list to list along one axis."""
    array, axis = (plain(a).ravel(), 0) if axis is None else (plain(a), axis)
    moved = np.moveaxis(array, axis, -1)
    rows = moved.reshape(math.prod(moved.shape[:-1]), moved.shape[-1]).tolist()
    result = filled([x for row in rows for x in function(row)], moved.shape)
    return wrap(np.moveaxis(plain(result), -1, axis))


@replaces(np.sort)
def _sort(a: Any, axis: Any = -1, kind: Any = None, stable: Any = None) -> Any:
    return rowwise(ordered, a, axis)


@replaces(np.argsort)
def _argsort(a: Any, axis: Any = -1, kind: Any = None, stable: Any = None) -> Any:
    def positions(xs: list[Any]) -> list[int]:
        order = _order(xs)
        for i, j in pairwise(order):  # compiled code holds while this order does
            bool(_before(xs[i], xs[j]) if i > j else _before(xs[j], xs[i]))
        return order

    return plain(rowwise(positions, a, axis)).astype(int)


FUNCTIONS[np.partition] = lambda a, kth, axis=-1, kind=None: _sort(a, axis)
FUNCTIONS[np.argpartition] = lambda a, kth, axis=-1, kind=None: _argsort(a, axis)


def _position(beats: Function) -> Function:
    def fold(xs: list[Any]) -> Any:
        if not xs:
            raise ValueError("an empty array has no largest or smallest entry")
        best, place = xs[0], 0
        for index, x in enumerate(xs[1:], 1):
            wins = beats(x, best) | ((x != x) & (best == best))
            best, place = select(wins, x, best), place + wins * (index - place)
        return place

    return lambda a, axis=None, keepdims=False: _counts(along(fold, a, axis, keepdims))


FUNCTIONS |= {np.argmax: _position(lambda x, y: x > y), np.argmin: _position(lambda x, y: x < y)}


def _counts(result: Any) -> Any:
    """Ints as a real int array, unless they are traced."""
    return plain(result).astype(int) if isinstance(result, np.ndarray) else result


@replaces(np.searchsorted)
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    edges = plain(a).tolist()
    if side == "left":
        return _counts(each(lambda x: sum(_before(edge, x) for edge in edges), v))
    return _counts(each(lambda x: len(edges) - sum(_before(x, edge) for edge in edges), v))


@replaces(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    if bins[0] > bins[-1]:
        return len(bins) - _digitize(x, bins[::-1], right)
    return _searchsorted(bins, x, "left" if right else "right")
