"""Units, wiring, names and starting weights."""

import copy
import inspect
import math
import pickle
import random
import statistics
import subprocess
import sys
from collections import deque
from dataclasses import dataclass

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, ops, optim
from autograd_mini.engine.graph import UNREACHED, topological_order
from autograd_mini.engine.labels import Part

FORMULAS = {
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x: max(x, 0.01 * x),
    "softplus": lambda x: math.log(1 + math.exp(x)),
    "step": lambda x: float(x > 0),
    "linear": lambda x: x,
}


pytestmark = pytest.mark.filterwarnings("ignore:Tangle holds a computed Value")


class Tangle(nn.Module):
    def __init__(self):
        self.gain = Value(2.0)
        self.first, self.first1 = nn.Layer(2, 12, seed=0), nn.Layer(2, 2, seed=1)
        self.heads = {"left": nn.MLP(2, [2, 1], seed=2), "right": nn.MLP(2, [2, 2, 2], seed=3)}
        self.blocks = []
        self.blocks.append((nn.Neuron(2, seed=4), deque([Value(1.0, label="mine")])))
        self.grid = np.array([[Value(1.0), Value(2.0)]])
        self.alias, self.itself, self.result = self.first, self, self.gain * 2
        self.other = ["text", np.zeros(3), None]

    def forward(self, row):
        left, right = self.heads.values()
        outputs = [*self.first(row), *self.first1(row), left(row), *right(row)]
        return ag.sum([*outputs, self.blocks[0][0](row)]) * self.gain


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("row", [[1, -2], [-1, 2]])
def test_a_neuron_is_its_activation_of_one_weighted_sum(name, row):
    neuron = nn.Neuron(2, name, init=lambda random, inputs, units: [0.5, -0.25, 0.125])
    output = neuron(row)
    assert output.data == pytest.approx(FORMULAS[name](0.5 * row[0] - 0.25 * row[1] + 0.125))
    inner = [node.op for node in topological_order([output]) if node.op]
    assert inner[0] is ops.dot and len(inner) == (1 if name == "linear" else 2)


def test_activations_may_be_functions_modules_or_changed_later():
    class Scaled(nn.Module):
        def __init__(self):
            self.slope = Value(3.0)

        def forward(self, x):
            return self.slope * x

    start = nn.constant(1)
    assert nn.Neuron(1, ag.sin, init=start)(1).data == math.sin(2)
    assert nn.Neuron(1, lambda x: max(x, 0), init=start)(-5).data == 0
    layer = nn.Layer(1, 2, Scaled(), init=start)
    assert layer.predict([1]) == [[6, 6]] and len(layer.parameters()) == 5
    layer.neurons[0].activation = "step"
    assert layer.predict([1]) == [[1, 6]]


def test_a_layer_runs_a_users_own_unit():
    class Doubled(nn.Neuron):
        def forward(self, inputs):
            return 2 * super().forward(inputs)

    layer = nn.Layer(1, 2, "linear", init=nn.constant(1))
    layer.neurons[1] = Doubled(1, "linear", init=nn.constant(1))
    assert [output.data for output in layer(iter([2]))] == [3, 6]


def test_shapes():
    assert isinstance(nn.MLP(2, (1, 1))([1, 2]), Value)
    assert len(nn.MLP(np.int64(2), np.array([3, 4]))(np.array([1, 2], np.float32))) == 4
    wide = nn.Neuron(1024, "linear", init=nn.constant(1))
    wide(range(1024)).backward()
    assert [weight.grad for weight in wide.w] == list(range(1024))


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("model", [nn.Neuron(3), nn.Layer(3, 2), nn.MLP(3, [2, 1])])
def test_the_wrong_number_of_inputs_names_both(model, count):
    with pytest.raises(ValueError, match=f"takes 3 input.*got {count}"):
        model([1.0] * count)


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda: nn.MLP(2, []), ValueError, "at least one layer"),
        (lambda: nn.MLP(2, 3), TypeError, "sizes lists"),
        (lambda: nn.MLP(2, [0, 1]), ValueError, "units must be at least 1"),
        (lambda: nn.Neuron(2.5), TypeError, "whole number"),
        (lambda: nn.MLP(2, [1], "sigmod"), ValueError, "'sigmoid'.*'sigmod'"),
        (lambda: nn.Neuron(2, init=nn.xavier), TypeError, r"nn.xavier\(\)"),
        (lambda: nn.Neuron(2, init=lambda *_: [1, 2]), ValueError, "2 weights and a bias"),
        (lambda: nn.Neuron(2, seed=0.5), TypeError, "seed"),
        (lambda: nn.Neuron(2)({0: 5, 1: 6}), ValueError, "list of numbers"),
        (lambda: nn.Neuron(2).predict([0, 1]), ValueError, "list of cases"),
        (lambda: nn.uniform(-1), ValueError, "at least 0"),
        (lambda: nn.constant(math.nan), ValueError, "finite"),
        (lambda: nn.Module()([1]), NotImplementedError, "forward"),
    ],
)
def test_mistakes_are_named(build, error, words):
    with pytest.raises(error, match=words):
        build()


def test_seeds_repeat_and_leave_global_randomness_alone():
    before = random.getstate()
    weights = [nn.MLP(3, [3, 3], seed=seed).state_dict() for seed in (7, np.int8(7), 8)]
    assert weights[0] == weights[1] != weights[2]
    assert len(set(weights[0].values()) - {0.0}) == 18  # no two units or layers start alike
    assert random.getstate() == before


@pytest.mark.parametrize(
    "build", [lambda: nn.MLP(3, [3, 3]), lambda: nn.Neuron(2), lambda: nn.Embedding(3, 2)]
)
def test_without_a_seed_a_model_follows_pythons_random(build):
    def two_models(seed):
        random.seed(seed)
        return build().state_dict(), build().state_dict()

    first, second = two_models(7)
    assert first != second and two_models(7) == (first, second) != two_models(8)


def test_a_list_of_parameters_finds_a_weight_itself_and_not_an_equal_one():
    model = nn.MLP(2, [4, 3, 1])
    every, first, last = model.parameters(), *[model.layers[i].parameters() for i in (0, 2)]
    for frozen, rest in [(first, 19), (every[:12], 19), (first + last, 15), ([] + last, 27)]:
        assert len([p for p in every if p not in frozen]) == rest
    assert (every.index(last[-1]), every.count(last[-1])) == (30, 1) and last[-1] == first[-1]
    every.remove(last[-1])
    assert [*map(id, every)] == [*map(id, model.parameters()[:-1])]


@pytest.mark.parametrize(
    ("options", "variance", "limit"),
    [
        ({"init": nn.uniform(0.3)}, 0.3**2 / 3, 0.3),
        ({"init": nn.xavier(2)}, 4 * 2 / 150, 2 * math.sqrt(6 / 150)),
        ({"init": nn.he()}, 2 / 100, math.inf),
        ({"activation": "tanh"}, 2 / 150, math.sqrt(6 / 150)),
        ({"activation": "relu"}, 2 / 100, math.inf),
        ({"activation": ag.relu}, 2 / 100, math.inf),
        ({"activation": Value.relu}, 2 / 100, math.inf),
    ],
)
def test_starting_weights_have_the_published_spread(options, variance, limit):
    layer = nn.Layer(100, 50, seed=0, **options)
    weights = [weight.data for neuron in layer.neurons for weight in neuron.w]
    assert statistics.fmean(w * w for w in weights) == pytest.approx(variance, rel=0.06)
    assert abs(statistics.fmean(weights)) < 4 * math.sqrt(variance / len(weights))
    assert max(map(abs, weights)) <= limit


def test_a_subclass_finds_each_parameter_once_by_a_name_that_reaches_it():
    model = Tangle()
    named = model.named_parameters()
    assert len(named) == len({id(p) for _, p in named}) == 1 + 36 + 6 + 9 + 18 + 3 + 1 + 2
    assert all(eval(f"model.{name}", {"model": model}) is p for name, p in named)
    assert all(a is b for a, (_, b) in zip(model.parameters(), named, strict=True))


@pytest.mark.parametrize(
    "model", [Tangle, nn.MLP(2, [3, 2]), nn.MLP(2, [12, 12, 1]), nn.Layer(2, 1), nn.Neuron(2)]
)
def test_every_part_has_its_own_label(model):
    model = Tangle() if model is Tangle else model
    outputs = model([1, 2])
    nodes = topological_order(outputs if isinstance(outputs, list) else [outputs])
    parts = [node.label for node in {*nodes, *model.parameters()} if node.label]
    assert all(isinstance(part, Part) for part in parts) and len(set(parts)) == len(parts)
    assert all(parameter.label.kind == "parameter" for parameter in model.parameters())
    for node in nodes:
        if node.op is ops.sigmoid:
            [total] = node.operands
            assert (node.label.kind, total.label.kind) == ("output", "sum")
            assert node.label.unit == total.label.unit == total.operands[0].label.unit


def test_dataclasses_can_be_modules_and_can_hold_weights():
    @dataclass
    class Scale:
        gain: Value

    @dataclass
    class Pair(nn.Module):
        unit: nn.Neuron
        scale: Scale

    model = Pair(nn.Neuron(1), Scale(Value(1.0)))
    assert [weight.label for weight in model.parameters()] == ["unit.w0", "unit.b", "scale.gain"]


def test_label_texts():
    model, tangle = nn.MLP(1, [2, 1]), Tangle()
    expected = ["h0.w0", "h0.b", "h1.w0", "h1.b", "y.w0", "y.w1", "y.b"]
    assert [parameter.label for parameter in model.parameters()] == expected
    assert model.layers[0].neurons[1].b.label.layer == "hidden"
    tangle.late = nn.Layer(1, 2)
    tangle.relabel()
    assert tangle.late.neurons[1].b.label == "late[1].b"
    assert tangle.blocks[0][1][0].label == "mine"


def test_a_micrograd_style_subclass_works():
    hidden = Value(5.0)

    class Line(nn.Module):
        def __init__(self):
            self.slope = Value(0.0)

        def __call__(self, row):
            return self.slope * row[0] + hidden

        def parameters(self):
            return [self.slope, hidden]

    model = Line()
    nn.fit(model, [0, 1, 2], [1, 3, 5], epochs=400)
    assert list(model.state_dict().values()) == pytest.approx([2, 1])


def test_tied_weights_are_listed_and_updated_once_and_fixed_ones_never():
    neuron = nn.Neuron(2, "linear", init=nn.constant(1))
    neuron.w[1], neuron.b = neuron.w[0], 4.0
    neuron([2, 3]).backward()
    assert len(neuron.parameters()) == 1
    optim.SGD(neuron.w, lr=0.1).step()
    assert neuron([1, 1]).data == 0.5 + 0.5 + 4
    neuron.zero_grad()
    assert neuron.w[0].grad is UNREACHED


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("name", ["sigmoid", "leaky_relu", "linear"])
def test_copies_are_independent_and_keep_their_ties(clone, name):
    model = nn.MLP(2, [2, 1], name, seed=0)
    model.layers[0].neurons[1].w[0] = model.layers[0].neurons[0].w[0]
    optimizer, before = optim.Adam(model.parameters()), model.state_dict()
    twin, its_optimizer = clone((model, optimizer))
    nn.fit(twin, [[1, 2]], [1], optimizer=its_optimizer, epochs=3)
    assert model.state_dict() == before != twin.state_dict()
    nn.fit(model, [[1, 2]], [1], optimizer=optimizer, epochs=3)
    assert model.state_dict() == twin.state_dict()
    assert twin([1, 2]).label.kind == "output"


def test_load_state_dict_is_all_or_nothing():
    model = nn.Neuron(2, seed=0)
    before = model.state_dict()
    with pytest.raises(ValueError, match="b is nan"):
        model.load_state_dict({"w[0]": 1, "w[1]": 2, "b": math.nan})
    assert model.state_dict() == before


def test_reprs_and_signatures():
    model = nn.MLP(2, [3, 1], "relu", "linear")
    assert repr(model) == "MLP(Layer(2 → 3, relu), Layer(3 → 1, linear); 13 parameters)"
    assert repr(model.layers[0].neurons[0]) == "Neuron(2, relu)"
    assert repr(Tangle()) == "Tangle(76 parameters)"
    assert list(inspect.signature(nn.MLP).parameters)[:2] == ["inputs", "sizes"]


def test_training_needs_no_third_party_package(tmp_path):
    program = """if True:
        import sys
        before = set(sys.modules)
        from autograd_mini import nn, optim
        model = nn.MLP(1, [2, 1])
        nn.fit(model, [0, 1], [1, 0], epochs=2, batch_size=1)
        model.predict([0]), nn.save("net.json", model), nn.load("net.json", model)
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (run.stdout.split(), run.stderr) == ([b"autograd_mini"], b"")
