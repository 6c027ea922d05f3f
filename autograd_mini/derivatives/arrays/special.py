"""The common functions of scipy.special. Its ufuncs reach these rules as NumPy's own do."""

import math
import sys
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ...engine import careful, ops
from ...engine.careful import lgamma, select
from ..primitives import primitive
from .array import FUNCTIONS, RULES, Function, along, each, replaces
from .methods import WAITING

_HALF_ROOT_PI, _ROOT_TAU = math.sqrt(math.pi) / 2, math.sqrt(math.tau)


def _logit(p: Any) -> Any:
    middle = (p > 0.25) & (p < 0.75)  # where the logarithms below would cancel
    near = 2 * careful.atanh(2 * select(middle, p, 0.5) - 1)
    return select(middle, near, ops.log(p) - careful.log1p(-p))


def _times_log(log: Function, edge: float) -> Function:
    """x × log(y), and 0 where x is 0 and the logarithm is not finite."""
    return lambda x, y: x * log(select((x == 0) & ((y <= edge) | (y == math.inf)), 1.0 + edge, y))


def _relative_entropy(x: Any, y: Any) -> Any:
    inside = (x > 0) & (y > 0)
    edge = select((x != x) | (y != y), math.nan, select((x == 0) & (y >= 0), 0.0, math.inf))
    return select(inside, x * ops.log(select(inside, x, 1.0) / select(inside, y, 1.0)), edge)


def _gamma_sign(x: Any) -> Any:
    return select(careful.mod(careful.floor(select(x < 0, x, 0.0)), 2.0) == 1, -1.0, 1.0)


def _gammas(above: list[Any], below: list[Any]) -> Any:
    """One product of gamma functions over another, though each alone might overflow."""
    size = ops.exp(ops.sum(*map(lgamma, above)) - ops.sum(*map(lgamma, below)))
    return math.prod(map(_gamma_sign, above + below)) * size


def _betaln(a: Any, b: Any) -> Any:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _gamma_density(a: Any, x: Any) -> Any:
    return ops.exp(RULES["xlogy"](a - 1, x) - x - lgamma(a))


def _beta_density(a: Any, b: Any, x: Any) -> Any:
    return ops.exp(RULES["xlogy"](a - 1, x) + RULES["xlog1py"](b - 1, -x) - _betaln(a, b))


def _student_density(n: Any, t: Any) -> Any:
    return ops.exp(-(n + 1) / 2 * careful.log1p(t * t / n) - _betaln(n / 2, 0.5)) / ops.sqrt(n)


def _neighbours(name: str, sign: float, n: Any, x: Any) -> Any:
    return (RULES[name](n - 1, x) + sign * RULES[name](n + 1, x)) / 2


def _scipy(name: str, *numbers: float) -> Any:
    return getattr(sys.modules["scipy.special"], name)(*numbers)


def _no_slope(name: str, *_: Any) -> NoReturn:
    raise NotImplementedError(f"{name} has a slope by its last argument only")


RULES |= {
    "erf": careful.erf,
    "erfc": careful.erfc,
    "expit": ops.sigmoid,
    "log_expit": lambda x: -careful.softplus(-x),
    "logit": _logit,
    "exp10": lambda x: careful.power(10.0, x),
    "ndtr": lambda x: careful.erfc(x * -math.sqrt(0.5)) / 2,
    "gammaln": lgamma,
    "gammasgn": _gamma_sign,
    "psi": careful.digamma,
    "betaln": _betaln,
    "gamma": lambda x: _gammas([x], []),
    "rgamma": lambda x: _gammas([], [x]),
    "beta": lambda a, b: _gammas([a, b], [a + b]),
    "poch": lambda x, m: _gammas([x + m], [x]),
    "xlogy": _times_log(ops.log, 0.0),
    "xlog1py": _times_log(careful.log1p, -1.0),
    "entr": lambda x: select(x < 0, -math.inf, -RULES["xlogy"](abs(x), abs(x))),
    "rel_entr": _relative_entropy,
    "chdtr": lambda n, x: RULES["gammainc"](n / 2, x / 2),
    "chdtrc": lambda n, x: RULES["gammaincc"](n / 2, x / 2),
    "pdtr": lambda k, mean: RULES["gammaincc"](careful.floor(k) + 1, mean),
    "pdtrc": lambda k, mean: RULES["gammainc"](careful.floor(k) + 1, mean),
    "yn": lambda n, x: RULES["yv"](n, x),
    **{
        f"{kind}{n}": lambda x, kind=kind, n=n: RULES[f"{kind}v"](n, x)
        for kind in "jyi"
        for n in (0, 1)
    },
}

# SciPy finds these values, even for compiled code. Each has its slope by its last operand.
_SLOPES: list[tuple[str, int, Function]] = [
    ("erfinv", 1, lambda y, x: _HALF_ROOT_PI * ops.exp(y * y)),
    ("erfcinv", 1, lambda y, x: -_HALF_ROOT_PI * ops.exp(y * y)),
    ("ndtri", 1, lambda y, x: _ROOT_TAU * ops.exp(y * y / 2)),
    ("log_ndtr", 1, lambda y, x: ops.exp(-x * x / 2 - y) / _ROOT_TAU),
    ("gammainc", 2, lambda y, a, x: _gamma_density(a, x)),
    ("gammaincc", 2, lambda y, a, x: -_gamma_density(a, x)),
    ("betainc", 3, lambda y, a, b, x: _beta_density(a, b, x)),
    ("betaincc", 3, lambda y, a, b, x: -_beta_density(a, b, x)),
    ("stdtr", 2, lambda y, n, t: _student_density(n, t)),
    ("jv", 2, lambda y, n, x: _neighbours("jv", -1.0, n, x)),
    ("yv", 2, lambda y, n, x: _neighbours("yv", -1.0, n, x)),
    ("iv", 2, lambda y, n, x: _neighbours("iv", 1.0, n, x)),
    ("ive", 2, lambda y, n, x: _neighbours("ive", 1.0, n, x) - careful.sign(x) * y),
]
for _name, _count, _slope in _SLOPES:
    _others = [partial(_no_slope, _name)] * (_count - 1)
    RULES[_name] = primitive(_name, partial(_scipy, _name), *_others, _slope)


@replaces("scipy.special.logsumexp")
def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    if b is None:
        return along(lambda xs: careful.logsumexp(*xs or [-math.inf]), a, axis, keepdims)
    a, b = np.broadcast_arrays(a, b, subok=True)
    shift = _logsumexp(np.where(b == 0, -math.inf, a), axis, keepdims=True)
    shift = np.where(np.isfinite(shift), shift, 0.0)
    total = np.log(np.sum(b * np.exp(a - shift), axis, keepdims=True)) + shift
    return total if keepdims else np.squeeze(total, axis)[()]


def _inside_logsumexp(a: Any, b: Any, *, axis: Any, return_sign: bool, **_: Any) -> Any:
    """The heart of SciPy's own, which is reached even if logsumexp was imported by name."""
    return NotImplemented if return_sign else (_logsumexp(a, axis, b, keepdims=True), None)


WAITING["scipy.special"] = [("_logsumexp", "_logsumexp", _inside_logsumexp)]


@replaces("scipy.special.polygamma")
def _polygamma(n: Any, x: Any) -> Any:
    def rule(n: int, x: Any) -> Any:
        if n == 0:
            return careful.digamma(x)
        return -((-1) ** n) * math.factorial(n) * careful.hurwitz(n + 1, x)

    return each(rule, np.asarray(n).astype(int), x)


@replaces("scipy.special.multigammaln")
def _multigammaln(a: Any, d: int) -> Any:
    d = int(d)
    constant = d * (d - 1) / 4 * math.log(math.pi)
    return each(lambda x: ops.sum(constant, *[lgamma(x - k / 2) for k in range(d)]), a)


FUNCTIONS |= {
    "scipy.special.log_softmax": lambda x, axis=None: x - _logsumexp(x, axis, keepdims=True),
    "scipy.special.softmax": lambda x, axis=None: np.exp(x - _logsumexp(x, axis, keepdims=True)),
}
