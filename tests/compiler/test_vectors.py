"""The back end finds the loops and matrix products in scalar code, and they give its answers."""

import collections
import functools
import gc
import math
import random
import weakref

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, ops, optim
from autograd_mini.compiler.llvm import kernels
from autograd_mini.compiler.paths import Path
from autograd_mini.compiler.program import largest
from autograd_mini.compiler.scalar import Scalar
from autograd_mini.compiler.schedule import Loop, cover, schedule
from autograd_mini.compiler.tiles import Mapper

SEEDS = 24


def program_of(function, numbers):
    return Path(function, [numbers], {}, as_values=(float,)).program


def stages_of(program):
    return schedule(program, program.work(program.outputs), program.outputs)


def grids_of(program):
    grids = [grid for stage in stages_of(program) if isinstance(stage, list) for grid in stage]
    return sorted(
        (grid.op.name, *sorted(grid.results.shape), grid.lefts.shape[1]) for grid in grids
    )


def dot(ws, xs, start=0):
    return sum((w * x for w, x in zip(ws, xs, strict=True)), start)


def in_rows(items, width):
    return [items[start : start + width] for start in range(0, len(items), width)]


def with_gradient(function):
    def both(inputs):
        y = function(inputs)
        return [y, *ag.gradients(y, inputs)]

    return both


def plainly(function, numbers):
    inputs = list(map(Value, numbers))
    (y := function(inputs)).backward()
    return [y.data, *[x.grad for x in inputs]]


def normal(count, seed=0):
    return np.random.default_rng(seed).normal(size=count).tolist()


def layer(activation):
    def loss(inputs):
        weights, cases = in_rows(inputs[:60], 6), in_rows(inputs[60:], 6)
        outputs = [activation(dot(row, case)) for case in cases for row in weights]
        return ag.sum([y.sin() for y in outputs])

    return loss


@pytest.mark.parametrize("activation", [ag.tanh, ag.relu])
def test_a_layer_and_its_gradient_are_three_matrix_products(activation):
    program = program_of(with_gradient(layer(activation)), normal(60 + 42))
    dots = [grid for grid in grids_of(program) if grid[0] == "dot"]
    assert dots == [("dot", 6, 7, 10), ("dot", 6, 10, 7), ("dot", 7, 10, 6)]
    assert all(loop.count in (1, 70) for loop in stages_of(program) if isinstance(loop, Loop))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_infinite_input_to_a_flat_relu_passes_nothing_back():
    def loss(inputs):
        return ag.sum([dot(row, inputs[:4]).relu() for row in in_rows(inputs[4:], 4)])

    ordinary, infinite = normal(24), [-math.inf, *map(abs, normal(23))]
    assert plainly(loss, infinite) == [0.0] * 25
    assert Scalar(program_of(with_gradient(loss), ordinary)).run(infinite) is None  # its guard
    exact = Scalar(program_of(with_gradient(loss), infinite))
    assert exact.run(infinite) == [0.0] * 25
    assert exact.run(ordinary) == pytest.approx(plainly(loss, ordinary))


def test_dead_units_hide_an_infinite_slope_below_them():
    def loss(inputs):
        roots = [x.sqrt() for x in inputs[:4]]
        return ag.sum([dot(row, roots, -1.0).relu() for row in in_rows(inputs[4:], 4)])

    compiled = Scalar(program_of(with_gradient(loss), [*map(abs, normal(24))]))
    assert compiled.run([0.0] * 4 + normal(20)) == [0.0] * 25


def test_lookups_and_their_gradient_are_grids_with_no_masks_below():
    def loss(inputs):
        table, tokens = in_rows(inputs[:54], 6), inputs[54:]
        return ag.sum([ag.take([x * x for x in ag.take(table, t)], t).exp() for t in tokens])

    numbers = [*normal(54), 0.0, 3.0, 3.0, 5.0, 1.0]
    program = program_of(with_gradient(loss), numbers)
    assert {("pick", 5, 6, 9), ("sum_where", 6, 9, 5)} <= set(grids_of(program))
    numbers[54:] = 2.0, 2.0, 4.0, 0.0, 1.0
    assert Scalar(program).run(numbers) == pytest.approx(plainly(loss, numbers))


def test_largest_is_pythons_max_in_any_lanes():
    draw = random.Random(0)
    rows = [draw.choices([-0.0, 0.0, -1.0, 2.0, -math.inf, math.nan], k=3) for _ in range(90)]
    for count in (1, 90):
        numbers = sum(rows[:count], [])
        program = program_of(lambda xs: [*map(largest, in_rows(xs, 3))], numbers)
        assert str(Scalar(program).run(numbers)) == str([*map(max, rows[:count])])
    assert grids_of(program) == [("largest", 1, 90, 3)]


def test_the_slope_of_a_normalisation():
    numbers = [0.0, -0.0, 5e-324, 1e-206, 0.3, 1e200, 1e210, math.inf, -math.inf, -1.0, math.nan]
    slope = ag.grad(lambda x: x**-0.5)
    with pytest.warns(RuntimeWarning):
        expected = list(map(slope, numbers))
    program = program_of(lambda xs: list(map(slope, xs)), [1.0] * len(numbers))
    np.testing.assert_allclose(Scalar(program).run(numbers), expected, rtol=1e-15, atol=1e-323)


def random_network(seed):
    """Rows of numbers through a random mix of layers, of sizes that fit no vector."""

    def loss(inputs):
        draw = random.Random(seed)
        pool = collections.deque(inputs)

        def fresh(count):  # runs out, so weights come to be shared in odd ways
            pool.rotate(-count)
            return [pool[-1 - i] for i in range(count)]

        width = draw.randint(1, 11)
        rows = [fresh(width) for _ in range(draw.choice([1, 1, 2, 3, 5, 9]))]
        for _ in range(draw.randint(2, 5)):
            kind, width = draw.randrange(7), len(rows[0])
            if kind < 2:
                units = [fresh(width + 1) for _ in range(draw.choice([1, 2, 5, 9, 17, 35]))]
                f = draw.choice([ag.tanh, ag.relu, ag.sin, ag.sigmoid])
                rows = [[f(dot(w[1:], row, w[0]) / 3) for w in units] for row in rows]
            elif kind == 2:
                rows = [[x * (dot(row, row) + 1) ** -0.5 for x in row] for row in rows]
            elif kind == 3:  # attention to earlier rows
                shares = [
                    ag.softmax([dot(a, b) for b in rows[: t + 1]]) for t, a in enumerate(rows)
                ]
                rows = [[dot(s, xs) for xs in zip(*rows[: len(s)], strict=True)] for s in shares]
            elif kind == 4:  # a convolution
                taps = fresh(min(3, width))
                starts = range(width - len(taps) + 1)
                rows = [[dot(taps, row[i : i + len(taps)]) for i in starts] for row in rows]
            elif kind == 5:
                rows = [[x - functools.reduce(ag.maximum, row) for x in row] for row in rows]
            else:
                rows = [[x * y + x for x, y in zip(row, draw.sample(row, width))] for row in rows]  # noqa: B905
        return sum(ag.cos(x) for row in rows for x in row)

    return loss


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_networks_in_any_lanes(seed):
    loss, count = random_network(seed), 40 + 20 * (seed % 12)
    program = program_of(with_gradient(loss), normal(count, seed))
    points = np.array([normal(count, seed + other) for other in (100, 200, 300)])
    points[:, 9:] = points[0, 9:]
    expected = [plainly(loss, point) for point in points.tolist()]
    close = functools.partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-11)
    close(list(map(Scalar(program).run, points.tolist())), expected)
    columns = Mapper(program, 9)(points[:, :9].copy(), points[0, 9:].tolist())
    close(columns[:-1].T, expected)


class RandomModel(nn.Module):
    def __init__(self, seed):
        self.weights, self.seed = [Value(x / 2) for x in normal(30 + 25 * (seed % 7), seed)], seed

    def forward(self, row):
        return random_network(self.seed + len(row))([*row, *self.weights])


@pytest.mark.filterwarnings("error")  # such as the one that says fit ran uncompiled
@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_random_networks_train_in_any_lanes(seed):
    rows = [normal(4 + (seed % 3 == 2) * (case % 3), case) for case in range(6)]
    rule = [optim.SGD, functools.partial(optim.SGD, momentum=0.5)][seed // 4 % 2]

    def run(jit):
        model = RandomModel(seed)
        options = {"batch_size": [1, 2, 4, None][seed % 4], "loss": lambda y, t: y * t, "jit": jit}
        optimizer = rule(model.weights, lr=1e-3)
        losses = nn.fit(model, rows, normal(6), epochs=1, optimizer=optimizer, **options).losses
        return [*losses, *model.state_dict().values(), *np.ravel(optimizer.state)]

    assert run(True) == pytest.approx(run(False), rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_rectangles_cover_each_pair_once_and_are_a_quarter_full(seed):
    draw = random.Random(seed)
    pairs = {(a, b) for a in range(12) for b in range(draw.randint(1, 12)) if draw.random() < 0.9}
    inside = []
    for lefts, rights in cover(pairs):
        inside += (found := [(a, b) for a in lefts for b in rights if (a, b) in pairs])
        assert 4 * len(found) >= len(lefts) * len(rights)
    assert sorted(inside) == sorted(pairs)


def lines_of_code(function, count):
    scalar = Scalar(program_of(with_gradient(function), numbers := normal(count)))
    assert scalar.run(numbers) == pytest.approx(plainly(function, numbers))
    bodies = [kernel[1] for kernel in scalar.steps.entries if kernel[0] is kernels.elementwise]
    return sum(len(operands) for lines in bodies for _, operands in lines)


@pytest.mark.parametrize("function", [ag.sum, ag.mean, sum, lambda x: dot(x, x[::-1])])
def test_wide_operations_need_little_code(function):
    assert lines_of_code(function, 600) < 50


def test_a_wide_logsumexp_is_cut_up():
    program = program_of(with_gradient(ag.logsumexp), numbers := normal(600))
    assert max(len(xs) for op, xs, _ in program.instructions if op is ops.logsumexp) <= 64
    assert Scalar(program).run(numbers) == pytest.approx(plainly(ag.logsumexp, numbers))


@pytest.mark.parametrize("count", [2, 50])
def test_arrays_come_back_as_arrays_of_their_own(count, python_runs):
    xs = np.linspace(0, 1, count)

    def curve(p):
        return p[0] * np.exp(p[1] * xs)

    def several(p):
        return p[0] * p[1], curve(p), [p[1], p[0]], np.outer(p, xs)

    points = np.array([[1.0, 2.0], [3.0, -1.0], [0.5, 0.25]])
    slopes, compiled = ag.jit(ag.jacobian(curve)), ag.jit(several)
    for p, jacobian, parts in [(p, slopes(p), compiled(p)) for p in points]:
        np.testing.assert_allclose(jacobian, np.stack([curve(p) / p[0], curve(p) * xs], 1))
        assert list(map(type, parts)) == [float, np.ndarray, list, np.ndarray]
        for got, expected in zip(parts, several(p), strict=True):
            np.testing.assert_allclose(got, expected)
            if type(got) is np.ndarray:
                assert (got.shape, got.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    assert len(python_runs) == 2


def test_vmap_takes_arrays_however_they_lie():
    table, compiled = np.arange(24.0).reshape(6, 4), ag.jit(ag.vmap(lambda a, b: a[0] * a[1] + b))
    frozen = np.broadcast_to(table[0], (6, 4))
    for rows in (table, table[::-1, ::2], np.asfortranarray(table), frozen, table.astype(">f8")):
        assert (
            compiled(rows, rows[:, 1]).tolist() == (rows[:, 0] * rows[:, 1] + rows[:, 1]).tolist()
        )
        assert ag.jit(ag.vmap(lambda a: a[1]))(rows).tolist() == rows[:, 1].tolist()


def test_vmap_leaves_to_python_only_the_cases_where_it_would_invent_a_nan(python_runs):
    slope = ag.hessian(lambda z: ag.step(z) ** ag.step(z) + z**3)
    compiled = ag.jit(ag.vmap(slope))
    assert compiled([2.0, -1.5, 1.0, -2.0]) == [12.0, -9.0, 6.0, -12.0]
    python_runs.clear()
    assert str(compiled([2.0, math.nan, 3.0])) == "[12.0, nan, 18.0]"
    assert not python_runs


def test_code_is_freed_with_its_function():
    compiled = ag.jit(lambda x: x + 1.2345)
    assert compiled(1.0) == 1.0 + 1.2345
    [code] = [
        weakref.ref(entry.code)
        for kernel, entry in kernels._entries.items()
        if (1.2345).hex() in str(kernel)
    ]
    del compiled
    gc.collect()
    assert code() is None
