"""take: `items[index]`, in a form that the compiler can repeat for any index."""

import sys
from collections.abc import Sequence
from functools import reduce
from typing import Any

from . import floats, ops
from .modes import tracing
from .ops import Op
from .value import Value, number_in


def _picked(*xs: Any) -> Any:
    pairs = zip(xs, xs[len(xs) // 2 :], strict=False)
    return reduce(lambda found, pair: pair[1] if pair[0] else found, pairs, 0.0)


# pick(0, 1, 0, a, b, c) is b. Only traces hold this row, where each 0 or 1 is a comparison.
pick = Op("pick", _picked, lambda y, *xs: [0.0] * (n := len(xs) // 2) + [*xs[:n]], chooses=True)


def take(items: Sequence[Any], index: Any) -> Any:
    """`items[index]`, for a list of numbers, of Values or of rows. Compiled, it is a lookup.

    >>> take([[1, 2], [3, 4]], 1.0)
    [3, 4]
    """
    if not isinstance(items, Sequence) and not floats.is_array(items):
        raise TypeError(f"take needs a list, tuple or array to look in, got {type(items).__name__}")
    if not (number := number_in(index)).is_integer() or not -len(items) <= number < len(items):
        raise IndexError(f"there is no item {number:g} among {len(items)}")
    if not isinstance(index, Value) or not (trace := tracing.get()):
        return items[int(number)]
    # Each `if` on a traced number is checked again by the compiled code.
    place = index + len(items) if index < 0 else index
    tests = [place == float(position) for position in range(len(items))]
    if ops.sum(*tests) and (found := _chosen(items, tests)) is not None:
        return found
    return items[trace.fixed(index, int(number))]


def _chosen(items: Sequence[Any], tests: list[Any]) -> Any:
    """The item whose test holds, or None unless the items are numbers or rows of one shape."""
    if all(isinstance(item, Value) or floats.is_real(item) for item in items):
        return tracing.get().choose(pick, tests, items)
    kind = type(items[0])
    if kind not in (list, tuple) and not floats.is_array(items[0]):
        return None
    if any(type(item) is not kind or len(item) != len(items[0]) for item in items):
        return None
    row = [_chosen(column, tests) for column in zip(*items, strict=True)]
    if any(entry is None for entry in row):
        return None
    return kind(row) if kind in (list, tuple) else sys.modules["numpy"].array(row)
