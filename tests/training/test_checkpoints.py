"""Checkpoints resume exactly, and a bad file or a failed save harms nothing."""

import json
import math
import os
from pathlib import Path

import pytest

from autograd_mini import Value, nn, optim

FIXTURE = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1.json"
ROWS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.json"


def fresh(seed=0, kind=optim.Adam, **settings):
    model = nn.MLP(2, [2, 1], seed=seed)
    return model, kind(model.parameters(), **settings)


@pytest.mark.parametrize("batch_size", [None, 1, 3])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(optim.SGD, {"momentum": 0.9, "weight_decay": 0.002}), (optim.Adam, {"lr": 0.05})],
)
def test_a_resumed_run_is_bit_identical(path, kind, settings, batch_size):
    def train(model, optimizer, epochs):
        options = {"optimizer": optimizer, "batch_size": batch_size, "seed": 3}
        return nn.fit(model, ROWS, TARGETS, epochs=epochs, **options).losses

    unbroken, first, second = fresh(0, kind, **settings), fresh(0, kind, **settings), fresh(1, kind)
    losses = train(*first, 7)
    nn.save(path, *first)
    nn.load(str(path), *second)
    assert losses + train(*second, 13) == train(*unbroken, 20)
    assert second[1].snapshot() == unbroken[1].snapshot()


def test_floats_are_exact(path):
    numbers = [5e-324, -0.0, 0.1 + 0.2, 1.7976931348623157e308, 1 / 3]
    nn.save(path, nn.Neuron(4, init=lambda *_: numbers))
    nn.load(path, model := nn.Neuron(4))
    assert [weight.data.hex() for weight in model.parameters()] == [x.hex() for x in numbers]


def test_state_follows_names_not_positions(path):
    model, _ = fresh()
    optimizer = optim.Adam(model.layers[1].parameters())
    nn.fit(model, ROWS, TARGETS, optimizer=optimizer, epochs=2)
    nn.save(path, model, optimizer)
    backwards = optim.Adam(model.layers[1].parameters()[::-1])
    nn.load(path, model, backwards)
    assert backwards.state == optimizer.state[::-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_version_1_file_still_loads(path, encoding):
    path.write_text(FIXTURE.read_text("utf-8"), encoding, newline="\r\n")
    model, optimizer = fresh()
    nn.load(path, model, optimizer)
    assert model.predict(ROWS) == pytest.approx(TARGETS, abs=0.1)
    assert (optimizer.steps, optimizer.lr) == (1200, 0.05)
    nn.save(path, model, optimizer)
    old, new = json.loads(FIXTURE.read_bytes()), json.loads(path.read_bytes())
    assert new == old | {"version": 2, "model": new["model"]}
    assert nn.load(path).predict(ROWS) == model.predict(ROWS)
    with pytest.raises(ValueError, match="version 1 holds only weights"):
        nn.load(FIXTURE)


def edited(*keys, to):
    content = holder = json.loads(FIXTURE.read_bytes())
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = to
    return json.dumps(content).encode()


def test_counts_may_be_rewritten_with_a_point(path):
    path.write_text(json.dumps(json.loads(FIXTURE.read_bytes(), parse_int=float)))
    model, optimizer = fresh()
    nn.load(path, model, optimizer)
    assert repr(optimizer.steps) == "1200"


LAST = "layers[1].neurons[0].b"
BAD_FILES = {
    "empty": (b"", "cut short"),
    "truncated": (FIXTURE.read_bytes()[:-9], "cut short"),
    "pickle": (b"\x80\x04\x95\x05\x00\x00", "not JSON"),
    "deep": (b"[" * 100_000, "not JSON"),
    "foreign": (b'{"weights": {}}', "not an autograd_mini checkpoint"),
    "list": (b"[1, 2]", "not an autograd_mini checkpoint"),
    "repeated": (FIXTURE.read_bytes().replace(b'"eps"', b'"lr"'), "'lr' appears twice"),
    "newer": (edited("version", to=3), "newer"),
    "unversioned": (edited("version", to=None), "version"),
    "no weights": (edited("weights", to=None), "listed by name"),
    "extra weight": (edited("weights", "gain", to=1), "1 unexpected.*gain"),
    **{
        f"weight {entry!r:.9}": (edited("weights", LAST, to=entry), "must be a finite number")
        for entry in ["1", None, True, math.nan, [1], 10**400]
    },
    "no optimiser": (edited("optimizer", to=None), "no optimiser"),
    "other optimiser": (edited("optimizer", "type", to="SGD"), "'SGD', not Adam"),
    "steps": (edited("optimizer", "steps", to=-1), "steps"),
    "setting": (edited("optimizer", "settings", "beta2", to=1), "beta2"),
    "no settings": (edited("optimizer", "settings", to={}), "5 missing"),
    "short state": (edited("optimizer", "state", LAST, to=[0]), "list of 2"),
    "bad state": (edited("optimizer", "state", LAST, to=[0, "x"]), "finite number"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_changes_nothing(path, case):
    content, words = BAD_FILES[case]
    path.write_bytes(content)
    model, optimizer = fresh()
    before = optimizer.snapshot(), optimizer.settings()
    with pytest.raises(ValueError, match=f"net.json: .*{words}"):
        nn.load(path, model, optimizer)
    assert (optimizer.snapshot(), optimizer.settings()) == before


@pytest.mark.parametrize("shape", [(3, [2, 1]), (2, [1, 1]), (2, [2, 1, 1]), (8, [1])])
def test_a_model_of_another_shape_is_refused(shape):
    model = nn.MLP(*shape)
    before = model.state_dict()
    with pytest.raises(ValueError, match="do not fit"):
        nn.load(FIXTURE, model)
    assert model.state_dict() == before


@pytest.mark.parametrize("fault", ["full disk", "ctrl-c", "nan", "another model's optimiser"])
def test_a_failed_save_leaves_the_old_file_whole(path, fault, monkeypatch):
    def fail(descriptor):
        raise KeyboardInterrupt if fault == "ctrl-c" else OSError(28, "No space left on device")

    nn.save(path, *fresh())
    before, (model, optimizer) = path.read_bytes(), fresh(1)
    if fault == "nan":
        model.parameters()[0].data = math.nan
    elif fault == "another model's optimiser":
        optimizer = optim.SGD([Value(1.0)])
    else:
        monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((OSError, KeyboardInterrupt, ValueError)):
        nn.save(path, model, optimizer)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_keeps_links_and_permissions(path):
    path.touch(0o640)
    (link := path.with_name("latest.json")).symlink_to(path)
    nn.save(link, *fresh())
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert json.loads(path.read_bytes())["version"] == 2


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="net.json"):
        nn.save(tmp_path / "missing" / "net.json", *fresh())
    with pytest.raises(OSError, match="not a regular file"):
        nn.save(tmp_path, *fresh())
