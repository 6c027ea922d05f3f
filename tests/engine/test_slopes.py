"""Values and slopes that other engines get wrong, in every mode."""

from itertools import product
from math import inf, nan

import pytest
from modes import MODES, NESTABLE, close, nested

import autograd_mini as ag
from autograd_mini import Value

quiet = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def guarded_root(x):
    return ag.where(x > 0, ag.sqrt(x), 3 * x)


def polynomial(x):
    return 4 * x**0 + 5 * x**1 + 6 * x**2


# These must not even warn.
SLOPES = {
    "power": (pow, (3, 2), (6, 9.887510598012987)),
    "constant base": (lambda b: 3**b, (2,), (9.887510598012987,)),
    "constant exponent of a negative": (lambda a: a**2, (-3,), (-6,)),
    "0 ** 3": (pow, (0, 3), (0, 0)),
    "0 ** 1": (pow, (0, 1), (1, 0)),
    "0 ** 0": (pow, (0, 0), (0, 0)),
    "inf ** -1": (pow, (inf, -1), (0, 0)),
    "0.5 ** inf": (pow, (0.5, inf), (0, 0)),
    "polynomial": (polynomial, (0,), (5,)),
    "saturated tanh": (ag.tanh, (20,), (1.6993417021166355e-17,)),
    "sigmoid high": (ag.sigmoid, (40,), (4.248354255291589e-18,)),
    "sigmoid low": (ag.sigmoid, (-40,), (4.248354255291589e-18,)),
    "expm1": (ag.expm1, (-40,), (4.248354255291589e-18,)),
    "softplus at 0": (ag.softplus, (0,), (0.5,)),
    "softplus at 800": (ag.softplus, (800,), (1,)),
    "sqrt of the least float": (ag.sqrt, (5e-324,), (2.2494568972715982e161,)),
    "tiny quotient": (lambda a, b: a / b, (1e-200, 1e-200), (1e200, -1e200)),
    "tiny atan2": (ag.atan2, (1e-200, 1e-200), (5e199, -5e199)),
    "where at 0": (guarded_root, (0,), (3,)),
    "maximum hides inf": (lambda x: ag.maximum(ag.sqrt(x), 1), (0,), (0,)),
    "minimum hides inf": (lambda x: ag.minimum(-ag.sqrt(x), -1), (0,), (0,)),
    "relu hides inf": (lambda x: ag.relu(ag.sqrt(x) - 1), (0,), (0,)),
    "step hides inf": (lambda x: ag.step(ag.sqrt(x)), (0,), (0,)),
    "clamp hides inf": (lambda x: ag.clamp(ag.sqrt(x), 1, 2), (0,), (0,)),
    "hidden behind a chain": (lambda x: ag.maximum((x.sqrt() * 2 + x).tanh(), 1), (0,), (0,)),
    "maximum tie": (ag.maximum, (2, 2), (0.5, 0.5)),
    "minimum tie": (ag.minimum, (2, 2), (0.5, 0.5)),
    "tie with itself": (lambda x: ag.maximum(x, x), (2,), (1,)),
    "empty logsumexp": (
        lambda a, b, c: ag.logsumexp([ag.logsumexp([a, b]), c]),
        (-inf, -inf, 5),
        (0, 0, 1),
    ),
    "logsumexp of inf": (lambda *xs: ag.logsumexp(xs), (inf, 1), (1, 0)),
    "confident softmax": (
        lambda *xs: ag.softmax(xs)[0],
        (40, 0),
        (4.248354255291589e-18, -4.248354255291589e-18),
    ),
    "relu kink": (ag.relu, (0,), (0,)),
    "leaky_relu kink": (ag.leaky_relu, (0,), (0.01,)),
    "abs kink": (abs, (0,), (0,)),
    "step kink": (ag.step, (0,), (0,)),
    "hypot kink": (ag.hypot, (0, 0), (0, 0)),
    "atan2 kink": (ag.atan2, (0, 0), (0, 0)),
    "clamp inside": (ag.clamp, (1, 0, 2), (1, 0, 0)),
    "clamp at low": (ag.clamp, (0, 0, 2), (0, 1, 0)),
    "clamp at high": (ag.clamp, (2, 0, 2), (0, 0, 1)),
    "clamp to a point": (ag.clamp, (1, 1, 1), (0, 1, 0)),
    "where by a Value": (ag.where, (2, 3, 4), (0, 1, 0)),
    "shared node": (lambda x: (h := x * x) * h + h, (3,), (114,)),
    "difference": (lambda a, b: a - b, (5, 3), (1, -1)),
    "ignored input": (lambda a, b: a * 2, (1, nan), (2, 0)),
    "constant result": (lambda a: 7, (1,), (0,)),
    "the input itself": (lambda a, b: b, (1, 2), (0, 1)),
    "detached": (lambda x: x * x.detach(), (3,), (3,)),
    "one-term lists": (lambda x: ag.sum([x]) + ag.mean([x]) + ag.dot([x], [x]), (3,), (8,)),
    **{
        f"{f} at {x}": (f, (x,), (0,))
        for f in (ag.tanh, ag.sigmoid, ag.atan, ag.asinh, ag.erf)
        for x in (inf, -inf)
    },
    "root of a flat relu": (lambda x: ag.sqrt(ag.relu(x)), (-1,), (0,)),
}
SLOPES_THAT_WARN = {
    "negative base": (pow, (-3, 2), (-6, nan)),
    "sqrt at 0": (ag.sqrt, (0,), (inf,)),
    "root at 0": (lambda x: x**0.5, (0,), (inf,)),
    "log at 0": (ag.log, (0,), (inf,)),
    "asin at 1": (ag.asin, (1,), (inf,)),
    "where at -9": (guarded_root, (-9,), (3,)),
    "ordinary zero": (lambda x: 0 * ag.sqrt(x), (0,), (nan,)),
    "one infinite slope": (lambda a, b: ag.sqrt(a) + 2 * b, (0, 1), (inf, 2)),
}


@pytest.mark.parametrize("name", SLOPES)
def test_slope(name):
    f, point, expected = SLOPES[name]
    for mode in MODES:
        found = mode(f, point)
        assert [type(slope) for slope in found] == [float] * len(point), mode
        assert all(map(close, found, expected)), (mode, found)


@pytest.mark.parametrize("name", SLOPES_THAT_WARN)
def test_slope_with_a_warning(name):
    f, point, expected = SLOPES_THAT_WARN[name]
    for mode in MODES:
        with pytest.warns(RuntimeWarning):
            found = mode(f, point)
        assert all(map(close, found, expected)), (mode, found)


@quiet
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: x ** (1 / 3), -8, nan),
        (ag.tanh, 355, 1),
        (ag.sigmoid, -710, 4.47628622567513e-309),
        (ag.exp, 710, inf),
        (lambda x: x**2, 1e200, inf),
        (lambda x: x**3, -1e200, -inf),
        (lambda x: x / 49, 49, 1),
    ],
)
def test_value(f, x, expected):
    found = [f(Value(x)).data, ag.value_and_grad(f)(x)[0], ag.jvp(f, (x,), (1,))[0]]
    assert all(close(y, expected, ulps=0) for y in found)


@pytest.mark.parametrize(("outer", "inner"), [*product(NESTABLE, repeat=2)])
def test_levels_are_not_confused(outer, inner):
    assert nested(lambda x: x * inner(lambda y: x + y)(1.0), [outer], [0], [1.0]) == 1
    assert nested(lambda x: x * inner(lambda y: x + y)(x), [outer], [0], [1.0]) == 1
    assert nested(lambda x: x * inner(lambda y: x * y)(x), [outer], [0], [3.0]) == 6
    assert nested(lambda x: x * inner(lambda y: x)(x), [outer], [0], [3.0]) == 0


ZERO, TWO = Value(0), Value(2)
HIGHER = {
    "polynomial": (polynomial, 0, (5, 12, 0)),
    "cube": (lambda x: x**3, 0, (0, 0, 6)),
    "high power": (lambda x: x**11, 0, (0, 0, 0)),
    "Value exponent": (lambda x: x**TWO, 0, (0, 2, 0)),
    "zero Value exponent": (lambda x: x**ZERO, 0, (0, 0, 0)),
    "zero base": (lambda x: 0**x, 2, (0, 0, 0)),
    "base of one": (lambda x: x**x, 1, (1, 2, 3)),
    "sigmoid": (ag.sigmoid, 0, (0.25, 0, -0.125)),
    "softplus": (ag.softplus, 0, (0.5, 0.25, 0)),
    "tanh": (ag.tanh, 0, (1, 0, -2)),
    "atan": (ag.atan, 0, (1, 0, -2)),
    "asinh": (ag.asinh, 0, (1, 0, -1)),
    "logsumexp tie": (lambda x: ag.logsumexp([x, 0]), 0, (0.5, 0.25, 0)),
    "softmax tie": (lambda x: ag.softmax([0, x])[1], 0, (0.25, 0, -0.125)),
    "maximum tie": (lambda x: ag.maximum(x**2, x**3), 1, (2.5, 4, 3)),
    "where": (lambda x: ag.where(x > 0, ag.sqrt(x), x**3 + x), 0, (1, 0, 6)),
    "maximum": (lambda x: ag.maximum(ag.sqrt(x), ag.exp(x)), 0, (1, 1, 1)),
    "relu cubed": (lambda x: ag.relu(x) ** 3, 0, (0, 0, 0)),
    "hypot": (lambda x: ag.hypot(x, 0), 0, (0, 0, 0)),
    "a factor of zero": (lambda x: x * ag.exp(x), 0, (1, 2, 3)),
}


@pytest.mark.parametrize("name", HIGHER)
def test_three_orders_in_every_mix_of_modes(name):
    f, x, expected = HIGHER[name]
    for order, derivative in enumerate(expected, 1):
        for modes in product(NESTABLE, repeat=order):
            assert close(nested(f, modes, [0] * order, [x]), derivative), modes
