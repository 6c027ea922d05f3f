"""Densities and probabilities from scipy.stats.

Each distribution states its formula in NumPy and scipy.special, and that takes Values as it is.
Only the public method around it needs floats, to shift, scale and mask. This does that part.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from .array import as_array, plain
from .methods import WAITING, holds_values

# What each method gives below the support, and above it.
_OUTSIDE = {
    **dict.fromkeys(["logpdf", "logpmf"], (-math.inf, -math.inf)),
    "cdf": (0.0, 1.0),
    "sf": (1.0, 0.0),
    "logcdf": (-math.inf, 0.0),
    "logsf": (0.0, -math.inf),
}


def _evaluate(name: str, distribution: Any, /, *args: Any, **kwargs: Any) -> Any:
    if name in ("pdf", "pmf"):
        return np.exp(_evaluate("log" + name, distribution, *args, **kwargs))
    x, *args = args or [kwargs.pop("k" if "k" in kwargs else "x")]  # type: ignore[assignment]
    shapes, location, scale = distribution._parse_args(*args, **kwargs)
    x, location, scale, *shapes = map(_array, (x, location, scale, *shapes))
    valid = np.asarray(np.logical_and(distribution._argcheck(*shapes), scale > 0), bool)
    x = _array((x - location) / np.where(valid, scale, 1.0))
    low, high = distribution._get_support(*shapes)
    discrete, density = hasattr(distribution, "pmf"), name in ("logpdf", "logpmf")
    below = x < low if density or discrete else x <= low
    above = x > high if density else x >= high
    if name == "logpmf":
        below = np.logical_or(below, np.floor(x) != x)
    cases = [np.asarray(case, bool) for case in (np.logical_or(~valid, x != x), below, above)]
    inside = np.asarray(~(cases[0] | cases[1] | cases[2]))
    result = as_array(np.select(cases, [math.nan, *_OUTSIDE[name]]))
    if inside.any():
        x, scale, *shapes = [
            a.reshape(1) if a.size == 1 else np.broadcast_to(a, inside.shape, subok=True)[inside]
            for a in (x, scale, *shapes)
        ]
        found = getattr(distribution, f"_{name}")(x, *shapes)
        result[inside] = found - np.log(scale) if name == "logpdf" else found
    return result[()]


def _array(x: Any) -> Any:
    return as_array(x) if holds_values(x) else plain(x).astype(float)


def _normal(_: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    """The multivariate normal's log density. As in SciPy, only the lower triangle is read."""
    x, cov = _array(x), _array(cov)
    mean = np.zeros(len(cov) if cov.ndim else 1) if mean is None else _array(mean).ravel()
    size = len(mean)
    lower = np.linalg.cholesky(cov if cov.ndim == 2 else cov * np.eye(size))
    gaps = (x[..., None] if size == 1 and x.ndim < 2 else x) - mean
    whitened = np.linalg.solve(lower, gaps.reshape(-1, size).T)
    squares = (whitened * whitened).sum(axis=0).reshape(gaps.shape[:-1]).squeeze()[()]
    return -(squares + size * math.log(math.tau)) / 2 - np.log(lower.diagonal()).sum()


WAITING["scipy.stats"] = [
    *[
        (owner, name, partial(_evaluate, name))
        for owner, density in [("rv_continuous", "pdf"), ("rv_discrete", "pmf")]
        for name in [density, f"log{density}", "cdf", "sf", "logcdf", "logsf"]
    ],
    ("multivariate_normal.__class__", "logpdf", _normal),
    (
        "multivariate_normal.__class__",
        "pdf",
        lambda *args, **kwargs: np.exp(_normal(*args, **kwargs)),
    ),
]
