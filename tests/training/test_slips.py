"""A loop written by hand hears of its slips from step(), and a correct one hears nothing."""

import copy
import pickle
from unittest import mock

import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim
from autograd_mini.training import slips

pytestmark = pytest.mark.filterwarnings("error")


def train(model, *optimizers, steps=3, loss=nn.squared_error):
    for _ in range(steps):
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss(model([0.5, -1.0]), 1.0).backward()
        for optimizer in optimizers:
            optimizer.step()


def fresh(model=None):
    model = model or nn.MLP(2, [3, 1], seed=0)
    return model, optim.SGD(model.parameters())


@pytest.mark.parametrize("slip", ["no backward", "zeroed too late", ".data", "rebuilt model"])
def test_a_step_that_no_gradient_has_reached(slip):
    model, optimizer = fresh()
    train(model, optimizer)
    optimizer.zero_grad()
    output = (fresh()[0] if slip == "rebuilt model" else model)([1, 2])
    if slip != "no backward":
        (Value(output.data) if slip == ".data" else output).backward()
    if slip == "zeroed too late":
        model.zero_grad()
    with pytest.warns(UserWarning, match="no gradient has reached") as caught:
        optimizer.step()
    assert caught[0].filename == __file__


def test_a_missing_value_in_the_data():
    model, optimizer = fresh()
    model([1.0, float("nan")]).backward()
    with pytest.warns(RuntimeWarning, match="missing values"):
        optimizer.step()


def test_a_model_that_lists_its_own_parameters_gets_the_same_care():
    class Listing(nn.MLP):
        def parameters(self):
            return [p for layer in self.layers for p in layer.parameters()]

    model, optimizer = fresh(Listing(2, [2, 1]))
    assert Value(0.0) not in model.parameters()
    model.layers[1] = nn.Layer(2, 1)
    with pytest.raises(ValueError, match="Make the optimiser again"):
        train(model, optimizer)


def test_a_loss_that_is_flat_is_no_slip():
    unit, optimizer = fresh(nn.Neuron(2, "linear", init=nn.constant(9)))
    train(unit, optimizer, loss=nn.hinge)
    nn.fit(unit, [[1, 1]], [1], loss=nn.hinge, optimizer=optimizer, epochs=2)
    assert unit.b.data == 9 and optimizer.steps == 5


@pytest.mark.parametrize("before", [0, 3, 100])
@pytest.mark.parametrize("part", ["layer", "bias"])
def test_a_part_replaced_after_the_optimiser_was_made(part, before):
    model, optimizer = fresh()
    train(model, optimizer, steps=before)
    if part == "layer":
        model.layers[1] = nn.Layer(3, 1)
    else:
        model.layers[1].neurons[0].b = Value(0.0)
    with pytest.raises(ValueError, match="Make the optimiser again"):
        train(model, optimizer, steps=2)
    assert optimizer.steps == before + (part == "bias")


def test_an_added_layer_needs_an_optimiser():
    model, optimizer = fresh()
    model.layers.append(nn.Layer(1, 1))
    with pytest.raises(ValueError, match="Make the optimiser again"):
        train(model, optimizer)
    train(model, optimizer, optim.Adam(model.layers[2].parameters()))


class Helper:
    def __init__(self):
        self.layer = nn.Layer(2, 2)


class Helped(nn.Neuron):
    def forward(self, row):
        return super().forward(self.helper.layer(row))


def test_a_layer_held_by_a_plain_object():
    model = Helped(2)
    model.helper = Helper()
    with pytest.raises(ValueError, match="y0.w0.*nn.Module"):
        train(*fresh(model))
    train(model, optim.SGD(model.parameters() + model.helper.layer.parameters()))


def test_a_tie_that_would_not_be_kept():
    unit = nn.Neuron(2)
    unit.w[1] = -unit.w[0]
    with pytest.raises(ValueError, match=r"computed before training.*forward\(\)"):
        train(*fresh(unit))


class Diarist(nn.MLP):
    """Keeps its inputs and every output, and a constant that it computed once."""

    def forward(self, row):
        self.inputs = [Value(x) for x in row]
        vars(self).setdefault("scale", ag.sqrt(Value(0.5)))
        vars(self).setdefault("outputs", []).append(super().forward(self.inputs) * self.scale)
        return self.outputs[-1]


def test_a_correct_loop_is_searched_rarely_and_survives_copying():
    model, optimizer = fresh(Diarist(2, [2, 1]))
    with mock.patch.object(slips, "_values_in", side_effect=slips._values_in) as search:
        train(model, optimizer, steps=255)
    assert 0 < search.call_count <= 16
    for twin in [copy.deepcopy((model, optimizer)), pickle.loads(pickle.dumps((model, optimizer)))]:
        train(*twin)
        assert twin[1].steps == 258


def test_a_loop_without_zero_grad_is_told_once():
    model, optimizer = fresh()
    with pytest.warns(UserWarning, match="pile up") as caught:
        for _ in range(5):
            nn.squared_error(model([0.5, -1.0]), 1.0).backward()
            optimizer.step()
    assert len(caught) == 1


@pytest.mark.parametrize("way", ["model", 0, 0.0, None, "times 0"])
def test_gradients_may_be_cleared_in_any_way_and_added_up_within_a_step(way):
    model, optimizer = fresh()
    for _ in range(3):
        for target in (0.0, 1.0):
            nn.squared_error(model([0.5, -1.0]), target).backward()
        optimizer.step()
        model([1.0, 1.0]).backward()  # as another optimiser's loss might
        if way == "model":
            model.zero_grad()
        else:
            for weight in model.parameters():
                weight.grad = weight.grad * 0 if way == "times 0" else way
    assert optimizer.steps == 3
