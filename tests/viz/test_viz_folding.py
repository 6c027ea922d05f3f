"""Large graphs fold into few boxes, truthfully, and say how to open them."""

import math
import re
import warnings

import pytest
from hypothesis import given, settings
from viz_support import XOR, arrows, boxes, graphs, plain_network, recurrence, xor_loss

import autograd_mini as ag
from autograd_mini import Value, graph, nn
from autograd_mini.viz import text
from autograd_mini.viz.graph.folding import BUDGET, DETAILS


def box_count(dot):
    return len(re.findall(r"^\tn\d+ \[", dot, re.M))


def opens_with(dot):
    return re.search(r"detail=&quot;(\w+)", dot)[1]


def test_xor_loss_shows_one_case_in_full_and_opens_to_all():
    loss = xor_loss()
    loss.backward()
    dot = ag.draw(loss).dot
    assert "Folded 49 Values into 20 boxes" in dot and box_count(dot) == 20
    assert boxes(dot)["3 more cases"][1:3] == ["27 Values", "and 9 shared"]
    assert boxes(dot)["E"][-2] == f"≈ {loss.data:.3f}"
    opened = ag.draw(loss, detail=opens_with(dot)).dot
    assert box_count(opened) == 49 and "Folded" not in opened


def test_each_detail_that_a_picture_suggests_shows_more():
    model = nn.MLP(2, [16, 16, 1], seed=0)
    loss = ag.mean(nn.squared_error(model([case / 100, 1]), 1) for case in range(100))
    dot = ag.draw(loss).dot
    assert boxes(dot)["h1: 16 units"][1] == "272 parameters,"
    assert ("h0: 16 units", "h1: 16 units", "256 edges") in arrows(dot)
    assert "99 more cases" in boxes(dot)
    units = ag.draw(loss, detail=opens_with(dot)).dot
    assert boxes(units)["h1[15]"][:2] == ["h1[15] = sigmoid(…)", "17 parameters"]
    case = ag.draw(loss, detail=opens_with(units)).dot
    assert "h1[15].w15" in boxes(case) and "too large to open" in case
    with pytest.raises(ValueError, match="7,238 boxes.*limit is 500"):
        ag.draw(loss, detail="values")


def test_a_network_written_with_operators_folds_into_layers():
    forward = plain_network(2, 12, 8, 3)
    rows = [[Value(case), Value(1)] for case in range(10)]
    loss = sum(sum((y - 1) ** 2 for y in forward(row)) * 0.5 for row in rows) / 10
    dot = ag.draw(loss).dot
    assert ("12 tanh units", "8 tanh units", "96 edges") in arrows(dot)
    assert {"2 inputs", "3 tanh units", "9 more terms"} <= boxes(dot).keys()


def test_the_units_of_one_case_are_not_taken_for_cases():
    dot = ag.draw(plain_network(2, 16, 16, 1)([0.5, 1.0])[0]).dot
    assert ("16 tanh units", "16 tanh units", "256 edges") in arrows(dot)
    assert "more term" not in dot


def test_weight_decay_does_not_hide_the_cases():
    model = nn.MLP(2, [16, 1], seed=0)
    error = sum(nn.squared_error(model(row), target) for row, target in XOR * 5)
    dot = ag.draw(error / 20 + 0.01 * sum(w * w for w in model.parameters())).dot
    assert {"19 more cases", "64 more terms"} <= boxes(dot).keys()


def test_the_case_that_holds_a_nan_is_the_one_drawn():
    w = Value(2, "w")
    with warnings.catch_warnings(action="ignore"):
        loss = sum((w * (-1 if n == 31 else n)).log().named(f"case{n}") for n in range(1, 50))
    assert boxes(ag.draw(loss).dot)["case31"][-1] == "NaN starts here"
    loss = sum(w * Value(math.nan if n == 31 else n, f"x{n}") for n in range(50))
    assert boxes(ag.draw(loss).dot)["x31"][-1] == "NaN starts here"


def test_a_nan_deep_in_a_chain_gets_a_box_of_its_own():
    with warnings.catch_warnings(action="ignore"):
        y = (recurrence(200) - 2).log().named("culprit")
    for _ in range(500):
        y = y.sin()
    assert boxes(ag.draw(y).dot)["culprit"][1:] == ["= NaN", "NaN starts here"]


def test_a_deep_chain_is_outlined_with_its_leaves_and_last_steps():
    y = recurrence(30_000).named("y")
    y.backward()
    picture = ag.draw(y)
    found = boxes(picture.svg)
    assert "Folded 90,002 Values" in picture.svg and len(found) == 7
    assert found["w"][:2] == ["w", "0.9"] and found["y"][-1] == "grad 1"


def test_many_leaves_and_many_roots_fold():
    assert "4,999 more terms" in boxes(ag.draw(ag.sum(Value(n) for n in range(5000))).dot)
    assert boxes(ag.draw([Value(n) for n in range(99)]).dot) == {
        "99 results": ["99 results", "0 to 98"]
    }


def test_arrows_too_long_to_lay_out_are_refused():
    with pytest.raises(ValueError, match="arrows are long"):
        ag.draw(recurrence(100), detail="values")


@settings(max_examples=60, deadline=None)
@given(graphs(300))
def test_any_graph_comes_within_the_budget(nodes):
    for roots in [nodes[-1:], nodes[::3], [sum(node.exp() for node in nodes[-9:]).sqrt()]]:
        roots[0].backward()
        size = len(graph.topological_order(roots))
        dot = ag.draw(roots).dot
        assert box_count(dot) <= BUDGET and len(arrows(dot)) <= 2 * BUDGET
        assert (box_count(dot) < size) == (f"Folded {size:,} Values" in dot)


@settings(max_examples=30, deadline=None)
@given(graphs(25))
def test_a_named_box_shows_the_same_numbers_at_every_detail(nodes):
    y = sum(nodes[-4:]) * 2
    y.backward()
    named = {f"n{index}": node.named(f"n{index}") for index, node in enumerate([*nodes, y])}
    for detail in DETAILS:
        found = boxes(ag.draw(y, detail=detail).dot)
        assert y.label in found
        for name in found.keys() & named.keys():
            node, lines = named[name], [line.removeprefix("= ") for line in found[name]]
            assert text.equals(node.data, 3, "") in lines
            gradient = f"grad {text.equals(node.grad, 3, '')}"
            assert node.grad is graph.UNREACHED or lines[-1] == gradient
