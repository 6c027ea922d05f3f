"""Each loss and its gradient against the textbook formula, worked to 400 digits."""

import math

import mpmath
import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn


def assert_matches(loss, outputs, targets, formula, slopes):
    """Whether the targets are plain numbers or, as when compiled, Values."""
    with mpmath.workdps(400):
        exact = [mpmath.mpf(output) for output in outputs]
        expected = [float(number) for number in [formula(exact), *slopes(exact)]]
    for wrap in (float, Value):
        leaves = [Value(output) for output in outputs]
        result = loss(leaves, [wrap(target) for target in targets])
        result.backward()
        found = [result.data, *(leaf.grad for leaf in leaves)]
        assert found == pytest.approx(expected, rel=1e-14, abs=0)
    assert loss(np.array(outputs), np.array(targets)) == pytest.approx(expected[0], 1e-14, 0)


def test_squared_error():
    assert_matches(
        nn.squared_error,
        [0.25, 3.0],
        [1, -1],
        lambda y: ((y[0] - 1) ** 2 + (y[1] + 1) ** 2) / 2,
        lambda y: [y[0] - 1, y[1] + 1],
    )
    assert nn.squared_error(Value(3.0), 1.0).data == nn.squared_error([3], np.array(1)) == 2


def test_an_output_within_the_margin_is_no_error_and_others_count_in_full():
    assert_matches(
        lambda outputs, targets: nn.squared_error(outputs, targets, margin=0.2),
        [0.81, 0.19, 0.75, 0.5],
        [1, 0, 1, 0],
        lambda y: ((y[2] - 1) ** 2 + y[3] ** 2) / 2,
        lambda y: [0, 0, y[2] - 1, y[3]],
    )
    assert math.isnan(nn.squared_error(math.nan, 1, margin=0.2))


@pytest.mark.parametrize("logit", [-700, -40, -1.5, 0, 1e-9, 3, 40, 700])
@pytest.mark.parametrize("target", [0, 1, 0.25, 0.875])
def test_binary_cross_entropy(logit, target):
    def p(z):
        return 1 / (1 + mpmath.exp(-z[0]))

    assert_matches(
        nn.binary_cross_entropy,
        [logit],
        [target],
        lambda z: -target * mpmath.log(p(z)) - (1 - target) * mpmath.log(1 - p(z)),
        lambda z: [p(z) - target],
    )


@pytest.mark.parametrize("logits", [[1, 2, 3], [0, 0, 0], [45, -3, 1], [1000, 1700, 1001.5]])
@pytest.mark.parametrize("target", [[0], [1], [2], [1, 0, 0], [0, 1, 0], [0.125, 0.875, 0]])
def test_softmax_cross_entropy(logits, target):
    row = target if len(target) > 1 else [k == target[0] for k in range(3)]

    def pairs(z):
        return zip([mpmath.exp(x) / sum(map(mpmath.exp, z)) for x in z], row, strict=True)

    assert_matches(
        nn.softmax_cross_entropy,
        logits,
        target,
        lambda z: -sum(t * mpmath.log(p) for p, t in pairs(z)),
        lambda z: [p - t for p, t in pairs(z)],
    )


def test_an_evenly_spread_target():
    expected = math.log(math.e + math.e**3) - 2
    assert nn.softmax_cross_entropy([1, 3], [0.5, 0.5]) == pytest.approx(expected)


def test_infinite_logits_on_the_right_side_cost_nothing():
    assert nn.binary_cross_entropy([math.inf, -math.inf], [1, 0]) == 0
    assert nn.softmax_cross_entropy([2, -math.inf], 0) == 0
    assert nn.softmax_cross_entropy([2, -math.inf], [1, 0]) == 0


def test_a_value_that_names_no_class_gives_nan():
    assert math.isnan(nn.softmax_cross_entropy([Value(1), Value(2)], Value(2)).data)


def test_hinge():
    assert_matches(
        nn.hinge, [2, 0.25, 0.5], [1, 1, -1], lambda s: 2 - s[1] + s[2], lambda s: [0, -1, 1]
    )


@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "words"),
    [
        (nn.squared_error, [1, 2, 3], [1, 2], "3 output.*2 target"),
        (nn.squared_error, [], [], "0 output"),
        (nn.binary_cross_entropy, [1, 2], 1, "2 output.*1 target"),
        (nn.binary_cross_entropy, 1, -1, "from 0 to 1"),
        (nn.hinge, 1, 0, "-1 or 1"),
        (nn.softmax_cross_entropy, [1, 2, 3], 3, "class from 0 to 2"),
        (nn.softmax_cross_entropy, [1, 2, 3], -1, "class from 0 to 2"),
        (nn.softmax_cross_entropy, [1, 2, 3], 0.5, "class from 0 to 2"),
        (nn.softmax_cross_entropy, [1, 2, 3], [0, 1], "3 output.*2 target"),
        (nn.softmax_cross_entropy, [1, 2, 3], [0, 1, 1], "sum to 1"),
        (nn.softmax_cross_entropy, 1, 0, "binary_cross_entropy"),
    ],
)
def test_bad_targets_are_refused(loss, outputs, targets, words):
    with pytest.raises(ValueError, match=words):
        loss(outputs, targets)


def test_a_sigmoid_output_given_as_a_logit_is_pointed_out():
    with pytest.warns(UserWarning, match='output="linear"'):
        nn.binary_cross_entropy(nn.MLP(1, [1])([1]), 1)


@pytest.mark.parametrize(
    ("loss", "logits", "targets", "expected", "slopes"),
    [
        (nn.softmax_cross_entropy, [-math.inf, 1, 1], [0.0, 1.0, 0.0], math.log(2), [0, -0.5, 0.5]),
        (nn.softmax_cross_entropy, [-math.inf, 1, 1], [0.0, 0.5, 0.5], math.log(2), [0, 0, 0]),
        (nn.softmax_cross_entropy, [math.inf, 1, 1], [1.0, 0.0, 0.0], 0, [0, 0, 0]),
        (nn.softmax_cross_entropy, [-math.inf, 1, 1], [1.0], math.log(2), [0, -0.5, 0.5]),
        (nn.binary_cross_entropy, [math.inf, -math.inf], [1.0, 0.0], 0, [0, 0]),
        (nn.binary_cross_entropy, [math.inf, -math.inf], [0.0, 1.0], math.inf, [1, -1]),
    ],
)
def test_infinite_logits_when_the_targets_are_traced(loss, logits, targets, expected, slopes):
    for wrap in (lambda f: f, ag.jit):
        assert wrap(loss)(logits, targets) == pytest.approx(expected)
        assert wrap(ag.grad(loss))(logits, targets) == pytest.approx(slopes)


def test_the_slope_by_a_target_of_zero_is_kept():
    assert ag.grad(lambda t: nn.binary_cross_entropy(2.0, t))(0.0) == pytest.approx(-2)


@pytest.mark.parametrize("wrap", [Value, float])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_softmax_given_as_logits_is_pointed_out(wrap, by_hand):
    logits = [wrap(9.0), wrap(0.0), wrap(0.0)]
    powers = [ag.exp(logit) for logit in logits]
    shares = [power / sum(powers) for power in powers] if by_hand else ag.softmax(logits)
    with pytest.warns(UserWarning, match="not a softmax's"):
        nn.softmax_cross_entropy(shares, 0)


@pytest.mark.filterwarnings("error")
def test_logits_that_happen_to_sum_to_one_are_left_alone():
    for logits in [[1, 0, 0], [0.2, 0.3, 0.5], [Value(1.0) / 2, Value(1.0) / 2]]:
        assert nn.softmax_cross_entropy(logits, 0) > 0


def test_a_target_beyond_an_outputs_reach_is_pointed_out_in_a_loop_of_ones_own():
    for outputs, targets in [(Value(1.0).sigmoid(), 5.0), ([Value(1.0).tanh()] * 2, [0, -2])]:
        with pytest.warns(UserWarning, match='output="linear"') as caught:
            nn.squared_error(outputs, targets)
        assert caught[0].filename == __file__
