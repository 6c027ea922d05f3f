"""NumPy's functions that choose, interpolate or make arrays, where its own code needs floats."""

import math
import sys
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from ...engine import careful, ops
from ...engine.careful import select
from ...engine.functions import dot
from ...engine.value import Value
from .array import (
    FUNCTIONS,
    MAKERS,
    Discrete,
    Function,
    as_array,
    as_numpy_does,
    each,
    plain,
    replaces,
    wrap,
)
from .methods import WAITING
from .sorting import rowwise
from .ufuncs import is_finite


def _make(function: Function, *args: Any, **kwargs: Any) -> Any:
    """np.array([a, b]), np.zeros(3, like=v) and the like give an array with room for Values."""
    given = args[:1] if "array" in function.__name__ else args
    dtype = kwargs.pop("dtype", args[1] if len(given) < len(args) else None)
    kwargs.pop("like", None)
    made = function(*[plain(x) if type(x) is Discrete else x for x in given], **kwargs)
    made = wrap(made if made.dtype == object else made.astype(float).astype(object))
    return made if dtype is None or np.dtype(dtype).kind in "Of" else made.astype(dtype)


FUNCTIONS |= {function: partial(_make, function) for function in MAKERS}


@replaces(np.full_like, "numpy.full_like")
def _full_like(a: Any, fill_value: Any, dtype: Any = None, shape: Any = None, **_: Any) -> Any:
    shape = np.shape(a) if shape is None else shape
    dtype = np.dtype(dtype or getattr(a, "dtype", float))
    if dtype.kind in "Of":
        return wrap(np.full(shape, plain(np.multiply(1.0, fill_value)), object))
    return np.full(shape, fill_value, dtype)


for _function, _fill in [(np.zeros_like, 0.0), (np.empty_like, 0.0), (np.ones_like, 1.0)]:
    FUNCTIONS[_function] = lambda a, *args, fill=_fill, **more: _full_like(a, fill, *args, **more)


@replaces(np.where)
def _where(condition: Any, *sides: Any) -> Any:
    if not sides:
        return np.nonzero(np.asarray(np.not_equal(condition, 0)))
    return each(lambda test, a, b: select(test != 0, a, b), condition, *sides)


@replaces(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0.0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


@replaces(np.piecewise)
def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    """Each function sees only its own entries, so the masks must be real ones."""
    masks = [np.asarray(mask) for mask in condlist] if np.ndim(condlist) else bool(condlist)
    return as_numpy_does(np.piecewise, as_array(x), masks, funclist, *args, **kwargs)


def _vectorized(vectorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    """np.vectorize would make every result a float if its first one is."""
    if kwargs or vectorized.excluded or vectorized.signature:
        return NotImplemented
    result = each(vectorized.pyfunc, *args)
    first = result if type(result) is tuple else next(iter(plain(result).flat), None)
    if type(first) is not tuple or first is result:
        return result
    return tuple([each(itemgetter(k), result) for k in range(len(first))])


WAITING["numpy"] = [("vectorize", "__call__", _vectorized)]


@replaces(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = next(bound for bound in (a_min, min, -math.inf) if bound is not None)
    high = next(bound for bound in (a_max, max, math.inf) if bound is not None)
    return each(lambda x, lo, hi: careful.clamp(x, select(lo > hi, hi, lo), hi), a, low, high)


@replaces(np.nan_to_num)
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    high = sys.float_info.max if posinf is None else posinf
    low = -sys.float_info.max if neginf is None else neginf
    result = _select([np.isnan(x), x == math.inf, x == -math.inf], [nan, high, low], x)
    if not copy and np.ndim(x):
        x[...] = result
    return result


@replaces(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@replaces(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    def rule(x: Any, y: Any, rtol: Any, atol: Any) -> Any:
        target = select(is_finite(y), y, math.nan)
        near = abs(x - target) <= atol + rtol * abs(target)
        return near | (x == y) | ((x != x) & (y != y) & bool(equal_nan))

    result = each(rule, a, b, rtol, atol)
    return np.bool_(result) if type(result) is bool else result


@replaces(np.sinc)
def _sinc(x: Any) -> Any:
    def rule(x: Any) -> Any:
        # Near 0, the derivatives of sin(t) / t cancel, and those of its series do not.
        small, series = abs(x) < 0.25, 1.0
        t, near = math.pi * select(small, 1.0, x), math.pi * select(small, x, 0.0)
        for k in range(24, 0, -2):
            series = 1 - series * near * near / (k * (k + 1))
        return select(small, series, ops.sin(t) / t)

    return each(rule, x)


FUNCTIONS |= {
    np.allclose: lambda *args, **kwargs: bool(np.all(_isclose(*args, **kwargs))),
    np.count_nonzero: lambda a, *args, **kwargs: np.sum(np.not_equal(a, 0), *args, **kwargs),
    np.fix: np.trunc,
    getattr(np, "astype", None): lambda x, dtype, **_: x.astype(dtype),
    np.insert: lambda a, *args, **kwargs: as_numpy_does(np.insert, as_array(a), *args, **kwargs),
    "numpy.isscalar": lambda x: isinstance(x, Value),
    np.real: lambda x: x,
    np.real_if_close: lambda x, tol=100: x,
    np.imag: np.zeros_like,
    np.angle: lambda x, deg=False: np.arctan2(0.0, x) * (180 / math.pi if deg else 1.0),
    np.isposinf: lambda x: np.equal(x, math.inf),
    np.isneginf: lambda x: np.equal(x, -math.inf),
}


@replaces(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    np.interp(0.0, np.zeros(np.shape(xp)), np.zeros(np.shape(fp)))  # NumPy's errors
    knots, heights = plain(xp).tolist(), plain(fp).tolist()
    pieces = [
        (a, low, (high - low) / select(a == b, 1.0, b - a))
        for (a, b), (low, high) in zip(pairwise(knots), pairwise(heights), strict=True)
    ]
    pieces.append((knots[-1], heights[-1], 0.0))

    def rule(x: Any) -> Any:
        piece = pieces[0]
        for other in pieces[1:]:
            if (reached := x >= other[0]) is not False:
                piece = tuple([select(reached, a, b) for a, b in zip(other, piece, strict=True)])
        below, above = x < knots[0], x > knots[-1]
        inside = piece[1] + piece[2] * (select(below | above, piece[0], x) - piece[0])
        inside = select(above, heights[-1] if right is None else right, inside)
        return select(below, heights[0] if left is None else left, inside)

    return each(rule, x)


@replaces(np.linspace)
def _linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    axis: int = 0,
) -> Any:
    shares, step = np.linspace(0.0, 1.0, int(num), endpoint, retstep=True)
    shares = shares.reshape(-1, *[1] * max(np.ndim(start), np.ndim(stop)))
    points = np.moveaxis((1 - shares) * start + shares * stop, 0, axis)
    return (points, step * np.subtract(stop, start)) if retstep else points


@replaces(np.bincount)
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    counts = np.bincount(np.asarray(x), minlength=minlength)
    if weights is None:
        return counts
    totals = wrap(np.full(len(counts), 0.0, object))
    np.add.at(totals, np.asarray(x), weights)
    return totals


@replaces(np.gradient)
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    axes = range(np.ndim(f)) if axis is None else np.atleast_1d(axis).tolist()
    spacings = spacings * len(axes) if len(spacings) == 1 else spacings or (1.0,) * len(axes)

    def differences(xs: list[Any], spacing: Any) -> list[Any]:
        # Each result weighs three neighbours, so NumPy's answers for three combs give its weights.
        if np.ndim(spacing) == 0:
            spacing, unit = 1.0, spacing
        else:
            spacing, unit = np.asarray(spacing, float), 1.0
        combs = np.arange(len(xs))[:, None] % 3 == np.arange(3)
        weights = np.gradient(combs * 1.0, spacing, axis=0, edge_order=edge_order).tolist()
        found = []
        for i, row in enumerate(weights):
            start = max(0, min(i - 1, len(xs) - 3))
            near = [j for j in range(start, min(start + 3, len(xs))) if row[j % 3]]
            found.append(dot([row[j % 3] for j in near], [xs[j] for j in near]) / unit)
        return found

    results = [
        rowwise(lambda xs, spacing=spacing: differences(xs, spacing), f, one)
        for one, spacing in zip(axes, spacings, strict=True)
    ]
    return results[0] if len(results) == 1 else tuple(results)
