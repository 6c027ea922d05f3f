"""Every route to a derivative, behind one interface, so that a test can take them all."""

import math

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.engine.value import number_in


def _on_leaves(f, point):
    leaves = [Value(x) for x in point]
    y = f(*leaves)
    return leaves, y if isinstance(y, Value) else Value(y)


def backward(f, point):
    leaves, y = _on_leaves(f, point)
    y.backward()
    return [leaf.grad for leaf in leaves]


def gradients(f, point):
    leaves, y = _on_leaves(f, point)
    return [slope.data for slope in ag.gradients(y, leaves)]


def grad(f, point):
    return list(ag.grad(f, range(len(point)))(*point))


def grad_of_values(f, point):
    return [number_in(slope) for slope in grad(f, [Value(x) for x in point])]


def jvp(f, point):
    return [forward(f, index)(*point) for index in range(len(point))]


def jvp_of_values(f, point):
    return [number_in(slope) for slope in jvp(f, [Value(x) for x in point])]


def wide_jacobian(f, point):
    return ag.jacobian(lambda xs: [f(*xs)])(list(point))[0]


def tall_jacobian(f, point):
    return ag.jacobian(lambda xs: [f(*xs), *xs])(list(point))[0]


MODES = [
    backward, gradients, grad, grad_of_values,
    jvp, jvp_of_values, wide_jacobian, tall_jacobian,
]  # fmt: skip


# These three turn a function into one of its partial derivatives, and so can be nested.
def reverse(f, index=0):
    return ag.grad(f, index)


def forward(f, index=0):
    return lambda *xs: ag.jvp(f, xs, [float(k == index) for k in range(len(xs))])[1]


def symbolic(f, index=0):
    def derivative(*xs):
        xs = [x * 1.0 if isinstance(x, Value) else Value(x) for x in xs]
        y = f(*xs)
        return ag.gradients(y, [xs[index]])[0] if isinstance(y, Value) else 0.0

    return derivative


NESTABLE = [reverse, forward, symbolic]


def nested(f, modes, indices, point):
    for mode, index in zip(modes, indices, strict=True):
        f = mode(f, index)
    return number_in(f(*point))


def close(found, expected, ulps=4):
    if not math.isfinite(expected) or expected == 0:
        return found == expected or (math.isnan(found) and math.isnan(expected))
    return abs(found - expected) <= ulps * math.ulp(expected)
