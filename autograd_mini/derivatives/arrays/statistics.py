"""Quantiles, covariances, and the reductions that skip NaN."""

import math
from typing import Any

import numpy as np

from ...engine.careful import select
from .array import FUNCTIONS, Function, along, each, plain, replaces, wrap
from .sorting import ordered
from .ufuncs import length


def _without_nan(function: Function, fill: float) -> Function:
    return lambda a, *args, **kwargs: function(np.where(np.isnan(a), fill, a), *args, **kwargs)


FUNCTIONS |= {
    np.nansum: _without_nan(np.sum, 0.0),
    np.nancumsum: _without_nan(np.cumsum, 0.0),
    np.nanprod: _without_nan(np.prod, 1.0),
    np.nancumprod: _without_nan(np.cumprod, 1.0),
    np.nanargmax: _without_nan(np.argmax, -math.inf),
    np.nanargmin: _without_nan(np.argmin, math.inf),
    np.nanmax: lambda a, axis=None, **options: np.fmax.reduce(a, axis, **options),
    np.nanmin: lambda a, axis=None, **options: np.fmin.reduce(a, axis, **options),
}


@replaces(np.nanmean)
def _nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _per_number(np.nansum(a, axis, keepdims=keepdims), a, axis, 0)


def _per_number(total: Any, a: Any, axis: Any, ddof: float) -> Any:
    count = np.sum(a == a, axis, keepdims=np.ndim(total) == np.ndim(a)) - ddof
    return total / np.where(count > 0, count, math.nan)


@replaces(np.nanvar)
def _nanvar(a: Any, axis: Any = None, *, keepdims: bool = False, ddof: float = 0) -> Any:
    deviations = np.where(a == a, a - _nanmean(a, axis, keepdims=True), 0.0)
    return _per_number(np.sum(deviations * deviations, axis, keepdims=keepdims), a, axis, ddof)


def _quantiles(skip_nan: bool, whole: float) -> Function:
    def one(xs: list[Any], share: Any) -> Any:
        if not 0 <= share <= 1:
            raise ValueError(f"q must be between 0 and {whole:g}")
        ys = ordered(xs)
        place = (sum(y == y for y in ys) - 1) * share if skip_nan else (len(ys) - 1) * share
        low = high = math.nan
        for index, y in enumerate(ys):
            low = select(index <= place, y, low)
            high = select((index - 1 < place) & (index >= place), y, high)
        between = place % 1
        result = select(between == 0, low, (1 - between) * low + between * high)
        return result if skip_nan or not ys else select(ys[-1] != ys[-1], math.nan, result)

    def quantile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False, **more: Any) -> Any:
        if more.get("method", "linear") != "linear" or more.get("weights") is not None:
            raise TypeError("quantiles of Values are linear and unweighted. For others, np.sort.")
        if np.ndim(q):
            return np.stack([quantile(a, share, axis, keepdims=keepdims) for share in q])
        return along(lambda xs: one(xs, plain(q).item() / whole), a, axis, keepdims)

    return quantile


FUNCTIONS |= {
    np.var: lambda a, *args, **kwargs: np.atleast_1d(a).var(*args, **kwargs),
    np.std: lambda *args, **kwargs: each(length, np.var(*args, **kwargs)),
    np.nanstd: lambda *args, **kwargs: each(length, _nanvar(*args, **kwargs)),
    np.quantile: _quantiles(False, 1),
    np.percentile: _quantiles(False, 100),
    np.nanquantile: _quantiles(True, 1),
    np.nanpercentile: _quantiles(True, 100),
    np.median: lambda a, *args, **kwargs: np.quantile(a, 0.5, *args, **kwargs),
    np.nanmedian: lambda a, *args, **kwargs: np.nanquantile(a, 0.5, *args, **kwargs),
}


@replaces(np.cov)
def _cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    blocks = [plain(x) if rowvar or np.ndim(x) < 2 else plain(x).T for x in (m, y) if x is not None]
    rows = wrap(np.vstack(blocks).astype(object))
    rows = rows - rows.mean(axis=1, keepdims=True)
    return (rows @ rows.T / (rows.shape[1] - (1 - bias if ddof is None else ddof))).squeeze()[()]


@replaces(np.corrcoef)
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariances = np.atleast_2d(_cov(x, y, rowvar))
    spreads = np.sqrt(np.diag(covariances))
    return (covariances / spreads[:, None] / spreads).squeeze()[()]
