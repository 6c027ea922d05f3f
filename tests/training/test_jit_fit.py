"""Compiled fit and predict against the uncompiled ones."""

import copy
import functools
import math
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
from unittest import mock

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim
from autograd_mini.compiler import tracing
from autograd_mini.compiler.llvm import native
from autograd_mini.training import compiled as training
from autograd_mini.training import predictor
from autograd_mini.training.epochs import Trainer


def data(cases, inputs, outputs, seed=0):
    draw = np.random.default_rng(seed)
    return draw.normal(size=(cases, inputs)), draw.random((cases, outputs))


def fit(*arguments, compiled=None, **options):
    """nn.fit, which must run every epoch compiled or none. By default, whichever `jit` asks for."""
    with mock.patch.object(Trainer, "_step", autospec=True, side_effect=Trainer._step) as plain:
        try:
            return nn.fit(*arguments, **options)
        finally:
            assert plain.called != (options["jit"] if compiled is None else compiled)


def outcome(build, rows, targets, rule=optim.SGD, settings=None, epochs=3, **options):
    model = build()
    optimizer = rule(model.parameters(), **settings or {"lr": 0.01})
    history = fit(model, rows, targets, optimizer=optimizer, epochs=epochs, **options)
    weights, state, steps = optimizer.snapshot()
    return [*history.losses, *history.validation_losses, *weights, *np.ravel(state), steps]


def agree(*arguments, checked=False, **options):
    """Unless it is to be `checked` step by step, machine code must run whole epochs at a time."""
    step = training.CompiledTrainer._step
    with mock.patch.object(
        training.CompiledTrainer, "_step", autospec=True, side_effect=step
    ) as one:
        compiled, plain = (outcome(*arguments, jit=jit, **options) for jit in (True, False))
    assert one.called == checked
    assert compiled == pytest.approx(plain, rel=1e-9, abs=1e-12)


def network(activation="sigmoid", output="sigmoid", sizes=(9, 5, 3), seed=0):
    return lambda: nn.MLP(7, sizes, activation, output, seed=seed)


@pytest.mark.parametrize(
    ("cases", "batch"),
    [
        (1, None),
        (7, None),
        (9, None),
        (65, None),
        (131, None),
        (13, 1),
        (23, 5),
        (150, 67),
        (11, 3),
    ],
)
def test_batches_that_do_not_fill_the_lanes(cases, batch):
    settings = {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.002}
    agree(network(), *data(cases, 7, 3), settings=settings, batch_size=batch, seed=cases)


@pytest.mark.parametrize("activation", ["tanh", "relu", "leaky_relu", "softplus", "step", ag.sin])
def test_activations_with_adam(activation):
    agree(network(activation), *data(21, 7, 3), optim.Adam, batch_size=8, reduction="mean")


@pytest.mark.parametrize(
    ("loss", "convert"),
    [
        (functools.partial(nn.squared_error, margin=0.2), lambda t: t),
        (nn.binary_cross_entropy, np.round),
        (nn.softmax_cross_entropy, lambda t: t.argmax(1)),
        (nn.softmax_cross_entropy, lambda t: np.eye(3)[t.argmax(1)]),
        (nn.hinge, lambda t: np.sign(t - 0.5)),
    ],
)
def test_losses_with_validation(loss, convert):
    rows, targets = data(30, 7, 3)
    rows, targets = rows.tolist(), convert(targets).tolist()
    held_out = (rows[19:], targets[19:])
    agree(network("tanh", "linear"), rows[:19], targets[:19], loss=loss, validation=held_out)


class Recurrent(nn.Module):
    """Tied weights, a link that skips, a weight used through exp, and one that nothing uses."""

    def __init__(self):
        self.cell, self.read = nn.Layer(7, 6, "tanh", seed=1), nn.Neuron(7, seed=2)
        self.log_gain, self.idle = Value(0.1), Value(3.0)

    def forward(self, row):
        state = [0.0] * 6
        for x in row:
            state = self.cell([*state, x * ag.exp(self.log_gain)])
        return self.read([*state, row[0]]) + 0.01 * self.log_gain**2


def test_a_users_own_wiring():
    agree(Recurrent, *data(11, 4, 1), batch_size=4)


class Trigram(nn.Module):
    def __init__(self):
        self.letters, self.guess = nn.Embedding(9, 4, seed=0), nn.Layer(8, 9, "linear", seed=1)

    def forward(self, row):
        return self.guess(self.letters(row[0]) + self.letters(row[1]))


@pytest.mark.filterwarnings("error")
def test_an_embedding_compiles_without_branches():
    tokens = np.random.default_rng(0).integers(0, 9, (30, 3))
    agree(Trigram, tokens[:, :2], tokens[:, 2], loss=nn.softmax_cross_entropy, batch_size=7)
    model = Trigram()
    assert model.letters(3.0)[0] is model.letters.table[3][0]
    for jit, token in [(True, 9), (True, 0.5), (False, -1)]:
        with pytest.raises(ValueError, match="token from 0 to 8"):
            model.predict([[0, 1], [token, 1]], jit=jit)


class Running(nn.Module):
    """An output at each position of a row of any length."""

    def __init__(self):
        self.cell, self.read = nn.Layer(6, 5, "tanh", seed=1), nn.Neuron(5, "linear", seed=2)

    def forward(self, row):
        state = [0.0] * 5
        return [self.read(state := self.cell([*state, x])) for x in row]


@pytest.mark.parametrize("batch", [1, 2, 5, None])
def test_rows_of_mixed_lengths(batch):
    draw = np.random.default_rng(0)
    rows = [draw.normal(size=length).tolist() for length in [3, 1, 5, 3, 2, 5, 1, 3, 4]]
    targets = [np.cumsum(row).tolist() for row in rows]

    def loss(outputs, target):
        return sum((y - t) ** 2 for y, t in zip(outputs, target, strict=True))

    options = {"batch_size": batch, "validation": (rows[:4], targets[:4]), "reduction": "mean"}
    agree(Running, rows, targets, optim.Adam, loss=loss, **options)
    agree(Recurrent, rows, [row[0] > 0 for row in rows], **options | {"validation": None})
    model = Running()
    for compiled, plain in zip(
        *[model.predict(rows, jit=jit) for jit in (True, False)], strict=True
    ):
        assert compiled == pytest.approx(plain)


@pytest.mark.parametrize("batch", [1, 3, None])
def test_rules_and_gradients_that_read_what_is_being_overwritten(batch):
    class Swapping(optim.Optimizer):
        state_size = 2

        @staticmethod
        def update(weight, gradient, state, step, lr):
            return weight - lr * (gradient + state[1]), [weight, state[0]]

    class Product(nn.Module):
        def __init__(self):
            self.w = [Value(0.1 * i) for i in range(1, 21)]

        def forward(self, row):
            return ag.dot(self.w[:10], self.w[10:])

    agree(Product, *data(9, 1, 1), Swapping, batch_size=batch, loss=lambda output, _: output)


def test_a_rule_that_branches_or_hides_an_overflow():
    class Patient(optim.Optimizer):
        @staticmethod
        def update(weight, gradient, state, step, lr):
            return (weight if step < 3 else weight - lr * gradient), []

    class Forgetful(optim.Optimizer):
        state_size = 1

        @staticmethod
        def update(weight, gradient, state, step, lr):
            return weight, [ag.where(step == 3, math.inf, 0.0)]

    with pytest.warns(UserWarning, match="ag.where"):
        compiled = outcome(network(), *data(9, 7, 3), Patient, epochs=5, jit=True, compiled=False)
    assert compiled == pytest.approx(
        outcome(network(), *data(9, 7, 3), Patient, epochs=5, jit=False)
    )
    with pytest.raises(ArithmeticError, match="epoch 3: an update"):
        outcome(network(), *data(9, 7, 3), Forgetful, epochs=50, jit=True)


def test_an_optimiser_that_holds_some_of_the_weights():
    agree(network(), *data(11, 7, 3), lambda weights, lr: optim.SGD(weights[20:90], lr))


def test_a_users_own_rule_and_primitive():
    class Shrinking(optim.Optimizer):
        @staticmethod
        def update(weight, gradient, state, step, lr):
            return weight - lr * ag.clamp(gradient, -0.1, 0.1) / ag.sqrt(step), []

    squash = ag.primitive("squash", math.atan, lambda y, x: 1 / (1 + x * x))
    agree(network(squash), *data(11, 7, 3), Shrinking, checked=True)


def test_spare_lanes_hold_only_real_cases():
    lookup = ag.primitive("lookup", {1.0: 0.5, 2.0: 0.25}.__getitem__, lambda y, x: 0.0)
    rows, loss = data(3, 7, 1)[0], lambda output, target: (output - lookup(target)) ** 2
    agree(network(sizes=[1]), rows, [1, 2, 1], loss=loss, checked=True)


def test_a_forward_pass_under_jit_still_trains_and_may_give_a_tuple():
    class Decorated(nn.MLP):
        @ag.jit
        def forward(self, row):
            return tuple(nn.MLP.forward(self, row))

    model, (rows, targets) = Decorated(7, [2], seed=0), data(5, 7, 2)
    agree(lambda: Decorated(7, [2], seed=0), rows, targets)
    np.testing.assert_allclose(model.predict(rows, jit=True), model.predict(rows))


def test_cases_that_take_different_branches():
    with pytest.warns(UserWarning, match="ag.where"):
        agree(
            network(lambda x: x if x > 0 else 0.1 * x),
            *data(11, 7, 3),
            compiled=False,
            checked=True,
        )


def test_callbacks_may_change_anything():
    def run(jit):
        model, (rows, targets) = network()(), data(11, 7, 3)
        optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.5)

        def meddle(history):
            optimizer.lr /= 2
            optimizer.momentum = [0.5, 0.0, 0.0][history.epochs % 3]
            rows[0, 0] += 1
            model.parameters()[0].data += 1
            model.layers[0].neurons[history.epochs].activation = "tanh"

        options = {"optimizer": optimizer, "callback": meddle, "jit": jit}
        return fit(model, rows, targets, epochs=4, **options).losses

    assert run(True) == pytest.approx(run(False), rel=1e-9)


class Scaled(nn.Module):
    def __init__(self):
        self.layer, self.k, self.squash = nn.Layer(7, 3, "linear", seed=0), 1.0, [ag.tanh]

    def forward(self, row):
        return [self.squash[-1](self.k * y) for y in self.layer(row)]


@pytest.fixture
def traces(monkeypatch):
    """Gains an item for each trace."""
    made, run = [], tracing.Tracer.run
    monkeypatch.setattr(tracing.Tracer, "run", lambda *given: made.append(1) or run(*given))
    return made


@pytest.mark.filterwarnings("error")
def test_a_callback_changes_what_a_users_model_reads(traces):
    def run(jit):
        model, cases = Scaled(), data(40, 7, 3)

        def meddle(history):
            model.k = 0.9**history.epochs
            if history.epochs == 9:
                model.squash[0] = ag.sin

        options = {"callback": meddle, "validation": data(5, 7, 3, seed=1), "jit": jit}
        history = fit(model, *cases, epochs=20, **options)
        return history.losses + history.validation_losses

    assert run(True) == pytest.approx(run(False), rel=1e-9)
    assert len(traces) <= 12  # k became an input


def test_a_second_fit_or_predict_traces_nothing_unless_the_model_changed(traces):
    model, twin, cases = Scaled(), Scaled(), data(20, 7, 3)
    for k, is_traced in [(1.0, True), (1.0, False), (0.5, True), (0.25, False)]:
        model.k = twin.k = k
        traces.clear()
        loss = functools.partial(nn.squared_error, margin=0.1)
        got = fit(model, *cases, epochs=2, loss=loss, jit=True).losses
        assert got == pytest.approx(fit(twin, *cases, epochs=2, loss=loss, jit=False).losses)
        np.testing.assert_allclose(model.predict(cases[0], jit=True), twin.predict(cases[0]))
        assert (len(traces) > 1) == is_traced  # the one is the optimiser's rule
    for duplicate in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert duplicate._compiled is None


def test_predict_by_design_reads_each_models_own_weights(traces):
    rows = data(20, 7, 1)[0]
    for seed in range(3):
        model = network("tanh", sizes=(6, 2), seed=seed)()
        for change in range(4):
            if change == 3:
                model.layers[0].neurons[0].w[0] = Value(model.layers[0].neurons[0].w[0].data)
            model.layers[0].neurons[0].w[0].data += 1
            np.testing.assert_allclose(*[model.predict(rows, jit=jit) for jit in (True, False)])
        assert len(traces) == 1
    model.layers[1].neurons[0].activation = "relu"
    np.testing.assert_allclose(model.predict(rows, jit=True), model.predict(rows))
    assert len(traces) == 2


@pytest.mark.parametrize("build", [network(), Scaled])
def test_predict_compiles_in_a_compiled_fits_callback_and_is_as_ever_afterwards(build):
    model, (rows, targets) = build(), data(20, 7, 3)

    def measure(history):
        np.testing.assert_allclose(model.predict(rows), model.predict(rows, jit=False))

    with mock.patch.object(predictor, "predict", side_effect=predictor.predict) as machine_code:
        fit(model, rows, targets, epochs=4, callback=measure, jit=True)
        assert model.predict(rows) == copy.deepcopy(model).predict(rows)
    assert machine_code.call_count == 4


class Dropping(Scaled):
    def forward(self, row):
        return [y * (random.random() < 0.8) for y in super().forward(row)]


class DroppingWhenLong(Scaled):
    def forward(self, row):
        return super().forward([x * random.random() if len(row) > 7 else x for x in row[:7]])


class Counting(Scaled):
    def forward(self, row):
        self.k *= 0.99
        return super().forward(row)


class Noisy(optim.SGD):
    @staticmethod
    def update(weight, gradient, state, step, lr, **others):
        return weight - lr * gradient + random.gauss(0, 0.01), state


@pytest.mark.parametrize(
    ("build", "rule", "cause"),
    [
        (Dropping, optim.SGD, "random numbers"),
        (DroppingWhenLong, optim.SGD, "random numbers"),
        (Counting, optim.SGD, r"changes .*\.k"),
        (Scaled, Noisy, "random numbers"),
    ],
)
def test_what_compiled_code_could_not_repeat_runs_uncompiled(build, rule, cause):
    rows, targets = (table.tolist() for table in data(9, 7, 3))
    rows[4] += [0.0] * (build is DroppingWhenLong)
    random.seed(0)
    expected = outcome(build, rows, targets, rule, jit=False)
    random.seed(0)
    with pytest.warns(UserWarning, match=f"fit runs uncompiled, since .*{cause}") as heard:
        assert outcome(build, rows, targets, rule, jit=True, compiled=False) == expected
    assert len(heard) == 1


@pytest.mark.parametrize("watched", ["steps", "epochs"])
def test_a_loss_that_follows_the_run(watched):
    def run(jit):
        model, history = network()(), nn.History()
        optimizer = optim.SGD(model.parameters())
        pace = (lambda: optimizer.steps) if watched == "steps" else (lambda: history.epochs)

        def loss(outputs, target):
            return nn.squared_error(outputs, target) / (1 + pace())

        options = {"optimizer": optimizer, "history": history, "loss": loss, "jit": jit}
        return nn.fit(model, *data(9, 7, 3), epochs=4, **options).losses

    with pytest.warns(UserWarning, match="reads the history, or the optimiser's steps"):
        assert run(True) == run(False)


def test_a_model_that_changes_after_every_epoch_is_not_traced_for_ever(traces):
    model = Scaled()
    with pytest.warns(UserWarning, match="changes after every epoch"):
        options = {"callback": lambda _: model.squash.append(ag.tanh), "jit": True}
        nn.fit(model, *data(5, 7, 3), epochs=60, **options)
    assert len(traces) < 40


def test_predict_inside_a_compiled_function_sees_new_weights():
    model, rows = network(sizes=[1])(), data(20, 7, 1)[0]
    total = ag.jit(lambda: sum(model.predict(rows, jit=True)))
    for _ in range(3):
        model.parameters()[0].data += 1
        assert total() == pytest.approx(sum(model.predict(rows, jit=False)))


def test_stops_at_the_target_loss():
    losses = outcome(network(), *data(20, 7, 3), epochs=9, jit=False)[:9]
    agree(network(), *data(20, 7, 3), epochs=50, target_loss=(losses[5] + losses[6]) / 2)


def test_a_resumed_run_has_the_same_bits(tmp_path):
    def run(*stretches):
        for number, epochs in enumerate(stretches):
            model = network(seed=number)()
            optimizer = optim.Adam(model.parameters())
            if number:
                nn.load(tmp_path / "net.json", model, optimizer)
            options = {"optimizer": optimizer, "batch_size": 6, "jit": True}
            fit(model, *data(20, 7, 3), epochs=epochs, **options)
            nn.save(tmp_path / "net.json", model, optimizer)
        return optimizer.snapshot()

    assert run(3, 4) == run(7)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_names_the_same_epoch_and_leaves_the_same_weights():
    found = []
    for jit in (True, False):
        model = network("linear", "linear", [3])()
        optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        with pytest.raises(ArithmeticError, match="diverged in epoch") as error:
            fit(model, *data(200, 7, 3), optimizer=optimizer, epochs=500, batch_size=70, jit=jit)
        found.append([error.value.epoch, *model.state_dict().values()])
    assert found[0] == pytest.approx(found[1], rel=1e-6)


@pytest.mark.parametrize("batch", [None, 9000])
def test_results_do_not_depend_on_the_threads(batch, monkeypatch):
    def run(threads):
        monkeypatch.setenv("AUTOGRAD_MINI_THREADS", threads)
        options = {"batch_size": batch, "reduction": "mean", "jit": True}
        return outcome(network(), *data(20_001, 7, 3), **options)

    assert run("1") == run("2") == run("5")


def test_a_batch_in_chunks_sums_every_case_once():
    rows, targets = data(50_003, 7, 3)
    model = network()()
    expected = 0.5 * np.sum((np.array(model.predict(rows, jit=True)) - targets) ** 2)
    history = fit(model, rows, targets, epochs=1, batch_size=len(rows), compiled=True)
    assert history.losses == pytest.approx([expected], rel=1e-12)


def test_a_second_fit_does_not_compile(monkeypatch):
    outcome(network(), *data(20, 7, 3), jit=True)
    outcome(Recurrent, *data(20, 4, 1), jit=True)
    monkeypatch.delattr(native.llvm, "parse_assembly")
    agree(network(seed=5), *data(33, 7, 3, seed=1), settings={"lr": 0.3}, seed=2)
    agree(Recurrent, *data(9, 4, 1), settings={"lr": 0.3})


@pytest.mark.skipif(os.name == "nt", reason="sends itself SIGINT")
@pytest.mark.parametrize("cases", [50, 30_000])
def test_ctrl_c_leaves_a_whole_epoch(cases):
    rows, targets = data(cases, 7, 3)
    options = {"batch_size": cases // 3, "reduction": "mean", "jit": True}
    model, twin, history = network()(), network()(), nn.History()
    nn.fit(network()(), rows, targets, epochs=1, **options)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.25, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, rows, targets, epochs=10**9, history=history, **options)
    assert fit(twin, rows, targets, epochs=history.epochs, **options).losses == history.losses
    assert twin.state_dict() == model.state_dict()


@pytest.mark.parametrize(
    ("build", "inputs"), [(network(), 7), (network(sizes=[1]), 7), (Recurrent, 3)]
)
def test_predict(build, inputs):
    model, (rows, _) = build(), data(70, inputs, 1)
    with mock.patch.object(predictor, "predict", side_effect=predictor.predict) as machine_code:
        compiled, plain = (model.predict(rows, jit=jit) for jit in (True, False))
    assert machine_code.call_count == 1
    assert type(compiled) is list and type(compiled[0]) is type(plain[0])
    np.testing.assert_allclose(compiled, plain, rtol=1e-12)
    with pytest.raises(ValueError, match="takes 7 input"):
        network()().predict(rows[:, :2], jit=True)


def test_what_compiles_by_default(monkeypatch):
    class Noted(BaseException):
        pass

    def note(*arguments):
        raise Noted

    def compiles(model, cases=100, **options):
        try:
            nn.fit(model, *data(cases, 7, 3), callback=lambda _: True, **{"epochs": 999} | options)
        except Noted:
            return True
        return False

    monkeypatch.setattr(training.CompiledTrainer, "__init__", note)
    own = type("Own", (nn.MLP,), {})(7, [3])
    assert compiles(network()()) and compiles(own, jit=True)
    assert compiles(network()(), loss=functools.partial(nn.squared_error, margin=0.1))
    assert not compiles(network()(), cases=2, epochs=2)
    assert not compiles(network()(), jit=False)
    assert not compiles(own)
    assert not compiles(network(lambda x: x)())
    assert not compiles(network()(), loss=lambda y, t: nn.squared_error(y, t))


def test_a_model_too_large_to_compile(monkeypatch):
    monkeypatch.setattr(tracing, "LIMIT", 100)
    with pytest.raises(ValueError, match="too large to compile"):
        nn.fit(network(sizes=[11, 3])(), *data(9, 7, 3), epochs=1, jit=True)
    outcome(network(sizes=[11, 3]), *data(9, 7, 3), epochs=10**6, target_loss=1e9, compiled=False)


@pytest.mark.parametrize(
    "damage",
    [
        "sys.modules['llvmlite'] = None",
        "sys.modules['llvmlite.binding'] = None",
        "import llvmlite.binding as llvm; del llvm.create_mcjit_compiler",
    ],
)
def test_an_llvmlite_that_cannot_be_used_means_uncompiled_training(damage):
    code = (
        f"import sys; {damage}; from autograd_mini import nn; model = nn.MLP(1, [1]);"
        "print(nn.fit(model, [0], [1], epochs=10**6, target_loss=0.01).losses[-1] <= 0.01,"
        "len(model.predict([0] * 60_000)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True 60000\n"


@pytest.mark.parametrize("reduction", ["sum", "mean"])
@pytest.mark.parametrize("batch", [None, 4])
def test_a_callback_sees_the_same_gradients(batch, reduction):
    def run(jit):
        model, seen = network()(), []
        fit(
            model, *data(11, 7, 3), optimizer=optim.SGD(model.parameters()[20:]), epochs=3,
            callback=lambda _: seen.extend(p.grad for p in model.parameters()),
            batch_size=batch, reduction=reduction, jit=jit,
        )  # fmt: skip
        return seen

    assert run(True) == pytest.approx(run(False), rel=1e-9) and np.count_nonzero(run(True)) == 360


@pytest.mark.parametrize(
    ("part", "name"),
    [(nn.Layer, "forward"), (nn.MLP, "forward"), (nn.Layer, "__call__"), (nn.Module, "__call__")],
)
def test_a_patched_class_neither_uses_nor_leaves_compiled_code(part, name, monkeypatch):
    def halved(self, row):
        return [y / 2 for y in original(self, row)]

    original, job = getattr(part, name), (network(sizes=[6, 3]), *data(9, 7, 3))
    agree(*job)
    with monkeypatch.context() as patch:
        patch.setattr(part, name, halved)
        agree(*job)
        outcome(*job, epochs=10**6, target_loss=1e9, compiled=False)
    agree(*job)


def test_a_patched_optimiser_is_not_compiled(monkeypatch):
    step = optim.Optimizer.step
    monkeypatch.setattr(optim.Optimizer, "step", lambda self: step(self))
    outcome(network(), *data(9, 7, 3), epochs=10**6, target_loss=1e9, compiled=False)


def test_the_default_optimiser():
    def run(jit):
        return fit(network("tanh")(), *data(70, 7, 3), epochs=5, jit=jit).losses

    assert run(True) == pytest.approx(run(False), rel=1e-9)
