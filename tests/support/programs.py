"""Hold a NumPy program to what NumPy itself gives on floats, in every mode."""

from unittest import mock

import numpy as np
from numpy.testing import assert_allclose

import autograd_mini as ag
from autograd_mini.compiler.rehearsal import Memory
from autograd_mini.derivatives import trees

POINTS = np.array([[0.71, -1.33, 0.42, 2.17], [-0.63, 0.94, 1.76, 0.37]])


def differences(f, point):
    return np.array([(f(point + h) - f(point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))])


def check_program(program, points=POINTS, one_path=True):
    """The value, two orders of derivative, and compiled code, which must serve every point."""

    def f(v):
        results = trees.flatten(program(v))[0]
        return ag.dot(results, np.cos(np.arange(len(results))))

    expected = [ag.value_and_grad(f)(point) for point in points]
    for point, (value, gradient) in zip(points, expected, strict=True):
        assert_allclose(value, f(point), rtol=1e-11, atol=1e-13)
        assert_allclose(gradient, differences(f, point), rtol=1e-6, atol=1e-7)
    assert_allclose(ag.hessian(f)(points[0]), differences(ag.grad(f), points[0]), 1e-6, 1e-6)
    compiled = ag.jit(ag.value_and_grad(f))
    compiled(points[0])
    with mock.patch.object(Memory, "call", autospec=True, side_effect=Memory.call) as python:
        for point, (value, gradient) in zip(points, expected, strict=True):
            assert_allclose(np.hstack(compiled(point)), [value, *gradient], rtol=1e-10, atol=1e-12)
    assert not (one_path and python.called), "traced again"


def program(source, **names):
    """A function of v, which the source may also call a, b, c, d, or the 2 × 2 matrix M."""
    body = eval(f"lambda v, a, b, c, d, M: ({source})", {"np": np, "ag": ag, **names})
    return lambda v: body(v, *v, v.reshape(2, 2))
