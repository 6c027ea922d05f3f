"""With no optimiser, fit learns ordinary data. With any, it reports a loss that explodes."""

import copy

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from autograd_mini import nn, optim

ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
X = np.linspace(0, 1, 50)


@pytest.mark.parametrize("seed", range(3))
def test_a_line(seed):
    nn.fit(unit := nn.Neuron(1, "linear", seed=seed), X, 2 * X + 1, epochs=100)
    assert list(unit.state_dict().values()) == pytest.approx([2, 1], abs=0.005)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_targets_that_were_not_standardised(activation):
    rows, targets = datasets.load_diabetes(return_X_y=True)
    scores = []
    for seed in range(10):
        known, new, answers, truth = train_test_split(scale(rows), targets, random_state=seed)
        model = nn.MLP(10, [8, 1], activation, "linear", seed=seed)
        nn.fit(model, known, answers, epochs=200)
        scores.append(1 - np.mean((model.predict(new) - truth) ** 2) / truth.var())
    assert np.mean(scores) > 0.25  # R², which is below 0 if the weights cannot grow enough


def test_xor_for_every_seed():
    for seed in range(20):
        nn.fit(model := nn.MLP(2, [4, 1], seed=seed), ROWS, XOR, epochs=2000, jit=True)
        assert model.predict(ROWS) == pytest.approx(XOR, abs=0.15)


@pytest.mark.parametrize(("cases", "epochs"), [(100, 1000), (1000, 1000), (100_000, 3)])
def test_more_rows_do_no_harm(cases, epochs):
    for seed in range(3):
        rows, labels = datasets.make_moons(cases, noise=0.1, random_state=seed)
        nn.fit(model := nn.MLP(2, [8, 1], seed=seed), rows, labels, epochs=epochs)
        assert np.mean(np.round(model.predict(rows)) == labels) > 0.98


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "leaky_relu", "softplus"])
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_held_out_accuracy(name, activation):
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    scores = []
    for seed in range(5):
        known, new, answers, truth = train_test_split(scale(rows), labels, random_state=seed)
        model = nn.MLP(rows.shape[1], [8, labels.max() + 1], activation, "linear", seed=seed)
        nn.fit(model, known, answers, loss=nn.softmax_cross_entropy, epochs=100, jit=True)
        scores.append(np.mean(np.argmax(model.predict(new), 1) == truth))
    assert np.mean(scores) > 0.95


@pytest.mark.parametrize("batch_size", [None, 1])
def test_calls_add_up_to_one_run(batch_size):
    model, history = nn.MLP(1, [2, 1], seed=0), nn.History()
    twin, start = copy.deepcopy(model), model.state_dict()
    for _ in range(3):
        nn.fit(model, X, X, epochs=1, batch_size=batch_size, history=history)
    assert nn.fit(twin, X, X, epochs=3, batch_size=batch_size) == history
    model.load_state_dict(start)
    assert nn.fit(model, X, X, epochs=3, batch_size=batch_size) == history


def test_a_new_task_is_learnt_as_fast_as_the_first():
    unit = nn.Neuron(1, "linear", seed=0)
    nn.fit(unit, X, 2 * X + 1, epochs=100_000)
    nn.fit(unit, X, 3 - 4 * X, epochs=100)
    assert list(unit.state_dict().values()) == pytest.approx([-4, 3], abs=0.01)


def test_the_reduction_changes_only_the_losses_reported():
    def losses(reduction):
        return nn.fit(nn.MLP(1, [2, 1], seed=0), X, X, epochs=5, reduction=reduction).losses

    assert losses("sum") == pytest.approx([50 * loss for loss in losses("mean")])


def descend(lr, epochs, targets=2 * X + 1, unit=None, **options):
    unit = unit or nn.Neuron(1, "linear", seed=0)
    optimizer = optim.SGD(unit.parameters(), lr=lr, momentum=0.9)
    return nn.fit(unit, X, targets, optimizer=optimizer, epochs=epochs, **options)


@pytest.mark.parametrize(
    ("lr", "epochs", "options"),
    [
        (0.1, 100, {}), (0.1, 6, {}), (0.1, 6, {"loss": lambda y, t: (y - t) ** 2}),
        (5, 20, {"reduction": "mean"}), (5, 1, {"batch_size": 1}),
    ],
)  # fmt: skip
def test_a_loss_that_explodes_but_stays_finite(lr, epochs, options):
    found = []
    for jit in (False, True):
        with pytest.raises(nn.DivergenceError, match="exploded") as caught:
            descend(lr, epochs, jit=jit, **options)
        found.append((caught.value.epoch, caught.value.history.epochs))
    assert found[0] == found[1] and found[0][0] < 6 and found[0][1] == epochs


def test_noise_plateaus_large_numbers_and_restarts_are_no_explosions():
    noise = np.random.default_rng(0).normal(size=50)
    assert descend(0.2, 30, noise, batch_size=1).epochs == 30
    assert descend(0, 3, 1e15 * X).epochs == 3
    assert descend(0, 3, loss=lambda y, t: 1e30 * (y - t) ** 2).epochs == 3
    unit = nn.Neuron(1, "linear", init=lambda *_: [2, 1 + 1e-12])
    optimizer = optim.Adam(unit.parameters(), lr=0.5, eps=1e-30)
    losses = nn.fit(unit, X, 2 * X + 1, optimizer=optimizer, epochs=2).losses
    assert losses[1] > 1e20 * losses[0]


def test_a_callback_may_ask_to_be_called_less_often():
    def callback(history):
        calls.append(history.epochs)

    callback.every, calls = 4, []
    assert descend(0.001, 10, callback=callback, jit=True) == descend(0.001, 10, jit=True)
    assert len(calls) < 10 == calls[-1] and max(np.diff([0, *calls])) <= 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("held", [np.asarray, np.ndarray.tolist])
def test_a_column_that_would_swamp_the_rest_is_pointed_out(held):
    def fit(rows, optimizer=lambda _: None):
        unit = nn.Neuron(rows.shape[1], seed=0)
        nn.fit(unit, held(rows), [1] * len(rows), epochs=1, optimizer=optimizer(unit.parameters()))

    wine = datasets.load_wine().data[:20]
    with pytest.warns(UserWarning, match="column 12 of the rows reaches 1680"):
        fit(wine)
    fit(wine, optim.Adam)
    for rows in (scale(wine), wine[:, 12:], datasets.load_digits().data[:20]):
        fit(rows)
