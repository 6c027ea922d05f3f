"""The uncompiled fit: its arithmetic, its batches, and every way in which it can stop."""

import functools
import io
import itertools
import math
import random
import signal
import sys
import tracemalloc
import warnings
from collections import Counter

import numpy as np
import pytest
from matplotlib.figure import Figure

from autograd_mini import Value, nn, optim
from autograd_mini.training import fit as training
from autograd_mini.training.epochs import _mix, shuffle_key

fit = functools.partial(nn.fit, jit=False)
ROWS = [[math.sin(k), math.cos(3 * k)] for k in range(70)]
TARGETS = [float(a * b > 0) for a, b in ROWS]


def fresh(kind=optim.Adam):
    model = nn.MLP(2, [3, 1], seed=0)
    return model, kind(model.parameters(), lr=0.05)


def train(model, optimizer, epochs, **options):
    return fit(model, ROWS, TARGETS, optimizer=optimizer, epochs=epochs, **options)


@pytest.mark.parametrize("batch_size", [None, 1, 33, 1000])
@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_fit_is_the_hand_written_loop(batch_size, reduction):
    model, optimizer = fresh(optim.SGD)
    expected, size = [], batch_size or 70
    for _ in range(3):
        order = sorted(range(70), key=lambda index: shuffle_key(5, optimizer.steps, index))
        expected.append(0.0)
        for batch in [order[start : start + size] for start in range(0, 70, size)]:
            optimizer.zero_grad()
            loss = sum((model(ROWS[index]) - TARGETS[index]) ** 2 / 2 for index in batch)
            (loss / len(batch) if reduction == "mean" else loss).backward()
            optimizer.step()
            expected[-1] += loss.data / (70 if reduction == "mean" else 1)
    ours, its_optimizer = fresh(optim.SGD)
    ours([1, 1]).backward()  # a stale gradient must not count
    history = train(ours, its_optimizer, 3, batch_size=batch_size, reduction=reduction, seed=5)
    assert history.losses == pytest.approx(expected, rel=1e-12)
    assert ours.state_dict() == pytest.approx(model.state_dict(), rel=1e-10)
    assert its_optimizer.steps == optimizer.steps
    assert not any(parameter.grad for parameter in ours.parameters())


def visits(**options):
    seen = []

    def loss(output, target):
        seen.append(int(target))
        return output

    fit(nn.Neuron(1, seed=0), range(10), range(10), loss=loss, epochs=2, **options)
    return seen[:10], seen[10:]


def test_each_epoch_sees_every_case_once_in_an_order_set_by_the_seed():
    before = random.getstate()
    first, second = visits(batch_size=4, seed=1)
    assert sorted(first) == sorted(second) == list(range(10)) and first != second
    assert visits(batch_size=4, seed=1) == (first, second) != visits(batch_size=4, seed=2)
    assert visits(batch_size=4, seed=None) != visits(batch_size=4, seed=None)
    assert visits(seed=1) == (list(range(10)),) * 2
    assert random.getstate() == before


def test_shuffle_keys_are_splitmix64_uniform_and_the_same_on_arrays():
    assert _mix(0) == 0xE220A8397B1DCDAF  # splitmix64's first output from seed 0
    steps, index = np.arange(4800, dtype=np.uint64)[:, None], np.arange(4, dtype=np.uint64)
    keys = shuffle_key(2**70 + 3, steps, index)
    assert keys[77].tolist() == [shuffle_key(2**70 + 3, 77, row) for row in range(4)]
    counts = Counter(map(tuple, keys.argsort().tolist()))
    chi_squared = sum((count - 200) ** 2 / 200 for count in counts.values())
    assert len(counts) == 24 and chi_squared < 49.7  # the 0.1% point for 23 degrees of freedom


def test_it_stops_at_the_first_epoch_that_meets_the_target():
    losses = train(*fresh(), 12).losses
    target = losses[7]
    count = next(epoch for epoch, loss in enumerate(losses, 1) if loss <= target)
    model, optimizer = fresh()
    assert train(model, optimizer, 10**12, target_loss=target).losses == losses[:count]
    assert optimizer.steps == count > 1


@pytest.mark.parametrize(("reduction", "divisor"), [("sum", 1), ("mean", 2)])
def test_validation_is_measured_after_each_epoch_and_never_trained_on(reduction, divisor):
    (model, optimizer), held_out, expected = fresh(), ([[1, 2], [3, 4]], [0, 1]), []

    def measure(history):
        a, b = model.predict(held_out[0])
        expected.append((a**2 + (b - 1) ** 2) / 2 / divisor)

    history = train(model, optimizer, 3, validation=held_out, callback=measure, reduction=reduction)
    assert history.validation_losses == pytest.approx(expected) and len(expected) == 3
    assert history.losses == train(*fresh(), 3, reduction=reduction).losses


def test_a_callback_can_change_settings_and_a_history_can_be_continued():
    model, optimizer = fresh()

    def schedule(history):
        optimizer.lr = 0.05 if history.epochs < 2 else 0.01

    expected = train(model, optimizer, 4, callback=schedule, batch_size=16)
    model, optimizer = fresh()
    history = train(model, optimizer, 2, batch_size=16)
    optimizer.lr = 0.01
    train(model, optimizer, 2, batch_size=16, history=history, validation=(ROWS, TARGETS))
    assert history.losses == expected.losses
    assert list(map(math.isnan, history.validation_losses)) == [True, True, False, False]


@pytest.mark.parametrize(("answer", "epochs"), [(True, 1), (np.True_, 1), (None, 3), (12, 3)])
def test_a_callback_stops_the_run_with_true(answer, epochs):
    assert train(*fresh(), 3, callback=lambda history: answer).epochs == epochs


def test_only_the_optimisers_parameters_move():
    model, _ = fresh()
    before = model.state_dict()
    train(model, optim.SGD(model.layers[1].parameters()), 2)
    assert all(
        (w != before[name]) == ("layers[1]" in name) for name, w in model.state_dict().items()
    )


def test_a_subclass_may_override_step():
    class Clipped(optim.SGD):
        def step(self):
            for parameter in self.parameters:
                parameter.grad = min(max(parameter.grad, -1), 1)
            super().step()

    model = nn.Neuron(1, "linear", init=nn.constant(0))
    fit(model, [1], [100], optimizer=Clipped(model.parameters(), lr=0.5), epochs=2)
    assert model.state_dict() == {"w[0]": 1, "b": 1}


@pytest.mark.parametrize(
    ("loss", "outputs", "target"),
    [
        (nn.binary_cross_entropy, 1, lambda a, b: a > b),
        (nn.hinge, 1, lambda a, b: 1 if a > b else -1),
        (nn.softmax_cross_entropy, 2, lambda a, b: int(a > b)),
        (nn.softmax_cross_entropy, 2, lambda a, b: [a <= b, a > b]),
    ],
)
def test_each_loss_learns_a_dividing_line(loss, outputs, target):
    rows = [row for row in ROWS if abs(row[0] - row[1]) > 0.3]
    model = nn.MLP(2, [outputs], output="linear", seed=0)
    fit(model, rows, [target(*row) for row in rows], loss=loss, epochs=15)
    guesses = [(y > 0) if outputs == 1 else (y[1] > y[0]) for y in model.predict(rows)]
    assert guesses == [a > b for a, b in rows]


@pytest.mark.parametrize("action", ["ignore", "error"])
def test_divergence_names_the_epoch_and_leaves_the_last_finite_weights(action):
    w, epoch = 1.0, 1  # on one case of x = 0, each update multiplies the bias by 1 - lr
    while math.isfinite(w * w):
        w, epoch = w - 1e6 * w, epoch + 1
    model = nn.Neuron(1, "linear", init=nn.constant(1))
    optimizer = optim.SGD(model.parameters(), lr=1e6)
    with warnings.catch_warnings(action=action), pytest.raises(ArithmeticError) as caught:
        fit(model, [0], [0], optimizer=optimizer, epochs=1000)
    assert f"epoch {epoch}:" in str(caught.value) and caught.value.epoch == epoch
    assert model.b.data == w and optimizer.steps == caught.value.history.epochs == epoch - 1


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
def test_an_infinite_gradient_under_a_finite_loss_undoes_only_its_own_step(kind):
    (model, optimizer), snapshots = fresh(kind), []

    def loss(output, target):
        snapshots.append(optimizer.snapshot())
        return output if len(snapshots) < 75 else (output - output.data).sqrt()

    with warnings.catch_warnings(action="ignore"), pytest.raises(nn.DivergenceError, match="h 2"):
        train(model, optimizer, 5, loss=loss, batch_size=1)
    assert optimizer.snapshot() == snapshots[-1] and optimizer.steps == 74


def test_ctrl_c_anywhere_leaves_a_run_that_resumes_exactly():
    """Interrupt at each of the lines that the trainer and the optimiser run, in turn."""

    def run(model, optimizer, history):
        options = {"optimizer": optimizer, "history": history, "batch_size": 2}
        fit(model, [1, 2, 3], [0, 1, 0], epochs=2 - history.epochs, **options)
        return optimizer.snapshot(), history.losses

    def start():
        model = nn.Neuron(1, seed=0)
        return model, optim.Adam(model.parameters()), nn.History()

    def trace(frame, event, argument):
        nonlocal left
        if event == "line" and (left := left - 1) == 0:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.endswith(("epochs.py", "optim.py")) else None

    expected, previous = run(*start()), sys.gettrace()
    for line in itertools.count(1):
        left, parts = line, start()
        sys.settrace(trace)
        try:
            run(*parts)
        except KeyboardInterrupt:
            assert parts[1].steps == 2 * parts[2].epochs
        finally:
            sys.settrace(previous)
        assert run(*parts) == expected
        if left > 0:
            break
    assert line > 200


def test_an_error_in_a_users_loss_is_raised_and_undoes_the_epoch():
    (model, optimizer), weights = fresh(), iter([1.0] * 100)
    with pytest.raises(RuntimeError, match="StopIteration"):
        train(model, optimizer, 5, loss=lambda y, target: next(weights) * y, batch_size=10)
    assert optimizer.steps == 7


def test_the_interrupt_carries_the_history():
    def interrupt(history):
        if history.epochs == 2:
            signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt) as caught:
        train(*fresh(), 5, callback=interrupt)
    assert caught.value.history == train(*fresh(), 2)


def test_memory_does_not_grow_with_the_batch():
    def peak(batch_size):
        model, rows, targets = fresh()[0], ROWS * 20, TARGETS * 20
        tracemalloc.start()
        fit(model, rows, targets, epochs=1, batch_size=batch_size)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(1400) < 1.2 * peak(70)


@pytest.mark.parametrize(
    ("place", "delay", "progress", "shown"),
    [
        ("terminal", 0, None, True), ("notebook", 0, None, True), ("pipe", 0, None, False),
        ("terminal", 60, None, False), ("terminal", 0, False, False), ("pipe", 0, True, True),
    ],
)  # fmt: skip
def test_the_bar_shows_on_long_runs_where_someone_is_watching(
    place, delay, progress, shown, monkeypatch
):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(training, "BAR_DELAY_SECONDS", delay)
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    if place != "notebook":
        monkeypatch.delitem(sys.modules, "ipykernel")
    history = train(*fresh(), 3, progress=progress)
    text = stream.getvalue()
    assert ("3/3" in text and f"loss {history.losses[-1]:.4g}" in text) if shown else text == ""


def test_a_history_plots_and_prints():
    history = nn.History([4.0, 2.0, 1.0], [5.0, 3.0, 3.5])
    axes = history.plot(Figure().subplots())
    assert [list(line.get_ydata()) for line in axes.lines] == [[4, 2, 1], [5, 3, 3.5]]
    assert list(axes.lines[0].get_xdata()) == [1, 2, 3] and axes.get_yscale() == "log"
    assert nn.History([1.0, 0.0]).plot(Figure().subplots()).get_yscale() == "linear"
    assert repr(history) == "History(3 epochs, loss 4 → 1, validation loss 5 → 3.5)"


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("epochs", -1), ("epochs", 2.5), ("batch_size", 0), ("reduction", "average"),
        ("seed", "a"), ("target_loss", math.nan), ("loss", "mse"), ("callback", 3), ("jit", "yes"),
        ("history", []), ("optimizer", optim.SGD), ("optimizer", optim.SGD([Value(1.0)])),
    ],
)  # fmt: skip
def test_bad_arguments_are_named_and_change_nothing(name, argument):
    model, _ = fresh()
    with pytest.raises((TypeError, ValueError), match=name.replace("z", "[sz]")):
        fit(model, ROWS, TARGETS, **{"epochs": 1, name: argument})
    assert model.state_dict() == fresh()[0].state_dict()
