"""Linear algebra against NumPy's values, and against the textbook's matrix derivatives."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from programs import check_program, program

import autograd_mini as ag

X = np.random.default_rng(1).normal(size=(5, 4))

PROGRAMS = """
np.linalg.solve(M, v[:2]), np.linalg.solve([M, M.T], [M, M]), np.linalg.solve(X[:4], v)
np.linalg.inv(X[:4] + np.outer(v, v)), np.linalg.matrix_power(M, -2)
np.linalg.det(X[:4] + np.diag(v)), np.linalg.slogdet([M, M + 1])
np.linalg.cholesky(np.eye(4) + np.outer(v, v))
np.linalg.eigh(M), np.linalg.eigh(X[:3, :3] * v[:3], "U"), np.linalg.eigvalsh([M, M.T])
np.linalg.svd(M), np.linalg.svd((X * v)[:2, 1:], full_matrices=False)
np.linalg.svd((X * v)[:3, :2], full_matrices=False)
np.linalg.norm(M, 2), np.linalg.norm(M, "nuc"), np.linalg.cond(M), np.linalg.matrix_rank(M) * a
np.linalg.pinv(np.outer(v[:3], v[2:]), 1e-10), np.linalg.lstsq((X + v)[:3, :2], v[1:], None)
"""


@pytest.mark.parametrize("source", PROGRAMS.strip().splitlines())
def test_programs(source):
    check_program(program(source, X=X))


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_one_compiled_path_serves_every_order_of_pivots(size, python_runs):
    generator = np.random.default_rng(size)

    def f(a, b):
        return np.linalg.solve(a, b).sum() + np.linalg.slogdet(a)[1]

    compiled = ag.jit(ag.grad(f))
    compiled(np.eye(size), np.ones(size))
    for _ in range(20):
        a, b = generator.normal(size=(size, size)), generator.normal(size=size)
        a[0, 0] *= size == 1  # which only a change of pivot gets past
        inverse = np.linalg.inv(a)
        expected = inverse.T - np.outer(inverse.sum(axis=0), inverse @ b)
        assert_allclose(compiled(a, b), expected, rtol=1e-9, atol=1e-10)
    assert len(python_runs) == 1


def test_a_larger_matrix_is_compiled_without_swaps_for_as_long_as_that_is_safe(python_runs):
    generator, b = np.random.default_rng(0), np.arange(6.0)
    solve = ag.jit(lambda a: np.linalg.solve(a, b))
    squares = generator.normal(size=(20, 6, 6))
    covariances = squares @ squares.swapaxes(1, 2)
    squares[:, 0, 0] = 10.0 ** -np.arange(3, 23)
    assert len(solve.program(covariances[0]).instructions) < 400
    for matrices in (covariances, squares):
        solve(matrices[0])
        python_runs.clear()
        for a in matrices:
            assert_allclose(solve(a), np.linalg.solve(a, b), rtol=1e-14 * np.linalg.cond(a))
        assert not python_runs
    with pytest.raises(LinAlgError, match="Singular"):
        solve(np.ones((6, 6)))


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["uncompiled", "compiled"])
@pytest.mark.parametrize(
    ("f", "message"),
    [
        (np.linalg.inv, "Singular"),
        (lambda a: np.linalg.solve(a, np.ones(2)), "Singular"),
        (np.linalg.cholesky, "positive definite"),
    ],
)
def test_a_singular_matrix_gets_numpy_s_error(way, f, message):
    slopes = way(ag.grad(lambda a: f(a).sum()))
    slopes(np.eye(2))
    for singular in ([[1.0, 2.0], [2.0, 4.0]], np.zeros((2, 2))):
        with pytest.raises(LinAlgError, match=message):
            slopes(np.array(singular))
    with pytest.raises(LinAlgError, match="square"):
        slopes(np.ones((2, 3)))


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["uncompiled", "compiled"])
def test_a_determinant_of_zero_still_has_its_cofactors(way):
    slopes = way(ag.grad(np.linalg.det))
    assert_allclose(slopes(np.eye(2)), np.eye(2))
    assert_allclose(slopes(np.array([[1.0, 2.0], [2.0, 4.0]])), [[4, -2], [-2, 1]])
    assert_allclose(slopes(np.array([[0.0, 2.0], [0.0, 4.0]])), [[4, 0], [-2, 0]])
    cofactors = np.outer([1, -2, 1], [1, -2, 1]) * -3
    assert_allclose(slopes(np.arange(9.0).reshape(3, 3)), cofactors)
    assert_allclose(slopes(np.diag([0.0, 2.0, 3.0])), np.diag([6, 0, 0]))
    assert way(ag.hessian(np.linalg.det))(np.diag([5.0, 0.0, 0.0]))[1, 1, 2, 2] == 5


def test_equal_eigenvalues_have_slopes_but_their_vectors_do_not():
    assert_allclose(ag.grad(lambda a: np.log(np.linalg.eigvalsh(a)).sum())(np.eye(2)), np.eye(2))
    with pytest.warns(RuntimeWarning):
        assert not np.isfinite(ag.grad(lambda a: np.linalg.eigh(a)[1][0, 1])(np.eye(2))).all()


def test_a_decomposition_too_large_for_scalars_is_refused():
    with pytest.raises(ValueError, match="too large for pinv"):
        ag.grad(lambda a: np.linalg.pinv(a).sum())(np.eye(50))
