"""Code written for micrograd runs with only its imports changed, and gets the same numbers."""

import random

import pytest

import autograd_mini as ag
from autograd_mini.micrograd import MLP, Layer, Neuron, Value, draw_dot, engine, nn


def test_the_names_are_in_both_of_micrograds_places():
    assert engine.Value is Value is ag.Value
    assert (nn.Neuron, nn.Layer, nn.MLP) == (Neuron, Layer, MLP)


def test_random_seed_gives_the_weights_and_units_that_micrograd_has():
    random.seed(1337)
    draws = [random.uniform(-1, 1) for _ in range(10)]
    random.seed(1337)
    model = MLP(2, [3, 1])
    assert random.uniform(-1, 1) == draws[9]  # and nothing else was drawn
    expected = [*draws[0:2], 0, *draws[2:4], 0, *draws[4:6], 0, *draws[6:9], 0]
    assert [weight.data for weight in model.parameters()] == expected
    hidden = [max(0, 2 * draws[at] - draws[at + 1]) for at in (0, 2, 4)]
    assert 0 in hidden and any(hidden)
    output = sum(weight * h for weight, h in zip(draws[6:9], hidden, strict=True))
    assert model([Value(2.0), Value(-1.0)]).data == pytest.approx(output)


def test_nonlin_chooses_the_unit():
    assert [unit.nonlin for unit in Layer(2, 2, nonlin=False).neurons] == [False, False]
    unit = Neuron(nin=1)
    unit.w[0].data = -1
    assert unit.nonlin and unit([3.0]).data == 0
    unit.nonlin = False
    assert unit([3.0]).data == -3


def test_bad_sizes_are_refused():
    with pytest.raises(ValueError, match="at least one layer"):
        MLP(2, [])
    with pytest.raises(ValueError, match="at least 1"):
        Layer(2, 0)


def test_a_hinge_loop_learns_and_its_model_can_be_saved(tmp_path):
    random.seed(0)
    model, cases = MLP(2, [8, 1]), [([0, 0], -1), ([0, 1], 1), ([1, 0], 1), ([1, 1], -1)]
    for _ in range(200):
        loss = sum((1 + -label * model(list(map(Value, row)))).relu() for row, label in cases)
        model.zero_grad()
        loss.backward()
        for weight in model.parameters():
            weight.data -= 0.05 * weight.grad
    assert loss.data == 0
    ag.nn.save(tmp_path / "net.json", model)
    twin = MLP(2, [8, 1])
    ag.nn.load(tmp_path / "net.json", twin)
    assert twin.state_dict() == model.state_dict()


def test_draw_dot_is_our_picture_with_a_digraphs_render(tmp_path):
    y = (Value(1.0) * 2 + 1).relu()
    y.backward()
    picture = draw_dot(y, rankdir="TB")
    assert picture.source == ag.draw(y, direction="TB").dot
    assert picture.render(tmp_path / "v1.2") == str(tmp_path / "v1.2.svg")
    assert "grad 2" in (tmp_path / "v1.2.svg").read_text("utf-8")
    assert draw_dot(y, format="dot").render(tmp_path / "y").endswith("y.dot")
