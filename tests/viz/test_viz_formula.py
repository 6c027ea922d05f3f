"""ag.formula: a graph as a SymPy expression."""

import math
import sys

import pytest
import sympy
from hypothesis import given, settings
from viz_support import graphs, recurrence

import autograd_mini as ag
from autograd_mini import Value, graph, ops
from autograd_mini.engine.floats import quietly

X, W = sympy.symbols("x w")


def test_it_simplifies_differentiates_and_prints():
    x, w = Value(2, "x"), Value(5, "w")
    y = x.log() + x * w - w.sin()
    assert ag.formula(y) == sympy.log(X) + X * W - sympy.sin(W)
    assert ag.formula(ag.gradients(y, [w])[0]) == sympy.diff(ag.formula(y), W)
    assert sympy.simplify(ag.formula(x.sin() ** 2 + x.cos() ** 2)) == 1
    assert sympy.latex(ag.formula(x.sigmoid())) == r"\frac{1}{1 + e^{- x}}"


def test_constants_are_as_they_were_meant():
    x = Value(2, "x")
    assert ag.formula(0.1 * x ** (1 / 3) * 10 + math.pi) == sympy.cbrt(X) + sympy.pi
    assert ag.formula(x * (Value(2) + 1)) == 3 * X
    assert ag.formula(x * 0.123456789) == 0.123456789 * X


def test_leaves_that_share_a_label_stay_apart_and_labels_are_not_parsed():
    y = Value(1, "x") - Value(2, "x") + Value(3, "1/0") + Value(4, "I")
    assert {x.name for x in ag.formula(y).free_symbols} == {"x", "x #2", "1/0", "I"}


def test_a_dict_names_the_leaves():
    x = Value(2)
    assert ag.formula({"x": x, "y": x * x}) == X**2


@pytest.mark.parametrize("op", ops.TABLE.values(), ids=repr)
def test_every_row_has_its_value(op):
    count = len(op.partials) if isinstance(op.partials, tuple) else 4
    for numbers in [(0.3, 0.7, 0.9, 0.6), (2.0, 1.5, 3.0, 0.5), (-0.5, 2.0, 3.0, 1.0)]:
        xs = [Value(x, name) for x, name in zip(numbers[:count], "abcd", strict=False)]
        with quietly():
            y = op(*xs)
        # hurwitz is only ever called with a whole order, by the derivatives of digamma.
        if math.isfinite(y.data) and (op.name != "hurwitz" or numbers[0] == 2):
            found = ag.formula(y).subs({x.label: x.data for x in xs}).evalf()
            assert float(found) == pytest.approx(y.data, rel=1e-12)


@settings(max_examples=25, deadline=None)
@given(graphs(7))
def test_any_graph_has_its_value(nodes):
    leaves = [node for node in graph.topological_order(nodes[-1:]) if node.op is None]
    point = {sympy.Symbol(leaf.named(f"x{n}").label): leaf.data for n, leaf in enumerate(leaves)}
    assert float(ag.formula(nodes[-1]).subs(point)) == pytest.approx(nodes[-1].data, abs=1e-12)


def test_a_primitive_is_a_function_that_can_be_worked_out():
    twice = ag.primitive("sin", lambda x: 2 * x, lambda y, x: 2.0)
    x = Value(1, "x")
    found = ag.formula(twice(x) + twice(x))
    assert str(found) == "2*sin(x)" and float(found.subs(X, 3).evalf()) == 12


@pytest.mark.parametrize(
    "grow", [lambda y: y * y.sin(), lambda y: (y * 0.5) ** 2, lambda y: y.leaky_relu()]
)
def test_an_enormous_formula_is_refused(grow):
    y = Value(0.5, "x")
    for _ in range(18):
        y = grow(y)
    with pytest.raises(ValueError, match="too large to write out.*detach"):
        ag.formula(y)


def test_a_huge_graph_is_refused_without_walking_it(monkeypatch):
    y = recurrence(10_000)
    monkeypatch.delattr(graph, "topological_order")
    with pytest.raises(ValueError, match="too large"):
        ag.formula(y)


def test_a_long_sum_is_not_deep():
    x = Value(0.5, "x")
    assert len(ag.formula(sum(x**n for n in range(100))).args) == 100


def test_bad_arguments(monkeypatch):
    with pytest.raises(TypeError, match="one Value, got float"):
        ag.formula(2.0)
    with pytest.raises(ValueError, match="got 2 results"):
        ag.formula([Value(1, "x"), Value(2, "w")])
    with pytest.raises(ValueError, match="a leaf with a label"):
        ag.formula(Value(2) * 3)
    monkeypatch.setitem(sys.modules, "sympy", None)
    with pytest.raises(ImportError, match="pip install sympy"):
        ag.formula(Value(2, "x"))
