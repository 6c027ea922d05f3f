"""The networks of Rumelhart, Hinton and Williams (1986), against their equations and figures."""

from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import symmetry
from helpers.families import ANSWERS, encode
from helpers.family_net import RECIPES, FamilyNet, papers_error, train
from xor import SkipXor

import autograd_mini as ag
from autograd_mini import Value, nn, optim

BITS = list(product([0, 1], repeat=6))
SYMMETRIC = [int(row == row[::-1]) for row in BITS]
PAIRS, XOR = list(product([0, 1], repeat=2)), [0, 1, 1, 0]


def with_weights(model, *units):
    """Each unit is given as its weights and then its bias."""
    weights = [weight for unit in units for weight in unit]
    model.load_state_dict(dict(zip(model.state_dict(), weights, strict=True)))
    return model


def matrices(model, field="data"):
    return [
        np.array([[getattr(w, field) for w in (*unit.w, unit.b)] for unit in layer.neurons])
        for layer in model.layers
    ]


def by_hand(weights, rows, desired, margin=0):
    """The paper's forward and backward passes: E, and ∂E/∂w for each layer."""
    y, fed = np.array(rows, float), []
    for w in weights:
        fed.append(np.column_stack([y, np.ones(len(y))]))
        y = 1 / (1 + np.exp(-fed[-1] @ w.T))
    by_y = y - np.reshape(desired, y.shape)
    by_y[abs(by_y) <= margin] = 0
    error, by_w = (by_y**2).sum() / 2, []
    for w, below in zip(weights[::-1], fed[::-1], strict=True):
        by_x = by_y * y * (1 - y)
        by_w.insert(0, by_x.T @ below)
        by_y, y = (by_x @ w)[:, :-1], below[:, :-1]
    return error, by_w


@pytest.mark.parametrize("sizes", [[2, 1], [5, 1, 4, 3]])
@pytest.mark.parametrize("seed", range(3))
def test_backward_is_the_papers_equations(sizes, seed):
    model = nn.MLP(6, sizes, init=nn.uniform(2), seed=seed)
    desired = np.random.default_rng(seed).random((64, sizes[-1]))
    error = sum(nn.squared_error(model(row), d) for row, d in zip(BITS, desired, strict=True))
    error.backward()
    expected_error, expected = by_hand(matrices(model), BITS, desired)
    assert error.data == pytest.approx(expected_error, rel=1e-13)
    for ours, theirs in zip(matrices(model, "grad"), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-13)


def test_fit_by_default_is_the_papers_procedure():
    model = nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=1)
    weights, changes, errors = matrices(model), [0, 0], []
    for _ in range(100):
        error, slopes = by_hand(weights, BITS, SYMMETRIC)
        changes = [-0.1 * slope + 0.9 * last for slope, last in zip(slopes, changes, strict=True)]
        weights = [w + change for w, change in zip(weights, changes, strict=True)]
        errors.append(error)
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    history = nn.fit(model, BITS, SYMMETRIC, optimizer=optimizer, epochs=100)
    assert history.losses == pytest.approx(errors, rel=1e-10)
    for ours, theirs in zip(matrices(model), weights, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-9)


def test_the_printed_weights_of_figure_1_score_64():
    model = symmetry.published()
    outputs, symmetric = np.array(model.predict(BITS)), np.array(SYMMETRIC, bool)
    assert symmetric.sum() == 8
    assert outputs[symmetric] == pytest.approx(0.8813, abs=5e-5)
    assert outputs[~symmetric].max() == pytest.approx(0.1563, abs=5e-5)
    assert nn.squared_error(outputs, SYMMETRIC) == pytest.approx(0.3464, abs=5e-5)


def test_xor_with_one_hidden_unit_gives_the_printed_outputs():
    model = with_weights(SkipXor(), [-6.4, -6.4, 2.2], [-4.2, -4.2, -9.4, 6.3])
    assert model.predict(PAIRS) == pytest.approx([0.103, 0.877, 0.877, 0.109], abs=5e-4)


def test_xor_with_one_hidden_unit_learns_from_random_weights():
    solved = 0
    for seed in range(20):
        model = SkipXor(seed)
        optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
        nn.fit(model, PAIRS, XOR, optimizer=optimizer, epochs=5000, target_loss=0.01)
        solved += model.predict(PAIRS) == pytest.approx(XOR, abs=0.2)
    assert solved >= 19  # the paper's equations in NumPy solve 97% of 1,000 seeds, and miss seed 12


def test_the_stuck_xor_net_gives_the_printed_outputs():
    model = with_weights(nn.MLP(2, [2, 1]), [-2.0, 9.2, 2.0], [4.3, 8.8, -0.1], [-4.5, 5.3, -0.8])
    assert model.predict(PAIRS) == pytest.approx([0.096, 0.500, 0.898, 0.500], abs=5e-4)


def test_the_8_3_8_encoder_learns():
    model = nn.MLP(8, [3, 8], init=nn.uniform(0.3), seed=0)
    optimizer = optim.SGD(model.parameters(), lr=0.25, momentum=0.9)
    nn.fit(model, np.eye(8), np.eye(8), optimizer=optimizer, epochs=3000, target_loss=0.1)
    assert ((np.array(model.predict(np.eye(8))) > 0.5) == np.eye(8)).all()


def test_the_family_tree_net_has_630_weights_and_its_input_groups_merge():
    model = FamilyNet(RECIPES["wider start"], seed=0)
    before = model.state_dict()
    assert len(before) == 630
    row = [*np.eye(24)[3], *np.eye(12)[5]]
    loss = partial(papers_error, margin=0.2)
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    history = nn.fit(
        model, [row], [np.eye(24)[7]], optimizer=optimizer, loss=loss, epochs=500, target_loss=0
    )
    assert history.losses[-1] == 0
    moved = {name for name, weight in model.state_dict().items() if weight != before[name]}
    first_units = ("person.neurons[0]", "relation.neurons[0]")
    assert {name for name in moved if name.startswith(first_units)} == {
        "person.neurons[0].w[3]", "person.neurons[0].b",
        "relation.neurons[0].w[5]", "relation.neurons[0].b",
    }  # fmt: skip


def test_the_printed_family_tree_recipe_is_the_papers_equations():
    """So its failure to learn is the recipe's own, and not a slip in stating it."""
    recipe = RECIPES["printed"]._replace(sweeps=40)
    rows, desired = map(np.array, encode(ANSWERS))

    def layers(net):
        """The two input groups become one layer, with zeros where there is no link."""
        groups = [net.person, net.relation, net.central, net.answer, net.output]
        person, relation, *rest = matrices(SimpleNamespace(layers=groups))
        first = [np.insert(person, [24] * 12, 0, 1), np.insert(relation, [0] * 24, 0, 1)]
        return [np.vstack(first), *rest]

    weights, changes = layers(FamilyNet(recipe, seed=0)), [0] * 4
    links = [w != 0 for w in weights]
    for lr, momentum in [(0.005, 0.5)] * 20 + [(0.01, 0.9)] * 20:
        _, slopes = by_hand(weights, rows, desired, margin=0.2)
        changes = [
            -lr * slope + momentum * last for slope, last in zip(slopes, changes, strict=True)
        ]
        weights = [
            0.998 * (w + c) * link for w, c, link in zip(weights, changes, links, strict=True)
        ]
    for ours, theirs in zip(layers(train(recipe, ANSWERS, 0)), weights, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-10)


def test_an_iterative_net_receives_the_sum_of_its_unrolled_copies_gradients():
    def run(weights_at_each_step):
        a, b, c = 0.9, 0.2, 0.6
        for w in weights_at_each_step:
            a, b, c = map(ag.sigmoid, [w[0] * b, w[1] * a + w[2] * c, w[3] * b])
        nn.squared_error([a, b, c], [1, 0, 1]).backward()

    shared, *copies = ([Value(w) for w in (0.5, -1.0, 2.0, 0.25)] for _ in range(4))
    run([shared] * 3)
    run(copies)
    expected = [sum(weight.grad for weight in tied) for tied in zip(*copies, strict=True)]
    assert [weight.grad for weight in shared] == pytest.approx(expected, rel=1e-14)


def test_a_recurrent_net_learns_a_rule_that_holds_for_longer_sequences():
    class Recurrent(nn.Module):
        def __init__(self):
            self.cell = nn.Neuron(2, "linear", init=nn.uniform(0.3), seed=0)

        def forward(self, row):
            state = 0.0
            for x in row:
                state = self.cell([state, x])
            return state

    model, rows = Recurrent(), list(product([0, 1], repeat=3))
    nn.fit(model, rows, map(sum, rows), epochs=400, optimizer=optim.Adam(model.parameters(), 0.05))
    assert model.predict([[1, 0] * 10]) == pytest.approx([10], abs=1e-3)
