"""Training steps written by hand have the same effects compiled as uncompiled."""

import math
import random
import types

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim

pytestmark = pytest.mark.filterwarnings("error")


def close(got, expected):
    assert got == pytest.approx(expected, rel=1e-9, abs=1e-12)


def held(values):
    return [number for value in values for number in (value.data, value.grad)]


def test_the_two_moons_loop(python_runs):
    angles, labels = np.linspace(0, np.pi, 30), np.resize([1, -1], 30)
    points = np.stack([np.cos(angles) + (labels < 0), labels * (np.sin(angles) - 0.25)], axis=1)

    def train(wrap):
        model = nn.MLP(2, [8, 8, 1], "relu", "linear", seed=0)

        @wrap
        def step(k, batch=None):
            chosen = slice(None) if batch is None else np.random.permutation(30)[:batch]
            scores = [model(list(map(Value, point))) for point in points[chosen]]
            pairs = list(zip(labels[chosen], scores, strict=True))
            loss = sum((1 + -y * score).relu() for y, score in pairs) * (1.0 / len(pairs))
            loss += 1e-4 * sum(p * p for p in model.parameters())
            right = [(y > 0) == (score.data > 0) for y, score in pairs]
            model.zero_grad()
            loss.backward()
            for p in model.parameters():
                p.data -= (1.0 - 0.9 * k / 20) * p.grad
            return loss.data, sum(right) / len(right)

        return [number for k in range(20) for number in step(k)] + held(model.parameters())

    close(train(ag.jit), train(lambda f: f))
    assert len(python_runs) == 1


@pytest.mark.parametrize("make", [optim.Adam, lambda ps: optim.SGD(ps, momentum=0.9)])
@pytest.mark.parametrize("passed", [False, True])
def test_optimisers(make, passed, python_runs):
    def train(wrap):
        model = nn.MLP(2, [3, 1], seed=0)
        optimizer = make(model.parameters())

        @wrap
        def step(row, target, model=model, optimizer=optimizer):
            optimizer.zero_grad()
            loss = nn.squared_error(model(row), target)
            loss.backward()
            optimizer.step()
            optimizer.weight_decay = target / 100
            return loss

        snapshots, losses = [], []
        for k in range(12):
            optimizer.lr = 0.1 / (1 + k)
            loss = step([k / 5, 1.0], k % 2, *[model, optimizer] * passed)
            losses.append(loss.data)
            snapshots.append(optimizer.snapshot())
        assert repr(optimizer.steps) == "12"
        states = [x for _, state, _ in snapshots for row in state for x in row]
        return losses + states + held(model.parameters())

    close(train(ag.jit), train(lambda f: f))
    assert len(python_runs) <= 4


def test_a_language_model_with_adam_written_out(python_runs):
    def train(wrap):
        chance = random.Random(0)
        table = [[Value(chance.gauss(0, 1)) for _ in range(5)] for _ in range(5)]
        weights = [w for row in table for w in row]
        means, squares = [0.0] * 25, [0.0] * 25

        @wrap
        def step(tokens, count):
            loss, right = 0, 0
            for token, following in zip(tokens, tokens[1:], strict=False):
                logits = ag.take(table, token)
                largest = max(logit.data for logit in logits)
                shares = [(logit - largest).exp() for logit in logits]
                loss -= (ag.take(shares, following) / sum(shares)).log()
                right += max(range(5), key=lambda i: logits[i].data) == following
            loss.backward()
            for i, w in enumerate(weights):
                means[i] = 0.8 * means[i] + 0.2 * w.grad
                squares[i] = 0.9 * squares[i] + 0.1 * w.grad**2
                w.data -= 0.1 * means[i] / (1 - 0.8**count) / (squares[i] ** 0.5 + 1e-8)
                w.grad = 0
            return loss.data, right

        words = [[chance.randrange(5) for _ in range(4 + k % 2)] for k in range(40)]
        results = [step(word, count) for count, word in enumerate(words, 1)]
        assert {type(right) for _, right in results} == {int}
        return [*sum(results, ()), *means, *squares, *held(weights)]

    close(train(ag.jit), train(lambda f: f))
    assert len(python_runs) == 2


def accumulating(w, x):
    (w[0] * w[1] * x).backward()
    return w[0].grad


def twice(w, x):
    y = w[0] * w[1] * x
    y.backward(), y.backward()
    return y.grad


def several_steps(w, x):
    for _ in range(3):
        w[0].grad = w[1].grad = None
        ((w[0] * x + w[1] - 1) ** 2).backward()
        for p in w:
            p.data -= 0.1 * p.grad
    return (w[0] * x).data, w[1].data


def assigned_before_the_sweep(w, x):
    y = w[0] * w[0] * w[1]
    w[0].data += x - 1  # which is no change on the first call
    (y + w[0] * w[0]).backward()
    return y.data


def inner_gradients(w, x):
    leaf = Value(x)
    inner = leaf * w[0]
    (inner * inner).backward()
    (leaf * 2).backward()
    leaf.data += leaf.grad
    return leaf.grad, inner.grad, (leaf * w[1]).data, Value(3.0).grad


def clipped(w, x):
    w[0].grad = w[1].grad = 0
    (w[0] * w[1].data * x + w[1].detach() * w[1]).backward()
    norm = sum(p.grad**2 for p in w) ** 0.5
    for p in w:
        p.data = min(max(p.data - p.grad / max(norm, 1), -2), 2)
    return norm


def conditional(w, x):
    if x > w[0].data:
        w[0].data, w[1].data = x, 0.5
    return w[1].item()


def through_grad(w, x):
    w[0].data -= 0.1 * ag.grad(lambda v: (v * x - 1) ** 2)(w[0].data)
    return ag.gradients(w[0] * w[0] * w[1], w)[0].data


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    "step",
    [accumulating, twice, several_steps, assigned_before_the_sweep, inner_gradients, clipped,
     conditional, through_grad],
)  # fmt: skip
def test_data_and_grad(step, given, python_runs):
    ours, twins = [Value(0.5), Value(-1.5)], [Value(0.5), Value(-1.5)]
    compiled = ag.jit(step if given else lambda x: step(ours, x))
    for x in (1.0, 0.25, 2.0, -1.0, 0.5, 1.5):
        close(compiled(*[ours] * given, x), step(twins, x))
        close(held(ours), held(twins))
        ours[1].data = twins[1].data = twins[1].data + 0.125
    assert len(python_runs) <= 1 + (step is conditional)


@pytest.mark.parametrize("loss", [nn.hinge, nn.binary_cross_entropy, nn.softmax_cross_entropy])
def test_a_bad_target_is_refused_on_any_call(loss):
    w = [Value(1.0), Value(2.0)]
    step = ag.jit(lambda t: loss(w if loss is nn.softmax_cross_entropy else w[0], t).backward())
    step(1), step(1)
    before = held(w)
    with pytest.raises(ValueError, match="as the target"):
        step(2)
    assert held(w) == before


def test_a_function_that_raises_keeps_its_effects():
    w = Value(1.0)

    @ag.jit
    def halve():
        w.data /= 2
        if w.data < 0.1:
            raise StopIteration

    with pytest.raises(StopIteration):
        while True:
            halve()
    assert w.data == 1 / 16


def test_a_returned_loss_says_where_backward_belongs():
    w = Value(3.0)
    loss = ag.jit(lambda: w * w)()
    assert loss.data == loss.item() == 9 and type(loss.data) is float
    with pytest.raises(AttributeError, match="inside the compiled function"):
        loss.backward()


def test_a_refusal_changes_nothing():
    w, seen = Value(1.0), [0.0]

    @ag.jit
    def step(x):
        (w * x).backward()
        w.data, seen[0] = 7.0, x
        return math.exp(w.data * x)

    with pytest.raises(TypeError, match="ag.exp"):
        step(2.0)
    assert (w.data, w.grad, seen) == (1, 0, [0])


@pytest.mark.parametrize(
    "items",
    [
        [1, 5, 7],
        (Value(1.0), 2.0, Value(3.0)),
        [[Value(1.0), Value(2.0)], [Value(3.0), Value(4.0)], [Value(math.inf), Value(6.0)]],
        np.arange(12.0).reshape(3, 2, 2),
    ],
)
def test_take(items, python_runs):
    compiled = ag.jit(lambda index: ag.take(items, index))
    for index in (0, 1, 2, 1.0, np.int64(2), -1, -3):
        expected = np.vectorize(lambda x: x.data if isinstance(x, Value) else x)(items[int(index)])
        assert np.array_equal(compiled(index), expected)
    assert len(python_runs) == 2  # counting from the end is a second path
    for index in (3, -4, 0.5, math.nan):
        for function in (compiled, lambda index: ag.take(items, index)):
            with pytest.raises(IndexError, match="among 3"):
                function(index)


def test_take_from_uneven_items_and_its_gradient():
    rows = [[Value(2.0)], [Value(3.0), Value(0.0)]]
    compiled = ag.jit(lambda index: len(ag.take(rows, index)))
    assert [compiled(0), compiled(1), compiled(0)] == [1, 2, 1]
    slopes = ag.jit(ag.grad(lambda xs, index: ag.take([ag.sqrt(x) for x in xs], index)))
    assert [slopes([0.0, 4.0], 1), slopes([1.0, 0.0], 0)] == [[0, 0.25], [0.5, 0]]


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_between_calls(seed, python_runs):
    def world():
        state = types.SimpleNamespace(
            model=nn.MLP(2, [2, 1], seed=0), lr=0.1, shift=np.zeros(2), calls=0, mode="fit"
        )
        state.options, state.squash = {"decay": [0.0]}, ag.tanh

        def step(x, y):
            error = state.squash(state.model(list(state.shift + x))) - y
            state.calls += 1
            if state.mode == "fit":
                (error * error if error > -0.5 else -error).backward()
                for p in state.model.parameters():
                    p.data -= state.lr * p.grad + sum(state.options["decay"]) * p.data
            return error.data

        return state, step

    changes = [
        "s.lr = r / 5", "s.shift[0] = r", "s.shift = s.shift + r", "s.calls = 0",
        "s.mode = 'fit' if r > 0.3 else 'test'", "s.options['decay'].append(r / 100)",
        "s.options = {'decay': [r / 100]}", "s.squash = ag.sin if r > 0.5 else ag.tanh",
        "s.model.zero_grad()", "s.model.parameters()[0].data = r",
        "s.model.parameters()[1].grad = r",
        "s.model.layers[0].neurons[0].b = Value(r)", "s.model.layers[1] = nn.Layer(2, 1, seed=1)",
        "s.model.layers[0].neurons[1].w[0] = s.model.layers[0].neurons[0].w[0]",
    ]  # fmt: skip
    chance, (ours, step), (twin, plain) = random.Random(seed), world(), world()
    compiled = ag.jit(step)
    for _ in range(80):
        if chance.random() < 0.3:
            change, r = chance.choice(changes), chance.random()
            for s in (ours, twin):
                exec(change, globals(), {"s": s, "r": r})
        compiled._budget.debt = 0  # as after many calls, so that it never gives up tracing
        x, y = chance.uniform(-1, 1), chance.random()
        close(compiled(x, y), plain(x, y))
        close(held(ours.model.parameters()), held(twin.model.parameters()))
        assert ours.calls == twin.calls
    assert len(python_runs) < 40
