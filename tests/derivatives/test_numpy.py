"""NumPy's scalars, functions and arrays, and SciPy's solvers."""

import operator
from itertools import product

import numpy as np
import pytest
from modes import close
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import autograd_mini as ag
from autograd_mini import Value, ops

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, -3.0, 800.0, -800.0, 1.7e308, -1.7e308]
SPECIAL += [np.inf, -np.inf, np.nan]
UNARY = "exp expm1 log log1p sqrt sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh abs"
BINARY = "add subtract multiply divide power arctan2 hypot maximum minimum"
UFUNCS = {name.replace("arc", "a"): getattr(np, name) for name in f"{UNARY} {BINARY}".split()}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*UFUNCS, "erf", "sigmoid", "logsumexp"])
def test_special_values_are_those_of_numpy(name):
    others = {"erf": special.erf, "sigmoid": special.expit, "logsumexp": np.logaddexp}
    ufunc = (UFUNCS | others)[name]
    for point in product(SPECIAL, repeat=ufunc.nin):
        # Arrays, since NumPy turns a scalar exponent of 0.5 into sqrt, which differs at -inf.
        expected = ufunc(*[np.array([x, x]) for x in point])[0]
        assert close(ops.TABLE[name](*point), expected), point


@pytest.mark.parametrize(
    "two", [np.int64(2), np.uint8(2), np.float32(2), np.float64(2), np.array(2)]
)
def test_numpy_scalars_act_as_python_numbers(two):
    for function in [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]:
        for arrange in (lambda x, n: (x, n), lambda x, n: (n, x)):
            x, plain = Value(0.1), Value(0.1)
            y, expected = function(*arrange(x, two)), function(*arrange(plain, 2))
            y.backward()
            expected.backward()
            assert repr((y, x)) == repr((expected, plain))
    assert repr(Value(two)) == repr(Value(2))
    assert ag.where(np.bool_(False), 1, two) == 2
    assert ag.value_and_grad(lambda x: x * x)(two) == (4, 4)


@pytest.mark.parametrize("other", [np.complex128(2), np.str_("2"), np.array([2.0]), np.array("2")])
def test_other_numpy_objects_are_refused(other):
    with pytest.raises(TypeError, match="expected a real number"):
        Value(other)


@pytest.mark.parametrize("name", UNARY.split())
def test_numpy_functions_record_our_operations(name):
    ufunc, op = getattr(np, name), ops.TABLE[name.replace("arc", "a")]
    assert ufunc(Value(0.5)).op is op
    assert [y.op for y in ufunc(np.array([Value(0.5), Value(0.25)]))] == [op, op]


def test_our_functions_broadcast_over_arrays():
    xs = np.array([[-1.0, 2.0], [3.0, -4.0]])
    assert ag.sigmoid(xs).dtype == ag.exp(xs[:0]).dtype == np.float64
    assert_allclose(ag.sigmoid(xs), special.expit(xs), rtol=1e-15)
    assert_array_equal(ag.grad(lambda v: ag.relu(v).sum())(xs), xs > 0)
    assert_array_equal(ag.grad(lambda v: ag.where(v > 0, v, 3 * v).sum())(xs), [[3, 1], [1, 3]])
    assert ag.grad(lambda x: ag.maximum(x, xs).sum())(2.0) == 2.5
    assert ag.grad(lambda x: ag.clamp(xs * x, 0, 2.5).sum())(1.0) == 2
    with pytest.raises(TypeError, match="expected a real number"):
        ag.sum(xs)


def test_matrix_code_matches_its_hand_derived_gradient():
    generator = np.random.default_rng(0)
    rows, weights, bias = (generator.normal(size=shape) for shape in [(5, 3), (3, 2), 2])

    def loss(p):
        return (np.tanh(rows @ p["w"] + p["b"]) ** 2).sum()

    found = ag.grad(loss)({"w": weights, "b": bias})
    hidden = np.tanh(rows @ weights + bias)
    back = 2 * hidden * (1 - hidden**2)
    assert found["w"].dtype == np.float64
    assert_allclose(found["w"], rows.T @ back, rtol=1e-12)
    assert_allclose(found["b"], back.sum(axis=0), rtol=1e-12)


@pytest.mark.parametrize(
    "f", [np.mean, np.prod, np.std, np.max, np.linalg.norm, lambda v: np.cumsum(v) @ np.square(v)]
)
def test_reductions(f):
    point = np.array([1.0, 4.0, -2.0])
    assert_allclose(ag.grad(f)(point), optimize.approx_fprime(point, f), atol=1e-5)


def test_shapes_of_arrays():
    matrix = np.arange(6).reshape(2, 3)
    assert_array_equal(ag.grad(lambda m: (m * matrix.T).sum())(matrix.T[::-1]), matrix.T)
    assert_array_equal(ag.jacobian(lambda v: matrix @ v)(np.ones(3)), matrix)
    assert_array_equal(ag.jacobian(lambda v: matrix.T @ v)([1, 1]), matrix.T)
    assert ag.jacobian(lambda m: m.T)(matrix).shape == (3, 2, 2, 3)
    assert ag.hessian(lambda m: (m * m).sum())(matrix).shape == (2, 3, 2, 3)
    assert ag.grad(lambda x: np.array(x * x))(3.0) == 6
    by_vector, by_scale = ag.jacobian(lambda v, k: k * v, (0, 1))(np.array([1.0, 2.0]), 3.0)
    assert (by_vector.tolist(), by_scale.tolist()) == ([[3, 0], [0, 3]], [1, 2])
    _, tangent = ag.jvp(lambda v: matrix @ v, (np.ones(3),), ([0, 1, 0],))
    assert (tangent.dtype, tangent.tolist()) == (np.float64, [1, 4])
    with pytest.raises(ValueError, match="an array with length 2, got an array with length 3"):
        ag.jvp(np.sum, (matrix,), (matrix.T,))
    with pytest.raises(TypeError, match=r"argument\[0, 0\] must be a real number"):
        ag.grad(np.sum)(matrix * 1j)


def test_vmap_over_arrays():
    rows = np.arange(6.0).reshape(3, 2)
    values, slopes = ag.vmap(ag.value_and_grad(lambda v, k: k * (v @ v)))(rows, [1, 1, 1])
    assert_array_equal(values, (rows**2).sum(axis=1))
    assert_array_equal(slopes, 2 * rows)
    assert ag.grad(lambda m: ag.vmap(ag.logsumexp)(m).sum())(rows) == pytest.approx(
        special.softmax(rows, axis=1)
    )


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def test_rosenbrock_s_derivatives_are_scipy_s():
    point = np.array([-1.2, 1.0, 0.3, 2.0])
    assert_allclose(ag.grad(rosenbrock)(point), optimize.rosen_der(point), rtol=1e-14)
    assert_allclose(ag.hessian(rosenbrock)(point), optimize.rosen_hess(point), rtol=1e-14)
    assert ag.gradcheck(rosenbrock, point)


@pytest.mark.parametrize(
    "settings",
    [
        {"fun": rosenbrock, "jac": ag.grad(rosenbrock), "method": "BFGS"},
        {"fun": ag.value_and_grad(rosenbrock), "jac": True, "method": "L-BFGS-B"},
        *(
            {"fun": rosenbrock, "jac": ag.grad(rosenbrock), "hess": ag.hessian(rosenbrock)}
            | {"method": method}
            for method in ["Newton-CG", "trust-exact", "trust-constr"]
        ),
    ],
)
def test_scipy_minimises_rosenbrock(settings):
    found = optimize.minimize(x0=[1.3, 0.7, 0.8, 1.9], tol=1e-9, **settings)
    assert_allclose(found.x, 1, atol=1e-4)


def test_scipy_fits_a_curve_with_our_jacobian():
    times = np.linspace(0, 1, 8)

    def residuals(p, heights):
        return p[0] * np.exp(p[1] * times) - heights

    heights = 2 * np.exp(-3 * times)
    found = optimize.least_squares(residuals, [1, 0], ag.jacobian(residuals), args=(heights,))
    assert_allclose(found.x, [2, -3])
