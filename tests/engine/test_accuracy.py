"""Every row of the table against mpmath: over the whole range of floats, and to third order."""

import math
import operator
import random
import sys
from itertools import combinations_with_replacement, cycle, product

import pytest
from exact import FUNCTIONS, derivative
from modes import NESTABLE, backward, close, gradients, jvp, nested, reverse

import autograd_mini as ag
from autograd_mini import ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SAMPLES = 200
# The values of these rows are other rows' slopes, so their own partials are higher derivatives.
SLOPE_ROWS = {"asin_slope", "gaussian", "over_length", "over_squares", "over_squares_slope"}
SLOPE_ROWS |= {"atanh_slope", "hurwitz"}
STAIRCASES = {"floor": math.floor, "rint": round}
STAIRCASES |= {"floor_divide": operator.floordiv, "mod": operator.mod}


def anywhere(generator):
    """A float of any size, or from a region where functions saturate, cancel or overflow."""
    size = generator.choice(
        [
            2 ** generator.uniform(-1074, 1023.9),
            2 ** generator.uniform(-60, 60),
            generator.uniform(0, 3),
            generator.uniform(0, 40),
            generator.uniform(340, 750),
            1 + generator.choice([-1, 1]) * 2 ** generator.uniform(-52, -1),
            generator.choice([5e-324, 1e-310, 1.7e308]),
        ]
    )
    return generator.choice([-1, 1]) * size


def power_operands(generator):
    """A base, and an exponent that takes the power anywhere from underflow to overflow."""
    base = anywhere(generator)
    exponent = generator.uniform(-800, 800) / math.log(abs(base))
    exponent = generator.choice([exponent, generator.randint(-20, 20) / 2, exponent / 1e30])
    return [base, exponent if base > 0 else float(round(exponent))]


def operands(name, generator):
    op = ops.TABLE[name]
    xs = [anywhere(generator) for _ in (op.partials if isinstance(op.partials, tuple) else "abcd")]
    if name == "power":
        return power_operands(generator)
    if name == "scaled_power":  # its scale is an exponent or a logarithm, and its shift a count
        return [generator.uniform(-9, 9), *power_operands(generator), 1.0]
    if name in STAIRCASES:  # between two steps; the steps themselves have a test of their own
        tread = 2 ** generator.uniform(-60, 60) * math.copysign(1, xs[0]) if len(xs) > 1 else 1
        return [tread * generator.uniform(-1, 1) * 10 ** generator.randint(0, 6), tread][: len(xs)]
    if name in ("lgamma", "digamma", "hurwitz"):  # so do negative numbers
        return [float(generator.randint(2, 6)), abs(xs[0])][-len(xs) :]
    if name in ("sum", "mean", "dot"):  # a sum is only as good as its terms allow
        return [min(abs(x), 1e150) * generator.uniform(1, 2) for x in xs]
    if name in ("logsumexp", "exp_difference"):
        centre = generator.choice([2, 1e3, 1e9])
        return [centre + generator.uniform(0, generator.choice([1, 40, 750])) for _ in xs]
    if len(xs) > 1 and generator.random() < 0.5:  # of one size, however extreme
        return [xs[0], *(xs[0] * generator.uniform(-1, 1) or 1.0 for _ in xs[1:])]
    return xs


def beyond_the_promise(name, point, value):
    """The two limits on slopes that docs/numerics.md states."""
    if name == "divide":
        return max(abs(point[0]), abs(value)) < sys.float_info.min
    return name in SLOPE_ROWS and not all(1e-100 < abs(x) < 1e100 for x in [*point, value])


def test_the_oracle_covers_the_table():
    assert FUNCTIONS.keys() == ops.TABLE.keys()


@pytest.mark.parametrize("name", ops.TABLE)
def test_values_and_partials_are_within_a_few_ulps(name):
    op, exact, generator = ops.TABLE[name], FUNCTIONS[name], random.Random(name)
    ulps = 128 if name in SLOPE_ROWS else 8 if name == "digamma" else 4
    for _ in range(SAMPLES):
        point = operands(name, generator)
        if op.chooses and len(set(point)) < len(point):
            continue  # ties follow a convention, which is tested with the other kinks
        if name == "clamp":
            point[1:] = sorted(point[1:])
        expected = derivative(exact, point)
        assert close(op(*point), expected, 8 if name in ("over_squares_slope", "hurwitz") else 4), (
            point
        )
        if math.isnan(expected) or beyond_the_promise(name, point, expected):
            continue
        slopes = [derivative(exact, point, [index]) for index in range(len(point))]
        for mode in (backward, gradients, jvp):
            assert all(map(close, mode(op, point), slopes, cycle([ulps]))), (mode, point, slopes)


@pytest.mark.parametrize("name", STAIRCASES)
def test_staircases_are_exactly_python_s(name):
    op, generator = ops.TABLE[name], random.Random(name)
    points = [[anywhere(generator) for _ in op.partials] for _ in range(2000)]
    points += product([k / 10 for k in range(-30, 31) if k], repeat=len(op.partials))
    for point in points:
        expected = STAIRCASES[name](*point)
        # Python's own // is not sure of the last digit once the quotient fills a float.
        assert close(op(*point), expected, 0 if abs(expected) < 2**50 else 1), point


def test_gamma_functions_of_negative_numbers():
    """Each has zeros between the poles, so the error is counted against 4 at least."""
    generator = random.Random(0)
    for _ in range(60):
        x = -generator.uniform(0, generator.choice([1e-9, 3, 40, 700]))
        for order in range(4):
            expected = derivative(FUNCTIONS["lgamma"], [x], [0] * order)
            found = nested(ops.lgamma, [reverse] * order, [0] * order, [x])
            assert abs(found - expected) <= 16 * math.ulp(max(abs(expected), 4)), (x, order)
    assert ops.lgamma(-2.0) == ops.lgamma(0.0) == math.inf
    assert math.isnan(ops.digamma(-2.0))


ANY = [0.0, 1e-100, -1e-9, 0.3, -2.0]
SATURATED = [*ANY, 20.0, -40.0, 300.0]
PAIRS = [(1.0, 1 + 1e-9)]
PAIRS += [(3.0, 4.0), (0.0, 2.0), (-2.0, 1e-30), (1e-70, 3e-70), (1e70, -3e70), (1e-20, 5.0)]
AWKWARD = {
    **dict.fromkeys(["exp", "expm1", "sinh", "cosh", "tanh", "sigmoid", "softplus"], SATURATED),
    **dict.fromkeys(["sin", "cos", "tan"], [*ANY, math.pi, math.pi / 2, 1e22]),
    **dict.fromkeys(["atan", "asinh"], [*ANY, 1e9, -1e70]),
    **dict.fromkeys(["asin", "acos"], [*ANY[:4], 1 - 1e-15, 1e-9 - 1]),
    **dict.fromkeys(["log", "sqrt"], [1e-100, 1.0, 1e100]),
    **dict.fromkeys(["divide", "atan2", "hypot"], PAIRS),
    "log1p": [*ANY[:4], 1e-15 - 1, 1e100],
    "erf": [*ANY, 6.0, -26.0],
    "erfc": [*ANY, -6.0, 26.0],
    "atanh": [*ANY[:4], 1 - 1e-15, 1e-9 - 1],
    "acosh": [1 + 1e-15, 1.5, 1e70],
    **dict.fromkeys(["log2", "log10", "cbrt"], [1e-70, 3.0, 1e70]),
    **dict.fromkeys(["lgamma", "digamma"], [1e-70, 1.0, 1.4616321449683622, 2.0, 30.0, 1e70]),
    "power": [(3.0, 2.0), (3.0, 0.0), (3.0, 1.0), (1.0, 2.5), (1e-70, 2.0), (2.0, 1e-20)]
    + [(1 + 1e-9, 3.0), (1e70, -0.5), (7.0, 1 + 1e-9), (1 + 1e-9, 1e9)],
    "logsumexp": [(0.0, 40.0), (700.0, 0.0), (1.0, 1.0, 1.0), (-1e6, -1e6 - 30, -1e6 - 50)],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_second_and_third_derivatives_at_awkward_points(name):
    mixes = {order: cycle(product(NESTABLE, repeat=order)) for order in (2, 3)}
    for point in AWKWARD[name]:
        point = point if isinstance(point, tuple) else (point,)
        for order in (2, 3):
            for indices in combinations_with_replacement(range(len(point)), order):
                expected = derivative(FUNCTIONS[name], point, indices)
                for way in (indices, indices[::-1], indices[1:] + indices[:1]):
                    found = nested(ops.TABLE[name], next(mixes[order]), way, point)
                    # The oracle's own truncation error shows only where the truth is exactly 0.
                    exact_zero = found == 0 and {0.0, 1.0} & {*point} and abs(expected) < 1e-50
                    assert close(found, expected, 64) or exact_zero, (point, way, found, expected)


def test_softmax_keeps_its_digits_at_second_order():
    def exact(*xs):
        return FUNCTIONS["exp"](xs[0] - FUNCTIONS["logsumexp"](*xs))

    for point in [(40.0, 0.0, -3.0), (-30.0, 2.0, 1.0)]:
        found = ag.hessian(lambda xs: ag.softmax(xs)[0])(point)
        for i, j in product(range(3), repeat=2):
            assert close(found[i][j], derivative(exact, point, (i, j)), 64), (point, i, j)
