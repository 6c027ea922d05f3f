"""Recording, ordering and the sweep: accumulation, size, freeing and copying."""

import copy
import gc
import math
import pickle
import random
import subprocess
import sys
from itertools import product

import pytest
from modes import MODES, backward, close

import autograd_mini as ag
from autograd_mini import Value, graph, ops

COPIERS = [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))]


def chain(x, length):
    for _ in range(length):
        x = x + 1.0
    return x


def test_leaves_accumulate_and_inner_nodes_do_not():
    x = Value(2)
    h = 5 * x
    y = h * 3
    y.backward()
    y.backward()
    assert (x.grad, h.grad, y.grad) == (30, 3, 1)


def test_an_old_gradient_is_not_passed_on():
    x = Value(2)
    h = 5 * x
    (2 * h).backward()
    (3 * h).backward()
    assert (x.grad, h.grad) == (25, 3)
    ag.where(False, h, 1.0).backward()
    assert (x.grad, h.grad) == (25, 0)


def test_a_leaf_may_be_the_root():
    x = Value(2)
    x.backward()
    x.backward()
    assert x.grad == 2


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: a * b / b**a - a.sin(),
        lambda a, b: ag.dot([a, b, 2], [b, b, a]) * ag.logsumexp([a, b]),
        lambda a, b: ag.maximum(a, b) * ag.clamp(a, 0, b),
    ],
)
def test_the_gradient_is_of_the_computation_as_recorded(f):
    a, b = Value(2), Value(3)
    y = f(a, b)
    a.data, b.data = 10, -1
    slopes = ag.gradients(y, [a, b])
    y.backward()
    assert [a.grad, b.grad] == backward(f, (2, 3))
    assert [slope.data for slope in slopes] == pytest.approx([a.grad, b.grad], rel=1e-14)
    curvature = [x.data for x in ag.gradients(slopes[0], [a, b])]
    assert curvature == pytest.approx(ag.hessian(f, (0, 1))(2, 3)[0], rel=1e-14)


@pytest.mark.parametrize("mode", MODES)
def test_the_same_program_gives_the_same_bits(mode):
    found, ballast = set(), []
    for size in range(200):
        ballast.append([Value(0) for _ in range(size % 7)])  # moves the nodes' addresses
        found.update(mode(lambda x: 1e16 * x + x - 1e16 * x, [1.0]))
    assert len(found) == 1


def test_each_operation_is_one_node_and_a_constant_is_none():
    a, b = Value(5), Value(3)
    for y in [a - b, a / b, a**b, ag.sum([a, b, 1]), ag.dot([a, 2], [3, b]), ag.mean([a, b])]:
        assert list(map(id, graph.topological_order([y]))) == [id(a), id(b), id(y)]
    assert [type(x) for x in (2 * a).operands + (a - 2).operands] == [float, Value, Value, float]
    assert ((2 - a).op, (2 - a).operands, a.op, a.operands) == (ops.subtract, (2, a), None, ())


def test_the_order_lists_each_node_once_and_after_its_operands():
    generator, nodes = random.Random(0), [Value(1), Value(2)]
    for _ in range(500):
        a, b, c = generator.choices([*nodes, 0.5], k=3)
        made = generator.choice([ag.hypot(a, b), ag.sin(a), ag.mean([a, b, c])])
        nodes += [made] if isinstance(made, Value) else []
    order = graph.topological_order(nodes[::-1])
    place = {node: index for index, node in enumerate(order)}
    assert len(order) == len(place) == len(nodes)
    assert all(place[x] < place[y] for y in order for x in y.operands if isinstance(x, Value))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_dot_matches_its_row():
    for numbers in product([0.0, -1.5, 1e200, math.inf], repeat=4):
        xs = [Value(numbers[0]), numbers[1], numbers[2], Value(numbers[3])]
        fast, row = ag.dot(xs[:2], xs[2:]), ops.dot(*xs)
        assert close(fast.data, row.data, ulps=0)
        assert (fast.op, graph.inputs(fast)) == (row.op, graph.inputs(row))


def test_wide_graphs():
    xs = [Value(1) for _ in range(100_000)]
    sum(xs).backward()
    ag.sum(xs).backward()
    ag.dot(xs[:1024], range(1024)).backward()
    assert [x.grad for x in xs] == [2 + k if k < 1024 else 2 for k in range(100_000)]


def test_a_million_operations_are_swept_and_then_freed_at_once():
    x = Value(0)
    alone = sys.getrefcount(x)
    gc.disable()  # so that only reference counting can free it
    try:
        y = chain(x, 1_000_000)
        y.backward()
        assert (y.data, x.grad, sys.getrefcount(x)) == (1_000_000, 1, alone + 1)
        del y
        assert sys.getrefcount(x) == alone
    finally:
        gc.enable()


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_takes_a_deep_graph_and_leaves_no_cycle(mode):
    def f(x):
        for _ in range(1_000):
            x = ag.sum([ag.maximum(x * 1.0, 0.0), 1.0])
        return x

    mode(ag.sin, [1.0])  # loads the transformations
    gc.collect()
    gc.disable()
    try:
        assert mode(f, [1.0]) == [1]
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("copier", COPIERS)
def test_a_deep_graph_is_copied_whole(copier):
    x = Value(2, label="x")
    y = ag.dot([chain(x, 10_000), 1.0], [x, x.tanh()])
    new_y, new_x = copier([y, x])
    new_y.backward()
    assert (x.grad, new_x.label, new_y.data, new_y.op) == (0, "x", y.data, ops.dot)
    y.backward()
    assert new_x.grad == x.grad == ag.gradients(new_y, [new_x])[0].data
    assert copier(x).grad == x.grad


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_what_was_recorded(copier):
    x = Value(0)
    y = ag.maximum(ag.sqrt(x), 1) + ag.exp(x) * x
    x.data = 5
    new_x, new_y = copier([x, y])
    new_y.backward()
    assert (new_x.data, new_x.grad) == (5, 1)


def test_a_pickle_grows_with_the_graph_and_not_with_its_square():
    def size(length):
        nodes = [Value(1)]
        for _ in range(length):
            nodes.append(nodes[-1] * 1.0)
        return len(pickle.dumps(nodes)) + len(pickle.dumps(nodes[::-1]))

    assert size(2_000) < 2.2 * size(1_000)


class Parameter(Value):
    pass


@pytest.mark.parametrize("copier", COPIERS)
def test_a_subclass_is_copied_as_itself(copier):
    x = Parameter(3, label="x")
    x.frozen = True
    y = x * x
    y.backward()
    new_y, new_x = copier([y, x])
    new_y.backward()
    assert (type(new_x), new_x.frozen, new_x.label, new_x.grad) == (Parameter, True, "x", 12)


@pytest.mark.skipif(sys.platform == "emscripten", reason="needs a child process")
def test_the_engine_needs_only_the_standard_library_and_leaves_the_process_alone():
    script = """
import gc, random, sys
def state(): return gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), random.getstate()
before, loaded = state(), set(sys.modules)
import autograd_mini as ag
ag.gradcheck(ag.vmap(ag.hessian(ag.tanh)), [0.5])
assert state() == before
new = {name.split(".")[0] for name in set(sys.modules) - loaded}
assert new - sys.stdlib_module_names == {"autograd_mini"}, new
"""
    subprocess.run([sys.executable, "-c", script], check=True)
