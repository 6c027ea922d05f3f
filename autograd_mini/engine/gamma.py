"""The values of lgamma and its derivatives, in the style of formulas.py."""

import math
from collections.abc import Callable
from functools import cache, partial
from math import inf

from .floats import divide, pick
from .formulas import Number, floor, fmod, log1p, power, rint

# Each sum below takes so many terms one by one, and the rest from Bernoulli's B₂, B₄ and so on.
_TERMS = 10
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]
_ROOT, _ROOT_REST = 1.4616321449683622, 9.549995429965697e-17  # where digamma is 0


def lgamma(x: float) -> float:
    """log |Γ(x)|. Compiled code calls C's, but Python's loses every digit near 1 and 2."""
    if not 0 < x < 30:
        return inf if x <= 0 and x.is_integer() else math.lgamma(x)
    # Γ(x + 1) = xΓ(x) leaves one logarithm, and a series about the zero at 1 or at 2.
    whole = round(x)
    t, total = x - whole, 0.0
    for coefficient in _lgamma_series(2.0 if whole > 1 else 1.0):
        total = (total + coefficient) * t
    return total + (
        math.log(math.prod([t + k for k in range(2, whole)])) if whole else -math.log(x)
    )


@cache
def _lgamma_series(centre: float) -> list[float]:
    """Taylor's coefficients, last first: ±ζ(k, centre) / k, and then the slope."""
    series = [(-1) ** k * hurwitz(float(k), centre) / k for k in range(int(56 / centre), 1, -1)]
    return [*series, -0.5772156649015329 if centre == 1 else 0.42278433509846713]


def digamma(x: Number) -> Number:
    pole = (x < 0) & (x == floor(x))
    return pick(pole, math.nan, _reflected(_positive_digamma, x, -1.0))


def hurwitz(s: Number, x: Number) -> Number:
    """ζ(s, x), the sum of (x + k)⁻ˢ over k = 0, 1, 2 and so on, for a whole s from 2 up."""
    s = rint(s)
    return _reflected(partial(_positive_hurwitz, s), x, 1 - 2 * fmod(s, 2.0))


def _reflected(function: Callable[[Number], Number], x: Number, sign: Number) -> Number:
    """Extend a sum over x + k to negative x. Its terms left of 0 mirror some to the right."""
    if (x < 0) is False:
        return function(x)
    below = pick(x < 0, floor(x), 0.0)
    right, mirrored = function(x - below), function((below + 1) - x) - function(1 - x)
    return pick(x < 0, right + sign * mirrored, right)


def _positive_digamma(x: Number) -> Number:
    """ψ(x) - ψ(root), with x - root as a factor of every term, so that nothing cancels."""
    gap = (x - _ROOT) - _ROOT_REST
    # ψ(a) is log(a) less a polynomial in 1 / a. Horner's rule also gives its divided difference.
    u, v = divide(1.0, x + _TERMS), 1 / (_ROOT + _TERMS)
    series = [0.5, *[c for k, b in enumerate(_BERNOULLI, 1) for c in (b / (2 * k), 0.0)]]
    at_root, difference = 0.0, 0.0
    for coefficient in reversed(series):
        at_root = at_root * v + coefficient
        difference = difference * u + at_root
    total = log1p(gap * v) + gap * u * v * difference
    for k in reversed(range(_TERMS)):
        total = total + divide(gap / (_ROOT + k), x + k if k else x)
    return pick(x == inf, inf, total)


def _positive_hurwitz(s: Number, x: Number) -> Number:
    far = x + _TERMS
    step = divide(1.0, far)
    factor, tail = s * step * step / 2, step / 2
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        tail = tail + bernoulli * factor
        factor = factor * ((s + 2 * k - 1) * (s + 2 * k) / (2 * k + 1) / (2 * k + 2)) * step * step
    total = power(far, 1 - s) * (divide(1.0, s - 1) + tail)
    for k in reversed(range(_TERMS)):
        total = total + power(x + k if k else x, -s)
    return total
