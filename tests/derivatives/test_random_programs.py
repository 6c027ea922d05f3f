"""On random programs with shared nodes, every mode agrees with mpmath, to third order."""

import random

import pytest
from exact import FUNCTIONS, derivative
from modes import MODES, NESTABLE, nested
from mpmath import mpf

from autograd_mini import ops

# Each step takes the table (ours or mpmath's) and four earlier results, and stays in its domain.
SMOOTH = ["sin", "cos", "atan", "tanh", "asinh", "erf", "sigmoid", "softplus", "negate"]
STEPS = [
    *(lambda t, a, *_, name=name: t[name](a) for name in SMOOTH),
    *(
        lambda t, a, *_, name=name: t[name](t["sin"](a) * 0.75)
        for name in ["exp", "expm1", "log1p", "tan", "asin", "acos", "sinh", "cosh"]
    ),
    *(lambda t, a, *_, name=name: t[name](a - 0.123) for name in ["relu", "abs", "step"]),
    *(lambda t, a, *_, name=name: t[name](a * a + 1) for name in ["log", "sqrt"]),
    *(lambda t, a, b, *_, name=name: t[name](a, b * b + 1) for name in ["atan2", "hypot"]),
    *(lambda t, a, b, *_, name=name: t[name](a, b + 0.123) for name in ["maximum", "minimum"]),
    *(lambda t, *xs, name=name: t[name](*xs) for name in ["sum", "mean", "dot", "logsumexp"]),
    *[lambda t, a, b, *_: a + b, lambda t, a, b, *_: a - b, lambda t, a, b, *_: a * b] * 4,
    lambda t, a, b, *_: a / (b * b + 1),
    lambda t, a, b, *_: (a * a + 0.5) ** t["tanh"](b),
    lambda t, a, *_: 2 - 3 * a**2,
    lambda t, a, b, *_: t["leaky_relu"](a - 0.123, b),
    lambda t, a, b, *_: t["clamp"](a, t["sin"](b) - 1.123, t["cos"](b) + 1.123),
    lambda t, a, b, c, d: t["where"](a > 0.123, c, d),
    lambda t, a, b, c, d: c * d if a > 0.123 else c - d,
]


def random_program(generator, table, number):
    constants = [number(generator.choice([1.0, -1.0, 0.5, 3.0])) for _ in range(2)]
    plan = [
        (generator.choice(STEPS), generator.choices(range(size), range(1, size + 1), k=4))
        for size in range(5, 20)
    ]

    def program(*xs):
        results = [*constants, *xs]
        for step, places in plan:
            results.append(step(table, *[results[place] for place in places]))
        return results[-1] * results[-2] + sum(results[5:])

    return program


@pytest.mark.parametrize("seed", range(100))
def test_every_mode_agrees_with_mpmath(seed):
    f = random_program(random.Random(seed), ops.TABLE, float)
    exact = random_program(random.Random(seed), FUNCTIONS, mpf)
    generator = random.Random(-seed - 1)
    point = [generator.uniform(-1.5, 1.5) for _ in range(3)]

    def expected(*indices):
        return pytest.approx(derivative(exact, point, indices, [500]), rel=1e-10, abs=1e-11)

    slopes = [expected(index) for index in range(3)]
    for mode in MODES:
        assert mode(f, point) == slopes, mode
    for order in (2, 3):
        indices = generator.choices(range(3), k=order)
        truth = expected(*indices)
        for _ in range(3):
            modes = generator.choices(NESTABLE, k=order)
            assert nested(f, modes, indices, point) == truth, (modes, indices)
