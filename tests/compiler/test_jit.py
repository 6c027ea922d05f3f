"""jit gives the uncompiled answer or an error."""

import collections
import copy
import dataclasses
import functools
import math
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn
from autograd_mini.compiler import paths, tracing
from autograd_mini.compiler.budget import UncompiledWarning
from autograd_mini.compiler.severed import Severed
from autograd_mini.derivatives import trees

Point = collections.namedtuple("Point", "x y")


def same(got, expected):
    (got, structure), (expected, expected_structure) = map(trees.flatten, (got, expected))
    assert structure == expected_structure
    kinds = [float if isinstance(x, float) else type(x) for x in expected]
    assert [float if type(x) is Severed else type(x) for x in got] == kinds
    assert got == pytest.approx(expected, rel=1e-11, abs=1e-13, nan_ok=True)


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (1 + b * b),
    lambda a, b: (1 + a * a) ** ag.tanh(b),
    lambda a, b: ag.sigmoid(a) + ag.sin(b),
    lambda a, b: ag.softplus(a) - ag.relu(b - 0.1),
    lambda a, b: ag.where(a > 0.1, ag.sqrt(a), 3 * b),
    lambda a, b: ag.maximum(a, b + 0.1) + ag.clamp(a, -0.5, 0.5),
    lambda a, b: ag.logsumexp([a, b, 0.3]) + ag.softmax([a, b])[1],
    lambda a, b: ag.dot([a, b, 2], [b, 0.5, a]) / 4 + ag.mean([a, b]),
    lambda a, b: ag.atan2(a, 2 + ag.cos(b)) + ag.erf(ag.hypot(a, 1)),
    lambda a, b: ag.log(1 + ag.exp(ag.atan(a))) * ag.leaky_relu(b + 0.1),
    lambda a, b: a * a if a > b + 0.01 else -b,
]


def random_program(seed, length=10):
    chooser = random.Random(seed)
    plan = [(chooser.choice(STEPS), chooser.random(), chooser.random()) for _ in range(length)]

    def program(xs):
        nodes = list(xs)
        for step, a, b in plan:
            nodes.append(step(nodes[int(a * len(nodes))], nodes[int(b * len(nodes))]))
        return ag.sum(nodes[-4:])

    return program


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_random_programs(seed):
    transform = [ag.value_and_grad, ag.hessian, lambda f: lambda x: ag.jvp(f, (x,), (x,))][seed % 3]
    function = transform(random_program(seed))
    points = np.random.default_rng(seed).uniform(-2, 2, (19, 3)).tolist()
    compiled = ag.jit(function)
    for point in points:
        same(compiled(point), function(point))
    same(ag.jit(ag.vmap(function))(points), ag.vmap(function)(points))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 0,
        lambda x: x - x,
        lambda x: x / x,
        lambda x: 1 / (x + 0),
        lambda x: ag.step(x) * ag.sqrt(x),
        lambda x: ag.relu(ag.sqrt(x) - 1),
        lambda x: ag.where(x > 0, ag.sqrt(x), 3 * x),
        lambda x: ag.maximum(ag.sqrt(x), 1),
        lambda x: ag.clamp(ag.log(abs(x)), -1, 1),
        lambda x: 4 * x**0 + 5 * x**1 + 6 * x**2,
        lambda x: ag.logsumexp([ag.logsumexp([x, x]), 5]),
        lambda x: x * x.detach(),
    ],
)
def test_inf_and_nan_survive_simplification(function):
    points = [2.0, 0.0, -0.0, -9.0, 1.0, math.inf, -math.inf, math.nan]
    both = ag.value_and_grad(function)
    compiled = ag.jit(both)
    for point in points:
        same(compiled(point), both(point))
    same(ag.jit(ag.vmap(both))(points), ag.vmap(both)(points))


def test_a_tangent_of_zero_passes_nothing_on():
    slope = ag.jit(lambda x, rate: ag.jvp(lambda a, b: ag.sqrt(a) + b, (x, x), (rate, 1.0))[1])
    assert [slope(4.0, 1.0), slope(0.0, 0.0)] == [1.25, 1.0]


def test_traces_once_for_each_shape(python_runs):
    compiled = ag.jit(lambda xs: ag.sum(xs))
    assert [compiled(xs) for xs in ([1.0, 2.0], [3, 4], [np.float32(1), 5.0])] == [3, 7, 6]
    assert len(python_runs) == 1
    assert [compiled([1.0]), compiled([2.0]), compiled([2.0, 2.0])] == [1, 2, 4]
    assert len(python_runs) == 2


def test_structures_keywords_and_settings():
    def function(p, mode="sum", *, scale=1.0, flip=False):
        total = p["at"].x + p["at"].y if mode == "sum" else p["at"].x * p["at"].y
        total = -total if flip is True else total
        return {"total": total * scale, "grid": p["grid"] * total, "positive": total > 0, "n": 2}

    compiled = ag.jit(function)
    for x in (1.0, -5.0):
        p = {"at": Point(x, 2.0), "grid": np.arange(6.0).reshape(3, 2).T}
        for options in ({}, {"mode": "product"}, {"scale": x}, {"flip": True}, {"flip": False}):
            same(compiled(p, **options), function(p, **options))


def test_branches_loops_and_counts(python_runs):
    def halve(x, repeats):
        for _ in range(repeats):
            x = x * 3
        while x > 1:
            x = x / 2
        return x

    compiled = ag.jit(ag.value_and_grad(halve))
    for _ in range(3):
        for x, repeats in [(0.1, 1), (3.0, 1), (0.1, 2), (3.1, 1)]:
            same(compiled(x, repeats), ag.value_and_grad(halve)(x, repeats))
    assert len(python_runs) == 3
    with pytest.warns(UncompiledWarning, match="new branches"):
        for power in range(3 * paths.PATH_LIMIT):
            same(compiled(2.0**power, 0), (1.0, 2.0**-power))


def test_ints_and_comparisons_count_and_index():
    def function(x, n):
        items = [x * k for k in range(2 * n + 1)]
        return items[-n] + items[n // 2] + n % 2 + items[x > 0] + ((x > 0) ^ (n > 2))

    compiled = ag.jit(function)
    for x, n in [(1.5, 2), (2.5, 2), (-1.5, 2), (1.5, 3), (0.5, 3)]:
        same(compiled(x, n), function(x, n))
    assert list(map(ag.jit(lambda n: n % 10), [12, 10**17 + 3, 14])) == [2, 3, 4]


def test_models_as_arguments_are_told_apart():
    @dataclasses.dataclass
    class Scale(nn.Module):
        w: Value

        def forward(self, x):
            return self.w * x

    compiled, first, second = ag.jit(lambda model, x: model(x)), Scale(Value(2)), Scale(Value(2))
    assert compiled(first, 1.0) == compiled(second, 1.0) == 2
    second.w.data = 5
    assert [compiled(first, 1.0), compiled(second, 1.0)] == [2, 5]


def test_a_wrapper_of_vmap_is_not_skipped():
    squares = ag.vmap(lambda x: x * x)
    assert ag.jit(functools.wraps(squares)(lambda xs: sum(squares(xs))))([1.0, 2.0]) == 5


def test_bools_under_vmap():
    function, masks = ag.vmap(lambda mask: (~mask).sum()), np.eye(3, dtype=bool)
    assert ag.jit(function)(masks).tolist() == [2, 2, 2]


def test_a_primitive_never_sees_what_a_branch_keeps_from_it(python_runs):
    def positive(x):
        if x <= 0:
            pytest.fail("the primitive was called on what the branch rules out")
        return x

    noted = ag.primitive("noted", positive, lambda y, x: 1.0)

    def function(x):
        return noted(x - 1) if x > 0 and noted(x) > 1 else 0.0

    points = [3.0, 0.5, -1.0, 2.0]
    assert list(map(ag.jit(function), points)) == ag.jit(ag.vmap(function))(points) == [2, 0, 0, 1]
    assert len(python_runs) == 6  # for three paths, alone and mapped


def test_captured_values_are_read_at_each_call(python_runs):
    w = Value(2.0)
    compiled = ag.jit(lambda x: w * w * x if w * w > 1 else w.detach() + x)
    for weight, expected in [(2, 12), (3, 27), (0.5, 3.5), (0.25, 3.25), (4, 48)]:
        w.data = weight
        same(compiled(3.0), float(expected))
    assert len(python_runs) == 2


def test_gradients_of_a_captured_model():
    model = nn.MLP(2, [3, 1], seed=0)

    def slopes(row):
        return ag.gradients(nn.squared_error(model(row), 1.0), model.parameters())

    compiled = ag.jit(slopes)
    for row in ([1.0, 2.0], [0.5, -1.0]):
        same(compiled(row), [slope.data for slope in slopes(row)])
        model.parameters()[0].data += 1


def test_values_and_transformations_run_it_uncompiled():
    cube, x = ag.jit(lambda x: x**3), Value(2.0)
    assert cube(1.0) == 1
    cube(x).backward()
    assert x.grad == ag.grad(cube)(2.0) == ag.jit(ag.grad(cube))(2.0) == 12
    assert ag.grad(lambda x: ag.jit(lambda y: x * y)(5.0))(3.0) == 5
    assert ag.jit(ag.vmap(cube))([x])[0].operands[0] is x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: copy.deepcopy([Value(x)])[0], "only its container"),
        (lambda x: float(Value(x).data), "Leave out float"),
        (lambda x: math.exp(x), "ag.exp"),
        (lambda x: f"{x:.2f}", "returns numbers"),
    ],
)
def test_leaving_the_graph_is_an_error(function, message):
    with pytest.raises(TypeError, match=message):
        ag.jit(function)(1.0)
    assert Value(1.0).data == 1 and (Value(1.0) > 0) is True


def test_bad_arguments():
    compiled = ag.jit(lambda xs: xs[0])
    compiled([1.0])
    for bad in (1j, object(), np.array([1j])):
        with pytest.raises(TypeError, match=r"args\[0\]\[0\]"):
            compiled([bad])
    with pytest.raises(TypeError, match="in place"):
        ag.jit(lambda xs: xs.append(1.0))([1.0])
    with pytest.raises(ValueError, match="equal length"):
        ag.jit(ag.vmap(lambda a, b: a + b))(np.zeros(3), np.zeros(4))


def test_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(tracing, "LIMIT", 100)
    with pytest.raises(ValueError, match="too large to compile"):
        ag.jit(lambda x: sum([x] * 100))(1.0)


def test_a_long_program_on_a_small_stack():
    code = """
import threading, autograd_mini as ag
def swing(x):
    for _ in range(6000):
        x = x + 0.001 * ag.sin(x)
    return x
both = ag.value_and_grad(swing)
compiled = ag.jit(both)
compiled(1.0)
threading.stack_size(128 * 1024)
found = []
thread = threading.Thread(target=lambda: found.extend(compiled(0.5)))
thread.start(), thread.join()
assert all(abs(a / b - 1) < 1e-11 for a, b in zip(found, both(0.5), strict=True))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_user_primitives():
    def checked_root(x):
        if x < 0:
            raise LookupError("negative")
        return math.cbrt(x)

    root = ag.primitive("root", checked_root, lambda y, x: 1 / (3 * y * y))
    guarded = ag.value_and_grad(lambda x: root(x) if x > 0 else x)
    compiled, points = ag.jit(guarded), [8.0, 27.0, -1.0, 1.0]
    same([compiled(x) for x in points], [guarded(x) for x in points])
    same(ag.jit(ag.vmap(guarded))(points), ag.vmap(guarded)(points))
    unguarded = ag.jit(root)
    assert unguarded(8.0) == 2
    for call in (lambda: unguarded(-1.0), lambda: ag.jit(ag.vmap(root))(points)):
        with pytest.raises(LookupError, match="negative"):
            call()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[::-1, ::2],
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(object),
        lambda a: a[:1],
        lambda a: a[:0],
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: np.frombuffer(b"x" + a.tobytes(), offset=1).reshape(a.shape),
        lambda a: [Point(*row) for row in a.tolist()],
        lambda a: [row[: 1 + i % 2] for i, row in enumerate(a.tolist())],
        list,
    ],
)
def test_vmap_over_data_as_users_hold_it(convert):
    data = convert(np.random.default_rng(0).integers(0, 9, (70, 2)).astype(float))

    def function(row, scale):
        y = ag.exp(row[0]) * scale
        return y, {"pair": [y, 1.0 * row[-1]], "nested": [[y], [-y]], "array": np.array([y, y])}

    same(ag.jit(ag.vmap(function))(data, scale=0.5), ag.vmap(function)(data, scale=0.5))


def test_vmap_with_more_paths_than_are_kept():
    def doublings(x):
        count = 0
        while x < 1:
            x, count = 2 * x, count + 1
        return x, count

    points = np.geomspace(1e-12, 1, 100)
    same(ag.jit(ag.vmap(doublings))(points), ag.vmap(doublings)(points))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_threads_share_a_compiled_function():
    function = ag.value_and_grad(random_program(1, length=30))
    compiled, points = ag.jit(function), np.random.default_rng(0).random((400, 3)).tolist()
    with ThreadPoolExecutor(8) as pool:
        same(list(pool.map(compiled, points)), list(map(function, points)))


@ag.jit
def decorated(x):
    return x * x


def test_pickles_if_its_function_does():
    for compiled, expected in [(decorated, 9), (ag.jit(ag.grad(ag.relu)), 1)]:
        assert compiled(3.0) == expected
        assert pickle.loads(pickle.dumps(compiled))(3.0) == copy.deepcopy(compiled)(3.0) == expected


def test_the_printed_program_is_simplified():
    def function(x):
        unused = ag.exp(x)  # noqa: F841
        y = ag.sin(x) * 1 + ag.sin(x) * (Value(2.0) + 1)
        return y if x > 0 else x

    assert str(ag.jit(function).program(x=1.0)).splitlines() == [
        "t1 = sin(x)",
        "t2 = t1 × 3.0",
        "t3 = t1 + t2",
        "t4 = x > 0.0",
        "valid if t4",
        "return t3",
    ]


def test_a_missing_extra_gives_the_install_command():
    code = "import sys, autograd_mini as ag; sys.modules['llvmlite'] = None; ag.jit(abs)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError" in run.stderr and "pip install" in run.stderr
