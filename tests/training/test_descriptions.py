"""A checkpoint gives back the model that was saved, or is refused and changes nothing."""

import copy
import enum
import functools
import json
import logging
import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import autograd_mini as ag
from autograd_mini import Value, micrograd, nn, optim
from autograd_mini.nn.activations import ACTIVATIONS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "checkpoint_v2.json"
ROWS = [[0.3, -1.2], [2.0, 0.5], [-0.7, 0.1]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.json"


def rewired(seed):
    """An MLP with any activations, and some weights fixed or tied, and units or rows shared."""
    chance = random.Random(seed)
    model = nn.MLP(2, [2] * chance.randint(1, 4), seed=seed, init=nn.uniform(1))
    units = [unit for layer in model.layers for unit in layer.neurons]
    for unit in units:
        unit.activation, other = chance.choice(list(ACTIVATIONS)), chance.choice(units)
        unit.w = [chance.choice([w, w, chance.random(), 1, other.b]) for w in unit.w]
        unit.w = chance.choice([unit.w] * 4 + [other.w])
        unit.b = chance.choice([unit.b, unit.b, -1, other.w[0]])
    model.layers[-1].neurons[1] = chance.choice(units)
    model.layers.append(chance.choice(model.layers))
    return model


@pytest.mark.parametrize("seed", range(40))
def test_any_rewiring_is_rebuilt_from_the_file_alone(path, seed):
    nn.save(path, model := rewired(seed))
    text, state = path.read_text(), random.getstate()
    twin = nn.load(path)
    assert twin.predict(ROWS) == model.predict(ROWS) and twin.state_dict() == model.state_dict()
    nn.save(path, twin)
    assert path.read_text() == text and random.getstate() == state


@pytest.mark.parametrize(
    "model", [nn.Neuron(2), nn.Layer(2, 3, "relu"), nn.MLP(2, [2, 1]), micrograd.MLP(2, [2, 1])]
)
def test_each_class_comes_back_with_its_labels(path, model):
    nn.save(path, model)
    twin = nn.load(path)
    assert repr(twin) == repr(model) and twin.predict(ROWS) == model.predict(ROWS)
    assert [p.label for p in twin.parameters()] == [p.label for p in model.parameters()]


def test_an_embedding_with_a_fixed_row(path):
    model = nn.Embedding(3, 2)
    model.table[0], model.table[2][1] = [0.0, 0.0], model.table[1][0]
    nn.save(path, model)
    twin = nn.load(path)
    assert twin.table == model.table and len(twin.parameters()) == 3


def test_columns_and_the_default_optimiser_carry_on(path):
    frame = pd.DataFrame(np.sin(range(100)).reshape(50, 2), columns=["a", "β"])
    model = nn.Layer(2, 2, "tanh")
    nn.fit(model, frame, frame, epochs=3)
    nn.save(path, model)
    nn.load(path, filled := nn.Layer(2, 2, "tanh"))
    twins, swapped = [nn.load(path), filled], frame[["β", "a"]]
    history = nn.fit(model, frame, frame, epochs=30)
    for twin in twins:
        assert nn.fit(twin, swapped, swapped, epochs=30) == history
        assert twin.predict(swapped) == model.predict(frame)


@pytest.mark.parametrize(("saved", "built"), [(-1.0, 0.0), (-1, None), (None, 2.0)])
def test_a_weight_is_loaded_whether_or_not_it_is_fixed(path, saved, built):
    model, twin = nn.Neuron(2, init=nn.uniform(1)), nn.Neuron(2)
    model.b, twin.b = model.b if saved is None else saved, twin.b if built is None else built
    nn.save(path, model)
    nn.load(path, twin)
    assert twin.predict(ROWS) == model.predict(ROWS)
    assert len(twin.parameters()) == 2 + (built is None)


class Own(nn.Module):
    def __init__(self, squash=ag.tanh, activation="tanh", **attributes):
        self.unit, self.squash = nn.Neuron(2, activation), squash
        self.pair, self.shift = [Value(random.random()), random.random()], np.random.rand(2)
        vars(self).update(attributes)

    def forward(self, row):
        return self.squash(self.unit(row - self.shift)) * self.pair[0] + self.pair[1]


def test_the_plain_data_of_a_model_of_ones_own_comes_back(path):
    data = {
        "best": math.inf, "losses": [0.5, 0.25], "tokens": {1: "a", (2, 3): None}, "heads": 2,
        "scale": np.float32(0.1), "mask": np.eye(2, dtype=bool), "shape": (2, (3,)), "skip": True,
    }  # fmt: skip
    model, twin = Own(training=True, **data), Own(training=False, losses=[], mask=None)
    model.last = model(ROWS[0])
    nn.save(path, model)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    nn.load(path, twin)
    assert twin.predict(ROWS) == model.predict(ROWS) and not twin.training
    np.testing.assert_equal({name: getattr(twin, name) for name in data}, data)
    assert twin.mask.dtype == bool and twin.shape == (2, (3,))
    with pytest.raises(ValueError, match=r"class Own.*nn.load\(path, model\)"):
        nn.load(path)


def changed(change):
    change(model := Own())
    return model


def tie(model):
    model.unit.w[1] = model.unit.w[0]


DIFFERENT = {
    "activation": (nn.MLP(2, [2, 1], "tanh"), nn.MLP(2, [2, 1]), "'tanh' in the file.*'sigmoid'"),
    "output": (nn.MLP(2, [1], output="linear"), nn.MLP(2, [1]), "activation of layers"),
    "lambda": (Own(activation=lambda x: x * x), Own(activation=lambda x: x + x), "activation"),
    "function": (Own(), Own(ag.sin), "function tanh"),
    "partial": (*[Own(functools.partial(ag.leaky_relu, leak=x)) for x in (0.1, 0.2)], "leak"),
    "class": (Own(), type("Other", (Own,), {})(), "class Own"),
    "patch": (changed(lambda model: setattr(model, "forward", sum)), Own(), "forward"),
    "tied there": (changed(tie), Own(), "tied to unit.w.0. only in the file"),
    "tied here": (Own(), changed(tie), "only here"),
    "longer": (changed(lambda model: model.pair.append(1.0)), Own(), r"pair\[2\]' is unexpected"),
    "shorter": (Own(), changed(lambda model: model.pair.append(1.0)), r"pair\[2\] is missing"),
    "tuple": (Own(pair=(Value(1), 2)), Own(pair=(Value(1), 3)), "cannot be changed"),
    "series": (Own(shift=pd.Series([1, 2])), Own(shift=pd.Series([1, 3])), "digest of shift"),
}


@pytest.mark.parametrize("case", DIFFERENT)
def test_a_model_that_would_compute_something_else_is_refused(path, case):
    model, other, words = DIFFERENT[case]
    nn.save(path, model)
    before = other.predict(ROWS)
    with pytest.raises(ValueError, match=words):
        nn.load(path, other)
    assert other.predict(ROWS) == before
    nn.load(path, copy.deepcopy(model))


def test_activations_that_are_random_renamed_or_read_a_weight(path):
    def learned():
        model = Own(activation=lambda x: x * model.pair[0])
        return model

    def noisy():
        return Own(activation=lambda x: x * (random.random() < 0.7))

    def cube(x):
        return x**3

    pairs = [(learned(), learned()), (noisy(), noisy())]
    for model, twin in [*pairs, (Own(activation=cube), Own(activation=lambda x: x * x * x))]:
        state = random.getstate()
        nn.save(path, model)
        nn.load(path, twin)
        assert twin.state_dict() == model.state_dict() and random.getstate() == state


def test_the_version_2_file_still_loads():
    model = nn.load(FIXTURE)
    # The unit computes tanh(w × (age + dose) − 1), and the output is linear in it.
    w, top, bias = json.loads(FIXTURE.read_bytes())["weights"].values()
    row = pd.DataFrame({"dose": [0.5], "age": [2.0]})
    assert model.predict(row) == pytest.approx([top * math.tanh(w * 2.5 - 1) + bias])
    nn.load(FIXTURE, model, optimizer := optim.Adam(model.parameters()))
    assert (model.column_names, optimizer.steps, optimizer.lr) == (("age", "dose"), 20, 0.05)


def places(item):
    for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
        yield item, key
        yield from places(inner) if isinstance(inner, (dict, list)) else ()


def test_damage_anywhere_gives_a_value_error_or_a_working_model(path):
    nn.fit(model := nn.load(FIXTURE), ROWS, [0, 1, 0], epochs=1)
    nn.save(path, model)
    content, refused = json.loads(path.read_bytes()), 0
    for holder, key in list(places(content)):
        original = holder[key]
        for holder[key] in [None, -1, 10**12, "", "layers[0]", "os.system", [], [[]], {}, {"a": 1}]:
            path.write_text(json.dumps(content))
            try:
                assert len(nn.load(path).predict(ROWS)) == 3
            except ValueError as error:
                assert str(error).startswith("cannot load")
                refused += 1
        holder[key] = original
    assert refused > 400


class Gain:
    def __init__(self, size):
        self.size, self.itself, self.log = size, self, logging.getLogger(__name__)


class Helped(nn.Module):
    def __init__(self, helper, use):
        self.unit, self.helper, self.use = nn.Neuron(2), helper, use

    def forward(self, row):
        return self.unit(row) * self.use(self.helper)


@pytest.mark.parametrize(
    ("saved", "built", "use"),
    [
        (Gain(5), Gain(1), lambda gain: gain.size),
        (StandardScaler().fit(ROWS), StandardScaler(), lambda s: s.transform(ROWS)[0, 0]),
        ({3, 4}, {1}, sum),
        (range(1, 9, 2), range(2), sum),
    ],
)
def test_the_data_in_a_helper_is_loaded(path, saved, built, use):
    nn.save(path, model := Helped(saved, use))
    nn.load(path, twin := Helped(built, use))
    assert twin.predict(ROWS) == model.predict(ROWS)
    assert "log" not in path.read_text()  # a library's objects may be shared, so they stay out


@pytest.mark.parametrize("pair", [enum.Enum("Pool", "MAX MEAN"), (Fraction(1, 3), Fraction(1, 2))])
def test_a_setting_that_cannot_be_loaded_must_match(path, pair):
    saved, other = pair
    nn.save(path, Helped(saved, hash))
    nn.load(path, Helped(saved, hash))
    with pytest.raises(ValueError, match="something else: the type of helper"):
        nn.load(path, Helped(other, hash))
