"""Nothing is left untrained in silence, and a correct program hears nothing."""

import functools
import random

import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim

ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
pytestmark = pytest.mark.filterwarnings("error")


class Wired(nn.Module):
    """Two layers, joined in whatever way a test chooses."""

    def __init__(self, wiring):
        self.hidden, self.top, self.wiring = nn.Layer(2, 2, seed=0), nn.Neuron(2, seed=1), wiring

    def forward(self, row):
        return self.top(self.wiring(self, self.hidden(row)))


def assert_refused(model, words, **options):
    before, history = model.state_dict(), nn.History()
    with pytest.raises(ValueError, match=words):
        nn.fit(model, ROWS, XOR, epochs=3, batch_size=1, history=history, **options)
    assert before.items() <= model.state_dict().items() and history.epochs == 0


def replace_a_layer(model):
    model.layers[1] = nn.Layer(3, 1)


def add_a_layer(model):
    model.layers.append(nn.Layer(1, 1))


def replace_a_bias(model):
    model.layers[1].neurons[0].b = Value(0.0)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("change", [replace_a_layer, add_a_layer, replace_a_bias])
def test_a_model_changed_after_its_optimiser_was_made(change, jit):
    model = nn.MLP(2, [3, 1])
    optimizer = optim.SGD(model.parameters())
    change(model)
    assert_refused(model, "Make the optimiser again", optimizer=optimizer, jit=jit)


def test_a_replaced_layer_is_noticed_whatever_list_the_optimiser_was_given():
    model = nn.MLP(2, [3, 1])
    optimizer = optim.SGD(iter(model.parameters()[2:]))
    replace_a_layer(model)
    assert_refused(model, "Make the optimiser again", optimizer=optimizer)


@pytest.mark.parametrize("jit", [False, True])
def test_a_layer_replaced_by_a_callback_is_trained_or_refused(jit):
    def replace(history):
        if history.epochs == 1:
            replace_a_layer(model)
            starts.append(model.layers[1].state_dict())

    model, starts = nn.MLP(2, [3, 1]), []
    nn.fit(model, ROWS, XOR, epochs=3, callback=replace, jit=jit)
    assert model.layers[1].state_dict().items().isdisjoint(starts[0].items())
    optimizer = optim.SGD(model.parameters())
    with pytest.raises(ValueError, match="Make the optimiser again"):
        nn.fit(model, ROWS, XOR, optimizer=optimizer, epochs=3, callback=replace, jit=jit)


@pytest.mark.parametrize("wrap", [float, Value])
def test_a_loss_cut_off_from_the_weights(wrap):
    assert_refused(nn.MLP(2, [3, 1]), r"\.data", loss=lambda y, t: wrap((y.data - t) ** 2))


@pytest.mark.parametrize("jit", [False, True])
def test_weights_out_of_the_models_sight(jit):
    class Helper:
        layer, gain = nn.Layer(2, 2), Value(2.0)

    assert_refused(Wired(lambda _, h: Helper.layer(h)), "y0.w0.*nn.Module", jit=jit)
    assert_refused(Wired(lambda _, h: [h[0] * Helper.gain, h[1]]), "a Value of 2", jit=jit)


@pytest.mark.parametrize("jit", [False, True])
def test_weights_made_while_the_model_runs(jit):
    def lazily(model, h):
        return [h[0] * vars(model).setdefault("gain", Value(2.0)), h[1]]

    assert_refused(Wired(lambda _, h: nn.Layer(2, 2)(h)), "in __init__", jit=jit)
    assert_refused(Wired(lazily), "in __init__", jit=jit)


@pytest.mark.parametrize("jit", [False, True])
def test_a_tie_that_would_not_be_kept(jit):
    unit = nn.Neuron(2)
    unit.w[1] = -unit.w[0]
    assert_refused(unit, r"computed before training.*forward\(\)", jit=jit)


def test_a_layer_cut_off_from_the_loss_is_pointed_out():
    model = Wired(lambda _, h: [y.data for y in h])
    before = model.hidden.state_dict()
    with pytest.warns(UserWarning, match=r"get no gradient.*hidden\[0\].w0") as caught:
        nn.fit(model, ROWS, XOR, epochs=2)
    assert model.hidden.state_dict() == before and caught[0].filename == __file__


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("model", [nn.Neuron(2, "step"), nn.MLP(2, [3, 1], "step")])
def test_weights_behind_a_step_are_pointed_out(model, jit):
    with pytest.warns(UserWarning, match=r"a step has no slope.*from (y|h0)\.w0 on"):
        nn.fit(model, ROWS, XOR, epochs=2, jit=jit)


def carry_state(model, h):
    before, model.state = getattr(model, "state", [0.0, 0.0]), [(y * 2).detach() for y in h]
    return [a + b for a, b in zip(h, before, strict=True)]


TEMPERATURE = Value(2.0)
CORRECT = {
    "an idle layer": lambda _, h: [1.0, 2.0],
    "an idle layer and noise": lambda _, h: [random.random() < 0.5, 2.0],
    "detached": lambda _, h: [y.detach() for y in h],
    "a detached weight": lambda model, h: [h[0] * model.top.b.detach(), h[1]],
    "a detached setting": lambda _, h: [y / TEMPERATURE.detach() for y in h],
    "constants": lambda _, h: [h[0] * Value(2.0, "two"), h[1] + Value(0.0)],
    "steps": lambda _, h: [ag.step(y - 0.5) for y in h],
    "carried state": carry_state,
}


@pytest.mark.parametrize("wiring", CORRECT)
def test_correct_models_hear_nothing(wiring):
    random.seed(0)
    model = Wired(CORRECT[wiring])
    optimizer = optim.SGD(model.parameters())
    for _ in range(2):
        assert nn.fit(model, ROWS, XOR, optimizer=optimizer, epochs=30).epochs == 30


def test_a_loss_may_have_weights_of_its_own_or_nothing_left_to_learn():
    model, scale = nn.Neuron(2, "linear", init=nn.constant(1)), Value(1.0)
    nn.fit(model, ROWS, [1] * 4, loss=lambda y, t: max(0, 0.5 - y * t), epochs=2)
    optimizer = optim.SGD([*model.w, scale])
    nn.fit(model, ROWS, XOR, optimizer=optimizer, loss=lambda y, t: (scale * y - t) ** 2, epochs=1)
    assert scale.data != 1 == model.b.data


def test_tokens_that_are_seen_late_or_never_are_no_fault():
    class Lookup(nn.Module):
        def __init__(self):
            self.table = nn.Embedding(200, 1, seed=0)

        def forward(self, row):
            return self.table(row[0])

    for seed in range(3):
        assert nn.fit(Lookup(), range(150), range(150), epochs=1, seed=seed).epochs == 1


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (nn.Neuron(2), nn.squared_error),
        (nn.Layer(2, 1, "tanh"), nn.squared_error),
        (nn.MLP(2, [2, 1]), functools.partial(nn.squared_error, margin=0.2)),
        (Wired(lambda _, h: h), nn.squared_error),
    ],
)
def test_targets_out_of_reach_draw_one_alert(model, loss, jit):
    with pytest.warns(UserWarning, match='row 1, column 0 is 5.0.*output="linear"') as caught:
        nn.fit(model, ROWS, [0, 5, 5, 10], loss=loss, epochs=2, jit=jit)
    assert [warning.filename for warning in caught] == [__file__]


def test_only_the_targets_of_bounded_outputs_count():
    layer = nn.Layer(2, 2)
    layer.neurons[0].activation = "linear"
    loss = functools.partial(nn.squared_error, margin=0.2)
    assert nn.fit(layer, ROWS, [[9, 1.1]] * 4, loss=loss, epochs=1).epochs == 1
