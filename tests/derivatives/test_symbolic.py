"""The graph of a derivative is as small as a person would write it."""

import pytest

import autograd_mini as ag
from autograd_mini import Value, graph, ops


def written(y):
    if not isinstance(y, Value):
        return f"{y:g}"
    if y.label or y.op is None:
        return y.label or f"{y:g}"
    operands = [written(operand) for operand in y.operands]
    if y.op is ops.identity:
        return operands[0]
    return f"({y.op.symbol.format(*operands)})" if y.op.symbol else f"{y.op}({', '.join(operands)})"


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x, w: x + w, "1"),
        (lambda x, w: w.exp(), "0"),
        (lambda x, w: 3 * x + 2 * x - x, "4"),
        (lambda x, w: x * w + w.sin(), "w"),
        (lambda x, w: w - x * w, "(−w)"),
        (lambda x, w: x.exp(), "y"),
        (lambda x, w: x.sin(), "cos(x)"),
        (lambda x, w: -x.cos(), "sin(x)"),
        (lambda x, w: x.log(), "(1 / x)"),
        (lambda x, w: 5 * x**2, "(10 × x)"),
        (lambda x, w: x**3, "(3 × (x ^ 2))"),
        (lambda x, w: x.sin() + x.cos(), "(cos(x) − sin(x))"),
        (lambda x, w: ag.dot([x, w], [w, w]), "w"),
        (lambda x, w: x.step() * w, "0"),
        (lambda x, w: ag.maximum(x, w) * 2, "0"),
    ],
)
def test_the_form_of_a_derivative(f, expected):
    x, w = Value(2, label="x"), Value(3, label="w")
    [slope] = ag.gradients(f(x, w).named("y"), [x])
    assert written(slope) == expected


def test_a_network_s_gradient_has_no_idle_nodes_and_grows_in_proportion():
    weights = [Value(k / 50) for k in range(1, 41)]
    x = 0.3
    for weight in weights:
        x = (weight * x + weights[0] - 0.5).tanh()
    before = set(graph.topological_order([x]))
    added = set(graph.topological_order(ag.gradients(x, weights))) - before
    for node in added:
        constants = [operand for operand in node.operands if not isinstance(operand, Value)]
        assert not {0.0, 1.0} & set(constants), node
    assert len(added) <= len(before)


def test_no_grad_or_label_of_the_function_is_touched():
    x, w = Value(2, label="x"), Value(3, label="w")
    y = x * w
    ag.gradients(y, [x])[0].named("slope")
    assert (x.grad, w.grad, y.grad, w.label) == (0, 0, 0, "w")


def test_each_result_can_have_its_own_name():
    a, b = Value(1), Value(2)
    slopes = ag.gradients((a + b).sin(), [a, b, a])
    assert len(set(slopes)) == 3 and slopes[0] == slopes[1] == slopes[2] == ag.cos(3)


def test_inner_nodes_and_the_result_itself_can_be_asked_about():
    x = Value(3)
    h = x * x
    y = h * h + h
    assert [slope.data for slope in ag.gradients(y, iter([y, h, x, Value(1)]))] == [1, 19, 114, 0]
    assert ag.gradients(y, []) == []


@pytest.mark.parametrize(
    ("y", "xs", "message"),
    [
        (1.0, [Value(1)], "y to be a Value, got float"),
        (Value(1), Value(1), r"gradients\(y, \[x\]\)"),
        (Value(1), [2], "each of xs to be a Value, got int"),
    ],
)
def test_misuse_is_explained(y, xs, message):
    with pytest.raises(TypeError, match=message):
        ag.gradients(y, xs)
