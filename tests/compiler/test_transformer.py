"""A transformer written with + and ×: the same numbers as uncompiled, from few steps of vectors."""

import random

import pytest
from helpers.transformer import Transformer, surprise

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.compiler import carrier
from autograd_mini.compiler.schedule import schedule
from autograd_mini.engine import graph

pytestmark = pytest.mark.filterwarnings("error")  # such as one that says it ran uncompiled


def small(**shape):
    return Transformer(**{"tokens": 7, "width": 6, "heads": 2, "length": 5} | shape)


def sequences(lengths, tokens=7):
    draw = random.Random(0)
    return [draw.choices(range(tokens), k=length + 1) for length in lengths]


@pytest.mark.parametrize(("batch", "lengths"), [(1, [3, 1, 5, 3]), (3, [2, 4]), (4, [3])])
def test_fit_in_any_lanes(batch, lengths):
    def run(jit):
        model, cases = small(blocks=2), sequences(lengths * 5)
        optimizer = optim.Adam(model.parameters(), lr=0.01, eps=1e-4)
        options = {"optimizer": optimizer, "loss": surprise, "batch_size": batch, "jit": jit}
        rows, targets = [tokens[:-1] for tokens in cases], [tokens[1:] for tokens in cases]
        losses = nn.fit(model, rows, targets, epochs=1, **options).losses
        return [*losses, *model.state_dict().values()]

    assert run(True) == pytest.approx(run(False), rel=1e-8, abs=1e-11)


def test_a_second_fit_runs_no_python_of_the_models(monkeypatch):
    model, cases = small(), sequences([2, 3, 2])
    rows, targets = [tokens[:-1] for tokens in cases], [tokens[1:] for tokens in cases]
    first = nn.fit(model, rows, targets, epochs=5, loss=surprise, jit=True).losses
    monkeypatch.setattr(graph, "listeners", [lambda node: made.append(node.op)])
    made = []
    later = nn.fit(model, rows, targets, epochs=5, loss=surprise, jit=True).losses
    assert later[-1] < first[-1] and ag.exp not in made and ag.sqrt in made  # which is Adam's


def test_a_token_out_of_range_is_an_error_that_undoes_the_epoch():
    model = small()
    before, rows = model.state_dict(), [[1, 2]] * 20 + [[1, 7]]
    with pytest.raises(IndexError, match="no item 7"):
        nn.fit(model, rows, [[0, 0]] * 21, epochs=3, loss=surprise, batch_size=1, jit=True)
    assert model.state_dict() == before


def test_microgpts_shape_is_a_few_matrix_products():
    model, [tokens] = Transformer(), sequences([7], 27)
    weights = model.parameters()
    both = ag.jit(lambda xs: ag.gradients(surprise(model(xs[:-1]), xs[1:]), weights))
    program = both.program(tokens)
    stages = schedule(program, program.work(program.outputs), program.outputs)
    grids = [grid for stage in stages if isinstance(stage, list) for grid in stage]
    sizes = [grid.results.size * grid.lefts.shape[1] for grid in grids if grid.op is ag.ops.dot]
    assert len(stages) < 130
    # Each of 3,504 weights is used at 7 positions, forwards and twice backwards.
    assert sum(size for size in sizes if size >= 16 * 16 * 7) == 3 * 7 * 3504


def test_a_step_by_hand_converts_only_what_python_changed(python_runs, monkeypatch):
    def run(compile):
        model, losses = small(), []
        weights = model.parameters()
        speeds = [0.0] * len(weights)

        @compile
        def step(tokens):
            loss = surprise(model(tokens[:-1]), tokens[1:])
            loss.backward()
            for i, w in enumerate(weights):
                speeds[i] = 0.9 * speeds[i] - 0.1 * w.grad
                w.data += speeds[i]
                w.grad = 0.0
            return loss.data

        for number, tokens in enumerate(sequences([2, 3] * 6)):
            if number == 5:
                weights[-1].data, weights[-2].grad, speeds[-3] = 1.0, 2.0, 3.0
            losses.append(step(tokens))
        return [*losses, *speeds, *model.state_dict().values()]

    packed, as_array = [], carrier.as_array
    monkeypatch.setattr(carrier, "as_array", lambda xs: packed.append(len(xs)) or as_array(xs))
    assert run(ag.jit) == pytest.approx(run(lambda f: f), rel=1e-9, abs=1e-12)
    assert len(python_runs) == 2
    # Three lists: at first, after the meddling, and the gradients when they are back to zero.
    assert sum(size > 100 for size in packed) == 3 + 3 + 1
