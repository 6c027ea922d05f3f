"""The oracle: each row's function in mpmath, differentiated by differences in long arithmetic."""

import math
import operator
from itertools import product

from mpmath import mp, mpf


def _sigmoid(x):
    return 1 / (1 + mp.exp(-x))


FUNCTIONS = {
    **{name: getattr(mp, name) for name in ["exp", "expm1", "log", "log1p", "sqrt", "erf", "sign"]},
    **{name: getattr(mp, name) for name in ["sin", "cos", "tan", "asin", "acos", "atan", "atan2"]},
    **{name: getattr(mp, name) for name in ["sinh", "cosh", "tanh", "asinh", "hypot"]},
    **{name: getattr(mp, name) for name in ["acosh", "atanh", "floor", "log10"]},
    "log2": lambda x: mp.log(x, 2),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "erfc": lambda x: mp.erfc(max(min(x, mpf(1e5)), mpf(-1e5))),  # mpmath's overflows further out
    "lgamma": lambda x: mp.loggamma(x).real,
    "digamma": mp.digamma,
    "rint": mp.nint,
    "mod": operator.mod,
    "floor_divide": lambda a, b: mp.floor(a / b),
    "atanh_slope": lambda x: 1 / (1 - x * x),
    "hurwitz": lambda s, x: (
        (-1) ** int(mp.nint(s)) * mp.psi(mp.nint(s) - 1, x) / mp.gamma(mp.nint(s))
    ),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negate": operator.neg,
    "identity": operator.pos,
    "abs": abs,
    "sigmoid": _sigmoid,
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "step": lambda x: mpf(x > 0),
    "relu": lambda x: max(x, mpf(0)),
    "leaky_relu": lambda x, leak: x if x > 0 else leak * x,
    "maximum": max,
    "minimum": min,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "where": lambda test, a, b: a if test else b,
    "sum": lambda *xs: sum(xs),
    "mean": lambda *xs: sum(xs) / len(xs),
    "dot": lambda a, b, c, d: a * c + b * d,
    "logsumexp": lambda *xs: mp.log(sum(map(mp.exp, xs))),
    "sigmoid_slope": lambda x: _sigmoid(x) * _sigmoid(-x),
    "tanh_slope": lambda x: mp.sech(x) ** 2,
    "asin_slope": lambda x: 1 / mp.sqrt(1 - x * x),
    "gaussian": lambda x: mp.exp(-x * x),
    "exp_difference": lambda a, b: mp.exp(a - b),
    "over_length": lambda a, b: a / mp.hypot(a, b),
    "over_squares": lambda a, b: a / (a * a + b * b),
    "over_squares_slope": lambda a, b: (b * b - a * a) / (a * a + b * b) ** 2,
    "scaled_power": lambda scale, a, b, shift: scale * a ** (b - shift),
}


def derivative(f, point, indices=(), precisions=(600, 2000, 5000)):
    """The nearest float to f's derivative by each of `indices` in turn, or NaN if it is not real.

    The precision rises until the difference stands clear of its rounding error.
    """
    for bits in precisions:
        with mp.workprec(bits):
            steps = [mp.ldexp(min(abs(point[k]) or 1, 1), -90) for k in indices]
            terms = []
            for signs in product([1, -1], repeat=len(indices)):
                xs = [mpf(x) for x in point]
                for index, sign, step in zip(indices, signs, steps, strict=True):
                    xs[index] += sign * step
                if not isinstance(y := f(*xs), mpf):
                    return math.nan
                terms.append(math.prod(signs) * y / math.prod(2 * step for step in steps))
            total, noise = sum(terms), mp.ldexp(max(map(abs, terms)), 80 - bits)
            if abs(total) > noise and total:
                return float(total)
            if terms[0] and noise < mp.ldexp(1, -1080):
                break
    return 0.0
