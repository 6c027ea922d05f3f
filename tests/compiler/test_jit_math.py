"""Every row of the table, compiled, against the same row uncompiled, on every kind of processor."""

import itertools
import math
import os
import platform
import subprocess
import sys

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import ops
from autograd_mini.compiler.llvm import callbacks, native
from autograd_mini.compiler.program import Program
from autograd_mini.compiler.scalar import Scalar

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIAL = [0.0, 5e-324, 2.3e-308, 1e-200, 0.5, 1.0, 2.0, 3.0, 1e200, 1.7e308, math.inf, math.nan]
EDGES = [709.782712893384, 709.7827128933841, 745.1332191019411, 745.14, 708.4, 354.9, 19.1, 37.0]
SPECIAL += [-x for x in SPECIAL]
OTHERS = ["test_vectors.py", "test_transformer.py", "../training/test_jit_fit.py"]


def ulps(got, expected):
    got, expected = np.asarray(got, float), np.asarray(expected, float)
    exact = (np.isnan(got) & np.isnan(expected)) | (got == expected)
    error = np.abs(got - expected) / np.spacing(np.abs(expected))
    return np.where(exact, 0, np.nan_to_num(error, nan=math.inf))


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "sigmoid", "tanh", "softplus"])
def test_vector_functions_within_four_ulps(name):
    random, op = np.random.default_rng(0), ops.TABLE[name]
    points = np.concatenate(
        [
            SPECIAL + EDGES + [-x for x in EDGES],
            random.integers(0, 2**64, 5000, np.uint64).view(float),
            *[random.uniform(-size, size, 5000) for size in (0.01, 0.7, 3, 40, 750)],
            1 + random.normal(0, 1e-3, 2000),
        ]
    )
    expected = np.array([op(x) for x in points.tolist()])
    got = ag.jit(ag.vmap(op))(points)
    assert ulps(got, expected).max() <= 4
    assert (np.signbit(got) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("op", ops.TABLE.values(), ids=str)
def test_row_on_special_values(op, monkeypatch):
    monkeypatch.setattr(callbacks, "emit", lambda *_: pytest.fail("calls Python"))
    count = len(op.partials) if isinstance(op.partials, tuple) else 4 if op is ops.dot else 3
    points = list(itertools.product(SPECIAL, repeat=count))
    random = np.random.default_rng(0)
    points = [points[i] for i in random.permutation(len(points))[:600]]
    points += random.normal(0, 2, (50, count)).tolist()
    if op is ops.scaled_power:  # its last operand counts derivatives
        points = [(*point[:3], float(index % 3)) for index, point in enumerate(points)]
    if op is ops.dot:  # a fused multiply-add has no product to overflow
        points = [
            xs for xs in points if not math.isinf(xs[1] * xs[3]) or math.inf in map(abs, xs[1::2])
        ]
    expected, scalar = [op(*point) for point in points], ag.jit(op)
    program = Program([""] * count * len(points))  # a loop over all the points, in one case
    program.outputs = [
        program.add(op, tuple(range(i, i + count))) for i in range(0, program.one, count)
    ]
    looped = Scalar(program).run(np.ravel(points).tolist())
    mapped = ag.jit(ag.vmap(op))(*np.array(points).T)
    for got in ([scalar(*point) for point in points], looped, mapped):
        np.testing.assert_allclose(got, expected, rtol=1e-13, atol=1e-322)


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.3, 0.5, 1, 2, 3, 4, 7])
def test_constant_exponents(exponent):
    got = ag.jit(ag.vmap(lambda x: ops.power(x, exponent)))(SPECIAL)
    assert ulps(got, [ops.power(x, exponent) for x in SPECIAL]).max() <= 4


@pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="masks x86 features"
)
@pytest.mark.parametrize(
    ("disabled", "lanes"),
    [("avx512 avx10 evex", 4), ("avx evex fma f16c sse3 ssse3 sse4 bmi vaes vpclmul amx", 2)],
    ids=["avx2", "baseline"],
)
def test_older_processors(disabled, lanes):
    code = (
        "import sys, pytest; from autograd_mini.compiler.llvm.native import processor;"
        f"assert processor().lanes == {min(lanes, native.processor().lanes)};"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    files = [__file__, *[os.path.join(os.path.dirname(__file__), name) for name in OTHERS]]
    run = subprocess.run(
        [
            sys.executable,
            "-c",
            code,
            "-q",
            "-k",
            "four_ulps or fill_the_lanes or any_lanes",
            *files,
        ],
        env=os.environ | {"AUTOGRAD_MINI_DISABLE_FEATURES": disabled},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
