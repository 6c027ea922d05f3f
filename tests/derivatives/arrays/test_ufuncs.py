"""Every ufunc on NumPy's own list either agrees with NumPy or says what to write."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import check_program

import autograd_mini as ag
from autograd_mini import Value, jit
from autograd_mini.derivatives import trees

UFUNCS = {f.__name__: f for f in vars(np).values() if isinstance(f, np.ufunc)}
REAL = [
    name
    for name, f in sorted(UFUNCS.items())
    if not f.signature and any(kinds.startswith("d" * f.nin + "-") for kinds in f.types)
]
ON_BITS = ["frexp", "nextafter", "spacing"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 800.0, np.inf, -np.inf, np.nan]


def numbers(result):
    return [x.data if isinstance(x, Value) else x for x in trees.flatten(result)[0]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in REAL if name not in ON_BITS])
def test_values_are_numpy_s_even_where_floats_and_values_are_mixed(name):
    ufunc = UFUNCS[name]
    columns = np.array(list(product(SPECIAL, repeat=ufunc.nin))).T
    expected = numbers(ufunc(*columns))
    mixed = [
        np.array([Value(x) if k % 3 else x for k, x in enumerate(column.tolist())], like=Value(0))
        for column in columns
    ]
    assert_allclose(numbers(ufunc(*mixed)), expected, rtol=1e-14)
    compiled = jit(ufunc)
    compiled(*np.ones((ufunc.nin, 1)))
    found = [numbers(compiled(*case[:, None])) for case in columns.T]
    assert_allclose(np.transpose(found).ravel(), expected, rtol=1e-14)


@pytest.mark.parametrize("name", [name for name in REAL if name not in ON_BITS])
def test_slopes(name):
    ufunc, points = UFUNCS[name], np.array([[0.71, 0.33], [0.26, 0.94]]) + (name == "arccosh")
    check_program(lambda v: ufunc(*[v, v[::-1]][: ufunc.nin]), points)


@pytest.mark.parametrize("name", sorted(UFUNCS.keys() - REAL - {"ldexp"}) + ON_BITS)
def test_the_others_say_what_to_write(name):
    ufunc = UFUNCS[name]
    if ufunc.signature:
        check_program(lambda v: ufunc(v.reshape(2, 2), v[::-1].reshape(2, 2)))
        return
    with pytest.raises(TypeError, match=rf"{name} .*(ag\.primitive|astype\(int\))"):
        ag.grad(lambda v: ufunc(*[v] * ufunc.nin).sum())(np.ones(2))


@pytest.mark.parametrize("way", [lambda f: f, jit], ids=["uncompiled", "compiled"])
@pytest.mark.parametrize(
    ("f", "point", "value", "slopes"),
    [
        (lambda v: np.maximum(v, 1.0).sum(), [1, 2], 3, [0.5, 1]),
        (lambda v: np.maximum(np.array([v[0], 1.0]), v[1]).sum(), [1, 1], 2, [0.5, 1]),
        (np.max, [2, 2, 2, 0], 2, [1 / 3, 1 / 3, 1 / 3, 0]),
        (lambda v: np.sort(v) @ [1, 2, 6], [5, 0, 5], 40, [4, 1, 4]),
        (lambda v: np.sort(v)[0], [np.nan, 3, 2], 2, [0, 0, 1]),
        (lambda v: np.clip(v, 0, 1).sum(), [0, 0.5, 1], 1.5, [0, 1, 0]),
        (lambda v: np.log(np.clip(v, 1e-7, 1)).sum(), [0.5, -1], np.log(0.5e-7), [2, 0]),
        (lambda v: np.nan_to_num(v * [1, np.nan, 3]).sum(), [2, 2, 2], 8, [1, 0, 3]),
        (lambda v: np.nan_to_num([v[0], np.nan]).sum(), [2], 2, [1]),
        (lambda v: np.where(v > 0, np.sqrt(abs(v)), 3 * v).sum(), [0, 4], 2, [3, 0.25]),
        (lambda v: np.logical_and(v, v).sum(), [3, 2], 2, [0, 0]),
        (np.linalg.norm, [0, 0], 0, [0, 0]),
        (np.std, [1, 1], 0, [0, 0]),
        (
            lambda v: ((v[0] + np.pi) % (2 * np.pi) - np.pi) ** 2,
            [4],
            (4 - 2 * np.pi) ** 2,
            [2 * (4 - 2 * np.pi)],
        ),
    ],
)
def test_ties_and_nan_follow_our_rules(way, f, point, value, slopes):
    f = way(ag.value_and_grad(f))
    f(np.arange(1.0, len(point) + 1))
    assert_allclose(np.hstack(f(np.array(point, float))), [value, *slopes], rtol=1e-14)


def test_a_compiled_maximum_keeps_nan():
    f = jit(lambda v: np.maximum(v, 0.0))
    assert_array_equal([f(np.array([x])) for x in (1.0, np.nan, -1.0)], [[1], [np.nan], [0]])


def test_an_array_of_floats_says_how_to_make_room():
    def store(v):
        np.zeros(2)[0] = v[0]

    def add(v):
        total = np.zeros(2)
        total += v

    for f in (store, add):
        with pytest.raises(TypeError, match="dtype=object"):
            ag.grad(f)(np.ones(2))


def test_errstate_silences_only_what_it_names():
    with np.errstate(divide="ignore"):
        assert np.log(Value(0.0)).data == -np.inf
        with pytest.warns(RuntimeWarning, match=r"log\(-1.0\) gave nan"):
            np.log(Value(-1.0))
        with pytest.warns(RuntimeWarning, match=r"exp\(800.0\) gave inf"):
            ag.exp(np.array([Value(800.0)]))
