"""The update rules against their published equations."""

import math

import pytest

import autograd_mini as ag
from autograd_mini import Value, optim


def descend(optimizer):
    """One step on w⁴/4, whose slope is w³."""
    [weight] = optimizer.parameters
    optimizer.zero_grad()
    (weight**4 / 4).backward()
    optimizer.step()
    return weight.data


@pytest.mark.parametrize("shrink", [0, 0.002])
def test_sgd_is_the_papers_rule_even_when_its_settings_change(shrink):
    optimizer = optim.SGD([Value(1.5)], weight_decay=shrink)
    w, delta = 1.5, 0.0
    for sweep in range(60):
        epsilon, alpha = (0.005, 0.5) if sweep < 20 else (0.01, 0.9)
        optimizer.lr, optimizer.momentum = epsilon, alpha
        delta = -epsilon * w**3 + alpha * delta
        w += delta
        w -= shrink * w
        assert descend(optimizer) == pytest.approx(w, abs=1e-14)
    assert optimizer.steps == 60


def test_sgd_has_no_momentum_unless_asked():
    optimizer = optim.SGD([Value(1.0)], lr=0.5)
    assert [descend(optimizer), descend(optimizer)] == [0.5, 0.5 - 0.5**4]


@pytest.mark.parametrize(
    "settings", [{}, {"lr": 0.1, "beta1": 0.5, "beta2": 0.9, "eps": 0.01, "weight_decay": 0.01}]
)
def test_adam_is_algorithm_1_of_kingma_and_ba(settings):
    optimizer = optim.Adam([Value(1.5)], **settings)
    alpha, beta1, beta2, epsilon, shrink = settings.values() or (0.001, 0.9, 0.999, 1e-8, 0)
    theta, m, v = 1.5, 0.0, 0.0
    for t in range(1, 101):
        g = theta**3
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g**2
        m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
        theta = (theta - alpha * m_hat / (math.sqrt(v_hat) + epsilon)) * (1 - shrink)
        assert descend(optimizer) == pytest.approx(theta, abs=1e-14)


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
def test_a_rule_gives_the_same_bits_on_values(kind):
    settings = kind([Value(0.0)], weight_decay=0.1).settings()
    state = [0.25] * kind.state_size
    weight, new_state = kind.update(1.5, -0.3, state, 3.0, **settings)
    traced, traced_state = kind.update(
        Value(1.5), Value(-0.3), [*map(Value, state)], Value(3.0),
        **{name: Value(setting) for name, setting in settings.items()},
    )  # fmt: skip
    assert [value.data for value in (traced, *traced_state)] == [weight, *new_state]


def test_a_users_own_rule():
    class SignDescent(optim.Optimizer):
        @staticmethod
        def update(weight, gradient, state, step, lr):
            return weight - lr / step * ag.where(gradient > 0, 1, -1), []

    optimizer = SignDescent([Value(3.0)], lr=1)
    assert [descend(optimizer), descend(optimizer)] == [2, 1.5]
    assert repr(optimizer) == "SignDescent(1 parameters, lr=1.0)"


def test_equal_weights_are_not_mistaken_for_tied_ones():
    a, b = Value(1.0), Value(1.0)
    assert len(optim.SGD(iter([a, b, a])).parameters) == 2


def test_ctrl_c_in_the_middle_of_a_step_finishes_it():
    class Interrupting(list):
        armed = True

        def __setitem__(self, *arguments):
            if self.armed:
                self.armed = False
                raise KeyboardInterrupt
            super().__setitem__(*arguments)

    optimizer = optim.SGD([Value(1.0)], lr=0.5)
    optimizer.state = Interrupting(optimizer.state)
    with pytest.raises(KeyboardInterrupt):
        descend(optimizer)
    assert optimizer.snapshot() == ([0.5], [[-0.5]], 1)


@pytest.mark.parametrize(
    ("parameters", "error"),
    [([], ValueError), ([1.0], TypeError), (Value(1.0), TypeError), ([-Value(1.0)], ValueError)],
)
def test_only_leaves_can_be_trained(parameters, error):
    with pytest.raises(error, match="parameter"):
        optim.SGD(parameters)


@pytest.mark.parametrize(
    ("kind", "name", "setting"),
    [
        (optim.SGD, "lr", -1), (optim.SGD, "lr", math.nan), (optim.SGD, "lr", "0.1"),
        (optim.SGD, "momentum", 1), (optim.SGD, "weight_decay", 2),
        (optim.Adam, "beta2", 1), (optim.Adam, "eps", 0),
    ],
)  # fmt: skip
def test_bad_settings_are_refused_whenever_they_are_set(kind, name, setting):
    with pytest.raises((TypeError, ValueError), match=name):
        kind([Value(1.0)], **{name: setting})
    optimizer = kind([Value(1.0)])
    with pytest.raises((TypeError, ValueError), match=name):
        setattr(optimizer, name, setting)
    assert optimizer.settings() == kind([Value(1.0)]).settings()
