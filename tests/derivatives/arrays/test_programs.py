"""Short programs as people write them with NumPy and pandas."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from programs import check_program, program

import autograd_mini as ag

X, y = np.random.default_rng(1).normal(size=(5, 4)), np.random.default_rng(2).normal(size=5)


def filled_in(v):
    matrix = np.zeros((2, 2), dtype=v.dtype)
    matrix[0], matrix[1, 1] = v[:2], v[2]
    return np.linalg.inv(matrix) + np.exp(matrix)


def in_place(v):
    w = v.copy()
    w[w < 0] = 0
    w *= v
    w[1:] += v[:-1]
    np.add.at(w, [0, 0], v[2:])
    return w


NAMES = {"X": X, "y": y, "T": np.linspace(0, 1, 4), "filled_in": filled_in, "in_place": in_place}
NAMES |= {"F": pd.DataFrame(X, columns=list("abcd")), "Y": pd.Series(y), "pd": pd}

ON_ONE_PATH = """
np.exp(np.array([a, 1.0])), np.exp([b, 1]), np.max([a, b, 0.5]), np.mean([v, v**2], axis=0)
np.asarray(v, dtype=float) ** 2, np.array(v, float) * v, np.full(3, a), np.full_like(T, b)
np.linalg.det(np.array([[a, 1], [2, b]])), np.linalg.inv(np.diag([a, b]))
filled_in(v), in_place(v)
np.exp(np.r_[a, 1.0, v]), np.sin(np.hstack([a, 1, v])), np.exp(np.pad(v, 1)), np.insert(T, 1, a)
np.block([[M, np.eye(2)], [np.zeros((2, 2)), M]]) @ v
np.einsum("ij,j->i", X, v) ** 2, np.tensordot(M, M), np.kron(M, M), np.exp(X.dot(v))
np.cross(v[:3], v[1:]), np.convolve(v, v), np.polyval(v, T), np.vander(v, 3), np.polyfit(T, v, 1)
np.diff(v**2, prepend=0), np.cumsum(v) * np.cumprod(v), np.gradient(v * v, T)
np.average(T, weights=v**2), np.median(v), np.percentile(v, [25, 75]), np.ptp(v)
v.std(ddof=1), M.var(axis=0), np.std(a), np.cov(T, v), np.corrcoef(v, T)
np.nanmean(v * [1, np.nan, 3, 1]), np.nanstd(v + [1, np.nan, 3, 1]), np.nanmax(v)
np.sort(v), np.maximum.accumulate(v), np.maximum(0, 1 - y * (X @ v)).mean()
np.where(abs(v) < 1, v**2 / 2, abs(v) - 0.5), np.select([v < 0, v > 1], [v * v, v**3])
np.where((v > 0) & ~(v > 1), v, 0), (v > 0).astype(float) * v, np.mean(X @ v > 0) * a
np.logaddexp(0, -y * (X @ v)), np.logaddexp.reduce(v), np.subtract.outer(v, T) ** 2
np.interp(T, [0, 0.3, 0.6, 1.2], v), np.interp(v, [-2, 0, 3], [1, 5, 2]), np.linspace(a, b, 5)
np.round(v, 1) * v, np.floor(v) * v, v % 0.3, v // 0.3, np.sinc(v), np.ldexp(v, 2)
np.bincount([0, 2, 2, 1], v * v), np.digitize(v, [0, 1]) * v, np.isscalar(a) * a.real
np.linalg.norm(X - v, axis=1), np.linalg.norm(v, 1), np.linalg.norm([a, b], np.inf)
np.divide(v, T, out=np.zeros_like(v), where=T != 0), np.sum(v, where=v > 0)
((F @ v - Y) ** 2).mean(), (F * v).sum(axis=1).var(), np.log1p(np.exp(-Y * (F @ v))).mean()
np.maximum(F @ v, 0), (Y - a).pow(2).astype(float).mean(), ag.sigmoid(F @ v), np.dot(F, v)
F @ pd.Series(v, index=list("dcba")), a * Y + F.a / b
"""
ON_SEVERAL = """
v[v > 0].sum(), y[X @ v > 0].sum() * a, v[np.argsort(v)], v[np.argmax(v)], T[v.argmin()] * a
np.piecewise(v, [v < 0, v >= 0], [lambda x: -x, lambda x: x * x]), np.unique(v)
np.exp(np.vectorize(lambda x: x * x if x < 0 else 0.0)(v))
(Y * a).clip(lower=0).sum(), (Y * a).groupby([0, 0, 1, 1, 1]).mean(), np.where(F @ v > 0, F @ v, 0)
"""


@pytest.mark.parametrize("source", ON_ONE_PATH.strip().splitlines())
def test_programs_that_compile_once(source):
    check_program(program(source, **NAMES))


@pytest.mark.parametrize("source", ON_SEVERAL.strip().splitlines())
def test_programs_whose_shapes_or_branches_depend_on_the_numbers(source):
    check_program(program(source, **NAMES), one_path=False)


def test_numpy_is_itself_everywhere_but_in_the_function():
    before, seen = dict(vars(np)), {}

    def f(x):
        from numpy import array

        seen["imported"], seen["kept"] = array, np.array
        seen["copied"] = pickle.loads(pickle.dumps(np.array))
        with ThreadPoolExecutor(1) as pool:
            seen["other thread"] = pool.submit(lambda: np.array).result()
        assert ag.grad(np.sin)(0.0) == 1 and np.array([x]).dtype == object
        assert type(np.array(["text"], dtype=object)) is np.ndarray
        assert np.exp([x, 0.0])[1] == 1  # after the inner call has ended
        raise KeyError

    with pytest.raises(KeyError):
        ag.grad(f)(1.0)
    assert type(np) is type(np.linalg) is ModuleType
    assert all(vars(np)[name] is item for name, item in before.items())
    assert seen["imported"] is seen["other thread"] is seen["copied"] is np.array
    assert seen["kept"] == np.array and type(seen["kept"]([1.0])) is np.ndarray


def test_a_call_out_of_reach_says_what_to_write():
    det = np.linalg.det
    with pytest.raises(TypeError, match=r"np\.array\(\.\.\.\)"):
        ag.grad(lambda x: det([[x, 1], [1, x]]))(2.0)
    with pytest.raises(TypeError, match=r"numpy.linalg.qr cannot take Values.*ag\.primitive"):
        ag.grad(lambda m: np.linalg.qr(m)[1].sum())(np.eye(2))


def test_nothing_loads_a_library_that_the_user_has_not():
    code = """if True:
        import sys, autograd_mini as ag
        assert ag.grad(lambda x: ag.lgamma(x) % 2)(1.5) and "numpy" not in sys.modules
        import numpy
        assert ag.grad(numpy.sum)(numpy.ones(1)) and not {"scipy", "pandas"} & {*sys.modules}
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "f",
    [
        lambda v, k: np.log(np.exp(v) / np.exp(v).sum())[k].mean(),
        lambda v, k: (np.eye(3)[k] @ v) @ (k // 2 + k * k),
        lambda v, k: v[np.arange(k[0])].sum() + v[np.ones(k[1], int)] @ np.full(k[1], v[0]),
        lambda v, k: (v * np.bincount(k, minlength=3)).max(),
    ],
)
def test_an_array_of_ints_can_be_passed_to_compiled_code(f, python_runs):
    compiled = ag.jit(ag.grad(f))
    for scale in (1.0, -2.0):
        python_runs.clear()
        for labels in ([1, 2], [2, 2], [0, 1]):
            given = scale * X[0, :3], np.array(labels)
            np.testing.assert_allclose(compiled(*given), ag.grad(f)(*given), rtol=1e-13)
    assert not python_runs


def test_compiled_code_can_fill_an_array_of_floats(python_runs):
    @ag.jit
    def f(v):
        total = np.zeros(3)
        total[0] = v[1] ** 2
        total += v
        return total

    assert [f(k * np.arange(3.0)).tolist() for k in (1, 2)] == [[1, 1, 2], [4, 2, 4]]
    assert len(python_runs) == 1


GAPS = pd.DataFrame({"x": [1.0, np.nan, 3.0, -2.0, np.nan], "y": [2, 1, 0, 5, 3], "g": [*"uuvvv"]})


@pytest.mark.filterwarnings("error")  # such as that it runs uncompiled
@pytest.mark.parametrize(
    "source",
    [
        "s.count() * w", "s.dropna().to_numpy().sum()", "s.fillna(w).sum()", "s.ffill().sum()",
        "s.mean()", "s.cumsum().iloc[3]", "s.groupby(g).sum().prod()", "s.groupby(g).mean().prod()",
        "s.groupby(g).max().sum()", "s.groupby(g).count().prod() * w", "s[s.notna()].iloc[1]",
        "pd.DataFrame({'s': s, 'g': g}).dropna().s.iloc[1]", "w * pd.isna(s[1])",
        "(s + y).corr(y)", "s.cov(y, ddof=0)",
        "s.rank().sum() * w", "(0 * s).nunique() * w", "(0 * y + w).drop_duplicates().sum()",
        "pd.to_numeric(s, errors='coerce').sum()",
        "pd.concat([g, s, y], axis=1).select_dtypes('number').sum().prod()",
        "pd.concat([g, s, y], axis=1).mean(numeric_only=True).prod()",
        "pd.concat([g, s, y], axis=1).groupby('g').mean(numeric_only=True).sum().prod()",
    ],
)  # fmt: skip
def test_pandas_takes_values_for_floats_and_their_nan_for_missing(source):
    of_series = eval(f"lambda s, w, g, y: {source}", {"pd": pd})

    def f(w):
        return of_series(GAPS.x * w, w, GAPS.g, GAPS.y)

    compiled = ag.jit(ag.value_and_grad(f))
    for w in (0.7, -1.3):
        expected = pytest.approx((f(w), (f(w + 1e-6) - f(w - 1e-6)) / 2e-6))
        (y := f(x := ag.Value(w))).backward()
        assert (y.data, x.grad) == expected
        assert ag.value_and_grad(f)(w) == expected
        assert compiled(w) == expected
