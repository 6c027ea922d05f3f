"""Mistakes that students make get a message that says what to write instead."""

import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim

x, model = Value(2.0), nn.MLP(1, [1])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: setattr(x, "data", x - 0.1), r"w\.data - 0\.1"),
        (lambda: ag.exp([x, x]), "one at a time"),
        (lambda: x.log(2), r"Value\.log"),
        (lambda: int(x), r"v\.data"),
        (lambda: round(x, 2), r"round\(v\.data, 2\)"),
        (lambda: x ^ 2, r"x \*\* 2"),
        (lambda: 2 ^ x, r"x \*\* 2"),
        (lambda: ag.grad(x * x, x), r"ag\.gradients"),
        (lambda: nn.save(model, "net.json"), "path comes first"),
        (lambda: setattr(optim.SGD([x]), "learning_rate", 5), "lr=0.1.*no setting"),
    ],
)
def test_the_error_gives_advice(mistake, message):
    with pytest.raises((TypeError, AttributeError), match=message):
        mistake()


@pytest.mark.parametrize("indent", ["", " "])
@pytest.mark.parametrize(
    "update", ["p -= 0.1 * p.grad", "p = p - 0.1 * p.grad", "p = p + -p.grad; p.grad = 0"]
)
def test_an_update_that_would_be_lost_is_refused(update, indent):
    loop = f"for p in model.parameters(): {update}"
    with pytest.raises(TypeError, match=r"p\.data -= 0\.1 \* p\.grad"):
        exec(f"def f():\n {loop}\nf()" if indent else loop, {"model": model})


def test_moved_copies_of_the_weights_can_be_made():
    moved = []
    for p in model.parameters():
        p = p - 0.1 * p.grad
        moved.append(p)
    assert moved == [p - 0.1 * p.grad for p in model.parameters()]


def test_a_search_finds_the_weight_itself():
    net = nn.MLP(2, [4, 3, 1])
    frozen, weights = [*net.layers[0].parameters()], [*net.parameters()]
    assert len([p for p in weights if p not in frozen]) == 19
    assert weights.index(weights[-1]) == 30 and weights[-1] == weights[2] == 0


def test_other_uses_of_plus_equals_work():
    w, total = Value(2.0), model.parameters()[-1]
    total += 1.0  # a sum that starts from a bias
    total += w
    assert total.data == 3


def test_ones_own_value_can_be_replaced():
    w = Value(2.0)
    (w * w).backward()
    w -= 0.25 * w.grad
    assert w.data == 1


def test_habits_from_other_engines():
    a = Value(3.0)
    y = a * a + 1
    y.backward()
    assert y.item() == 10 and [node.data for node in y._prev] == [9]
    a.grad = None
    y.backward()
    assert a.grad == 6


def test_a_computed_starting_weight_draws_a_warning():
    class Scaled(nn.Module):
        def __init__(self):
            self.w = [Value(1.0) * 0.1]

    with pytest.warns(UserWarning, match=r"computed Value, w\[0\]"):
        assert Scaled().parameters() == []


def test_softmax_invents_no_leaf():
    [share] = ag.softmax([x])
    assert share.data == 1 and any(operand is x for operand in share.operands)
    assert ag.gradients(share, [x])[0].data == 0
