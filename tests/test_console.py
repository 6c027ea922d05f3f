"""Printing to a stream that is not UTF-8, as a pipe on Windows is not."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import autograd_mini as ag
from autograd_mini import console, nn, optim

DEMOS = Path(__file__).parents[1] / "demos"


def printed(monkeypatch, encoding, thing):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        print(thing(), end="", flush=True)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "∂é/∂θ₁ = ½ × −3 → Δλ… 权"),
        ("cp1252", "dé/dtheta1 = ½ × -3 -> Deltalambda… \\u6743"),
        ("ascii", "d\\xe9/dtheta1 = 1/2 * -3 -> Deltalambda... \\u6743"),
    ],
)
def test_only_what_cannot_be_encoded_is_spelt_out(monkeypatch, encoding, expected):
    text = "∂é/∂θ₁ = ½ × −3 → Δλ… 权"
    assert printed(monkeypatch, encoding, lambda: console.printable(text)) == expected


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "cp932", "cp1251", "gbk", "utf-8"])
def test_every_character_prints(monkeypatch, encoding):
    text = "".join(map(chr, [*range(0x3000), 0xD800, 0x1D465]))
    assert printed(monkeypatch, encoding, lambda: console.printable(text)).endswith(("x", "𝑥"))


@pytest.mark.parametrize("stream", [None, io.StringIO()])
def test_a_stream_without_an_encoding_takes_anything(monkeypatch, stream):
    monkeypatch.setattr(sys, "stdout", stream)
    assert console.printable("∂y") == "∂y"


def everything_that_prints():
    x = ag.Value(2, "θ₁")
    y = (3 * x - 1).tanh().named("ŷ")
    model, rows = nn.MLP(2, [2, 1], seed=0), [[0, 1], [1, 0]]
    walkthrough, sheet = ag.explain(y), ag.worksheet(y)
    return [
        y, ag.draw(y), walkthrough, walkthrough.steps, *walkthrough.steps, sheet, sheet.key,
        model, optim.SGD(model.parameters(), lr=0.1), nn.fit(model, rows, [0, 1], epochs=2),
        ag.watch(model, rows, [0, 1]), ag.explain(model, row=rows[0], target=1, lr=0.5),
        ag.check_engine(float), ag.jit(lambda a: a * a - 1).program(1.0),
    ]  # fmt: skip


def test_every_kind_of_object_prints_on_a_windows_pipe(monkeypatch):
    things = everything_that_prints()
    text = printed(monkeypatch, "cp1252", lambda: "".join(f"{x!s}{x!r}" for x in things))
    assert "dy_hat/dtheta1" in text
    assert "\\u" not in text  # every symbol of ours has a spelling


@pytest.mark.parametrize("demo", sorted(DEMOS.glob("*.py")), ids=lambda path: path.name)
def test_every_demo_loads_the_helpers_that_set_up_its_output(demo):
    assert re.search(r"^from helpers\b", demo.read_text("utf-8"), re.M)


def test_a_demo_prints_on_a_windows_pipe(tmp_path):
    command = [sys.executable, DEMOS / "iterative_net.py", "--out", tmp_path]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"dE/dw" in subprocess.check_output(command, env=environment)
