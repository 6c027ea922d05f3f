"""grad, jvp, jacobian, hessian and vmap: shapes, nesting, cost and errors."""

import math
import pickle
import random
from collections import OrderedDict, namedtuple
from functools import partial
from itertools import product

import pytest
from modes import NESTABLE, nested

import autograd_mini as ag
from autograd_mini import Value, graph
from autograd_mini.derivatives import symbolic, transforms, trees

Point = namedtuple("Point", "x y")


def squares(tree):
    return ag.sum(x * x for x in trees.flatten(tree)[0])


@pytest.mark.parametrize(
    "shaped",
    [
        lambda a, b, c: [a, b, c],
        lambda a, b, c: (a, [b, (c,)], [], {}),
        lambda a, b, c: {"w": [a, b], 0: {"b": c}},
        lambda a, b, c: OrderedDict(z=Point(a, b), a=c),
        lambda a, b, c: a,
        lambda a, b, c: [],
    ],
)
def test_results_come_in_the_shape_of_the_arguments(shaped):
    assert repr(ag.grad(squares)(shaped(1, 2, 3))) == repr(shaped(2.0, 4.0, 6.0))
    both = ag.jvp(lambda x: x, (shaped(1, 2, 3),), (shaped(4, 5, 6),))
    assert repr(both) == repr((shaped(1.0, 2.0, 3.0), shaped(4.0, 5.0, 6.0)))


def test_structures_are_equal_only_for_one_shape():
    shapes = [1.0, [1.0], (1.0,), [[1.0]], [1.0, 2.0], (1, 2), Point(1, 2), {"a": 1}, {"b": 1}, []]
    assert len({trees.flatten(shape)[1] for shape in shapes}) == len(shapes)
    assert trees.flatten([1.0, 2.0])[1] == trees.flatten([Value(1), True])[1]


def test_argnums_chooses_arguments_and_the_rest_pass_through():
    def f(a, name, b, *, f=1, argnums=1):
        assert name == "text"
        return a * b * f * argnums

    assert ag.grad(f)(2, "text", 3, f=10) == 30
    assert ag.grad(f, -1)(2, "text", 3, argnums=10) == 20
    assert ag.value_and_grad(f, (2, 0))(2, "text", 3) == (6, (2, 3))
    assert ag.grad(f, [0])(2, "text", 3) == (3,)


def test_one_value_in_two_places_is_two_variables():
    x = Value(3)
    assert ag.grad(lambda a, b: a * b * b)(x, x) == 9
    assert ag.grad(lambda v: v[0] * v[1] * v[1])([x, x]) == [9, 18]


def test_a_result_is_a_value_only_if_it_depends_on_one_from_outside():
    weight = Value(3)
    assert type(ag.grad(lambda x: x * Value(3))(2.0)) is float
    assert type(ag.grad(lambda x, unused: x * x)(2.0, weight)) is float
    assert type(ag.grad(lambda x: x * weight.detach())(2.0)) is float
    results = [
        ag.grad(lambda x: weight * x * x)(1.0),
        ag.grad(lambda x: x * x)(weight),
        ag.jvp(lambda x: x * x, (1.0,), (weight,))[1],
        ag.jacobian(lambda x: [x, weight * x * x])(1.0)[1],
        ag.hessian(lambda x: weight * x * x)(5.0),
        ag.value_and_grad(lambda x: weight * x)(2.0)[0],
    ]
    assert results == [6] * 6 and weight.grad == 0
    ag.sum(results).backward()
    assert weight.grad == 2 * 6


def test_a_tangent_of_zero_that_is_a_value_stays_differentiable():
    assert ag.grad(lambda rate: ag.jvp(lambda x: x * x, (3.0,), (rate,))[1])(0.0) == 6


@pytest.mark.parametrize("base", [-3.0, Value(-3)])
def test_an_input_that_stays_put_gives_no_nan_and_no_warning(base):
    assert ag.jvp(lambda a, b, c: a**b + c.sqrt(), (base, 2, 0), (1, 0, 0)) == (9, -6)


def test_differentiating_is_true_only_inside_the_function():
    def f(x):
        with pytest.raises(ZeroDivisionError):
            ag.grad(lambda y: 1 / 0)(x)
        return x * transforms.differentiating.get()

    assert ag.grad(f)(2.0) == 1 and not transforms.differentiating.get()


def test_a_function_may_call_backward_itself():
    def f(x):
        (x * 100).backward()
        return x * x

    assert ag.grad(f)(3.0) == 6


def test_jacobians_and_hessians():
    def f(p):
        return {"area": p.x * p.y, "both": [p.x**2, 7]}

    expected = {"area": Point(3, 2), "both": [Point(4, 0), Point(0, 0)]}
    assert ag.jacobian(f)(Point(2, 3)) == ag.jacobian(f)(Point(Value(2), 3)) == expected
    assert ag.jacobian(lambda x: [])([1.0]) == []
    assert ag.jacobian(lambda x: [1.0, 2.0])([]) == [[], []]
    assert ag.hessian(lambda v: v[0] ** 3 * v[1])([2, 5]) == [[60, 12], [12, 0]]
    blocks = ag.hessian(lambda a, v: a * a * v[0] + a * v[1], (0, 1))(2, [3, 4])
    assert blocks == ((6, [4, 1]), [(4, [0, 0]), (1, [0, 0])])


@pytest.mark.parametrize(("inputs", "outputs", "mode"), [(2, 9, "forward"), (9, 2, "reverse")])
def test_jacobian_runs_f_once_and_takes_the_cheaper_mode(inputs, outputs, mode, monkeypatch):
    calls = []
    for name in ("forward", "reverse"):
        real = getattr(symbolic, name)
        spy = partial(lambda name, real, *args: calls.append(name) or real(*args), name, real)
        monkeypatch.setattr(symbolic, name, spy)
    found = ag.jacobian(lambda xs: calls.append("f") or [k * sum(xs) for k in range(outputs)])(
        [Value(1) for _ in range(inputs)]
    )
    assert calls == ["f", mode, mode]
    assert found == [[k] * inputs for k in range(outputs)]


def test_vmap():
    assert ag.vmap(lambda a, v, by: a * sum(v) * by)((1, 2), [[1, 2], [3, 4]], by=10) == [30, 140]
    assert ag.vmap(ag.grad(squares))({"a": [1, 2], "b": [[3], [4]]}) == {
        "a": [2, 4],
        "b": [[6], [8]],
    }
    assert ag.vmap(lambda p: Point(p.y, p.x))(Point([1, 2], [3, 4])) == Point([3, 4], [1, 2])
    assert ag.vmap(ag.vmap(ag.relu))([[-1, 2], [3, -4]]) == [[0, 2], [3, 0]]
    assert ag.jacobian(ag.vmap(lambda x: x * x))([1, 2]) == [[2, 0], [0, 4]]
    assert ag.vmap(ag.exp)([]) == []


def test_only_vmap_itself_says_what_it_maps():
    assert ag.vmap(ag.sin).mapped is ag.sin
    assert not hasattr(ag.grad(ag.vmap(ag.sin)), "mapped")


def test_transformed_functions_pickle_and_have_names():
    f = pickle.loads(pickle.dumps(ag.vmap(ag.jacobian(ag.value_and_grad(squares)))))
    assert f([3.0]) == ([6], [2])
    assert repr(f) == "vmap(jacobian(value_and_grad(squares)))"
    assert repr(ag.grad(ag.sin)) == "grad(sin)"


@pytest.mark.parametrize("modes", [*product(NESTABLE, repeat=3)])
def test_nesting_through_loops_branches_and_closures(modes):
    def root(a):  # Newton's method, which itself takes a derivative at each step
        x = a if a > 1 else 1.0
        for _ in range(2):
            while abs(x * x - a) > 1e-3:
                x = x - (x * x - a) / modes[0](lambda t: t * t - a)(x)
            x = (x + a / x) / 2
        return x

    assert nested(root, modes[1:], [0, 0], [4.0]) == pytest.approx(-1 / 32, rel=1e-10)


@pytest.mark.parametrize("mode", NESTABLE)
def test_a_derivative_does_not_walk_the_history_of_its_arguments(mode, monkeypatch):
    walked, real = [], graph.topological_order

    def counting(*args, **kwargs):
        walked.append(len(order := real(*args, **kwargs)))
        return order

    monkeypatch.setattr(graph, "topological_order", counting)
    monkeypatch.setattr(symbolic, "topological_order", counting)
    start = x = Value(1)
    for _ in range(200):
        x = x - 0.01 * mode(lambda t, scale=x: t * t + scale)(x)
    assert len(walked) == 200 and max(walked) < 12
    x.backward()
    assert start.grad == pytest.approx(0.98**200)


def test_a_net_learns_from_a_loss_that_holds_its_own_derivative():
    """y' = -y with y(0) = 1, and no example of the answer."""

    def y(units, t):
        return 1 + t * ag.sum(v * ag.tanh(w * t + b) for w, b, v in units)

    def loss(units):
        pairs = [ag.jvp(partial(y, units), (t / 4,), (1.0,)) for t in range(5)]
        return ag.mean((slope + height) ** 2 for height, slope in pairs)

    generator = random.Random(0)
    units = [[generator.uniform(-1, 1) for _ in range(3)] for _ in range(3)]
    weights, structure = trees.flatten(units)
    speeds = [0.0] * len(weights)
    for _ in range(600):
        slopes, _ = trees.flatten(ag.grad(loss)(units))
        speeds = [0.9 * speed - 0.05 * slope for speed, slope in zip(speeds, slopes, strict=True)]
        weights = [weight + speed for weight, speed in zip(weights, speeds, strict=True)]
        units = trees.unflatten(structure, weights)
    assert max(abs(y(units, t / 10) - math.exp(-t / 10)) for t in range(11)) < 0.005


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: ag.grad(Value(1)), TypeError, "grad takes a function"),
        (lambda: ag.grad(lambda x: [x, x])(1), TypeError, "one number, got a list with length 2"),
        (lambda: ag.hessian(lambda x: (x,))(1), TypeError, "one number, got a tuple"),
        (lambda: ag.grad(lambda x: None)(1), TypeError, "result must be a real number.*NoneType"),
        (lambda: ag.jacobian(lambda x: [x, "a"])(1), TypeError, r"result\[1\] must be.*str"),
        (lambda: ag.grad(squares)({"w": [1, "2"]}), TypeError, r"argument\['w'\]\[1\] must be"),
        (lambda: ag.grad(squares, "0"), TypeError, "argnums must be an int"),
        (lambda: ag.grad(squares, 1.0), TypeError, "argnums must be an int"),
        (lambda: ag.grad(squares, True), TypeError, "argnums must be an int"),
        (lambda: ag.grad(squares, ()), TypeError, "non-empty tuple"),
        (lambda: ag.grad(squares, 1)(1), ValueError, "argnums=1 is out of range.*1 positional"),
        (lambda: ag.grad(squares)(tree=1), ValueError, "0 positional"),
        (lambda: ag.grad(pow, (1, -1))(1, 2), ValueError, "only once"),
        (lambda: ag.jvp(ag.sin, 1.0, 1.0), TypeError, "primals to be a tuple"),
        (lambda: ag.jvp(pow, (1, 2), (1,)), ValueError, "length 2, got a tuple with length 1"),
        (lambda: ag.jvp(sum, ([1, 2],), (1,)), ValueError, r"tangents\[0\].*got one number"),
        (lambda: ag.jvp(squares, ({"a": 1},), ({"b": 1},)), ValueError, r"keys \['a'\], got"),
        (lambda: ag.jvp(ag.sin, (1,), (None,)), TypeError, r"tangents\[0\] must be a real"),
        (lambda: ag.vmap(pow)([1, 2], [1]), ValueError, r"lengths \[2, 1\]"),
        (lambda: ag.vmap(pow)([1, 2], 2), TypeError, "one item per case, got int"),
        (lambda: ag.vmap(lambda n: (1,) * n)([1, 2]), ValueError, "results of one shape"),
    ],
)
def test_misuse_is_explained(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_tangents_are_matched_by_key():
    primal, tangent = {"a": 1, "b": [2]}, {"b": (0,), "a": 1}
    assert ag.jvp(lambda p: p["a"] + 10 * p["b"][0], (primal,), (tangent,)) == (21, 1)


@pytest.mark.parametrize("flat", [ag.relu, lambda x: ag.maximum(x, 0), lambda x: ag.clamp(x, 0, 1)])
@pytest.mark.parametrize("steep", [ag.sqrt, lambda x: x**0.3])
def test_an_infinite_slope_warns_only_if_it_reaches_the_result(steep, flat):
    def f(x):
        return steep(flat(x))

    assert ag.grad(f)(-1.0) == ag.hessian(f)(-1.0) == ag.jvp(f, (-1.0,), (1.0,))[1] == 0
    assert ag.grad(f)(Value(-1.0)).data == 0
    x = Value(-1.0)
    f(x).backward()
    assert x.grad == ag.gradients(f(x), [x])[0].data == 0
    for slope in [ag.grad(steep), lambda x: ag.jvp(steep, (x,), (1.0,))[1]]:
        with pytest.warns(RuntimeWarning, match="gave inf") as caught:
            assert slope(0.0) == float("inf")
        assert caught[0].filename == __file__
