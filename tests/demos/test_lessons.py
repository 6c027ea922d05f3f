"""Each lesson runs from its command line, draws its slide, and measures what it claims."""

import ast
import re
import runpy
import sys
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.image import imread

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "demos").glob("[0-9][0-9]_*.py"))
SEED = 1  # not the default: the claims are meant to hold for any seed


@pytest.fixture
def lesson(request, tmp_path, monkeypatch, capsys):
    """The variables and output of the lesson whose number is in the test's name."""
    [script] = [path for path in LESSONS if request.node.name.startswith(f"test_{path.name[:2]}")]
    out = tmp_path / "new folder"
    monkeypatch.setattr(sys, "argv", [script.name, "--seed", str(SEED), "--out", str(out)])
    variables = runpy.run_path(str(script), run_name="__main__")
    if "plots" in variables:  # or else it saves a movie
        height, width, _ = (pixels := imread(out / f"{script.stem}.png")).shape
        assert width / height == 16 / 9
        assert pixels[height // 5 :].std() > 0.03  # there is something below the title
    printed = capsys.readouterr().out
    assert re.search(r"\n\nWhat it means: .+\n\nExercise: .+", printed, re.S)
    return SimpleNamespace(**variables, printed=printed)


def test_01_three_ways_find_one_slope(lesson):
    assert lesson.w.grad < 0
    assert lesson.by_calculus == pytest.approx(lesson.w.grad, rel=1e-13)
    assert lesson.by_nudging == pytest.approx(lesson.w.grad, rel=1e-7)
    assert lesson.printed.count(f"{lesson.w.grad:.8f}") == 3
    assert "<svg" in (lesson.options.out / "01_chain_rule.html").read_text("utf-8")


def test_02_only_the_topological_orders_are_right(lesson):
    assert lesson.truth == 24 * lesson.START + 8  # y = 12x² + 8x
    assert len(lesson.answers) == 120
    assert lesson.right == lesson.topological == [tuple("ydbca"), tuple("ydcba")]


def test_03_shows_the_tangents_and_counts_each_modes_work(lesson):
    assert [round(x, 3) for x in lesson.table["tangent, moving x1"]] == [1, 0, 0.5, 5, 0, 5.5, 5.5]
    both = pytest.approx([5.5, 1.716], abs=1e-3)
    assert [lesson.table[f"tangent, moving {x}"][-1] for x in ("x1", "x2")] == both
    assert lesson.table["gradient of y"][:2] == both
    assert "tangent" in (lesson.options.out / "03_forward_and_reverse.html").read_text("utf-8")
    shared = 2 * 8 * 8 + 3 * 8  # the edges between the hidden layers, and through their tanh
    for size, wide, tall in zip(lesson.SIZES, lesson.more_inputs, lesson.more_outputs, strict=True):
        assert wide["forward"] == tall["reverse"] == size * (8 + shared + 9)
        assert (wide["reverse"], tall["forward"]) == (8 * size + shared + 9, 8 + shared + 9 * size)
    assert lesson.gap < 1e-13


def test_04_one_graph_gives_both_derivatives_everywhere(lesson):
    assert lesson.made == 0
    assert lesson.found.shape == (1000, 3)
    assert lesson.gap < 1e-14


def test_05_only_xor_needs_hidden_units(lesson):
    solved = {key: len(models) for key, models in lesson.solvers.items()}
    assert solved["AND", "one unit"] == solved["OR", "one unit"] == 50
    assert solved["XOR", "one unit"] == 0
    assert solved["XOR", "hidden"] > 25
    assert lesson.solves(lesson.network, [0, 1, 1, 0]) and lesson.movie.times[-1] == 2000


def test_06_equal_units_learn_but_stay_equal(lesson):
    assert lesson.gap == 0
    assert lesson.equal_path[2000] != lesson.equal_path[0]
    assert lesson.cases_right(lesson.equal) == 3
    assert len(lesson.solved) > 35


def test_07_steps_have_no_gradient_and_never_move(lesson):
    assert lesson.results["step"][:2] == (0, 0)
    assert lesson.results["sigmoid"][2] >= 45
    assert set(lesson.curves["step"]) <= {0, 0.5, 1, 1.5, 2}
    assert len(set(lesson.curves["sigmoid"])) > 300


def test_08_sigmoid_is_slowest_and_relu_fails_most(lesson):
    rates, sweeps = zip(*lesson.results.values(), strict=True)
    sigmoid, tanh, relu = map(median, sweeps)
    assert tanh < relu < sigmoid / 1.5
    sigmoid, tanh, relu = np.isinf(sweeps).sum(axis=1)
    assert relu > max(sigmoid, tanh)
    assert all(lesson.RATES[0] < rate < lesson.RATES[-1] for rate in rates)  # so they are the best


def test_09_gradients_vanish_unless_the_start_suits_the_unit(lesson):
    left = {unit: [size[-1] for size in starts.values()] for unit, starts in lesson.sizes.items()}
    assert max(left["sigmoid"]) < 1e-4
    for small, xavier, he in left.values():
        assert small < 1e-4 and small < xavier < he
    assert 0.1 < left["relu"][2] < 10
    assert 0.03 < left["tanh"][1] < 1


def test_10_small_batches_need_fewer_sweeps(lesson):
    assert lesson.sweeps[256] > 5 * lesson.sweeps[32] > 25 * lesson.sweeps[4]
    updates = [sweeps * 256 / size for size, sweeps in lesson.sweeps.items()]
    assert max(updates) < 1.5 * min(updates)
    assert max(lesson.tuned[4], lesson.tuned[32]) < lesson.tuned[256] < lesson.sweeps[256] / 5


def test_11_momentum_crosses_the_valley_sooner(lesson):
    none, some, much = map(len, lesson.paths.values())
    assert 4 * some < none
    assert some < much < none
    assert all(lesson.error(path[-1]) <= 1e-4 for path in lesson.paths.values())


def test_12_newton_reaches_the_same_minimum_in_a_few_steps(lesson):
    descent, newton = lesson.paths.values()
    assert len(newton) <= 8 and len(descent) > 100
    assert newton[-1] == pytest.approx(descent[-1], abs=1e-5)
    misses = 1 / (1 + np.exp(-np.polyval(newton[-1], lesson.HOURS))) - lesson.PASSED
    assert [misses.mean(), (misses * lesson.HOURS).mean()] == pytest.approx([0, 0], abs=1e-8)


def test_13_xor_is_in_a_valley_and_the_plateau_curves_down(lesson):
    assert 0 < lesson.later[0].min() < lesson.hollow[0].min()
    weights = lesson.weights_of(lesson.model)
    outputs = lesson.model.predict(lesson.PAIRS)
    assert outputs == pytest.approx([0, 0.5, 1, 0.5], abs=0.01)
    assert lesson.error(weights, *lesson.XOR) == pytest.approx(0.25, abs=1e-5)
    assert abs(weights).max() > 1.5 * max(lesson.STUCK)
    assert lesson.plateau[0].min() < 0 and min(lesson.plateau[2]) < 0
    assert lesson.curving_down == 20
    assert lesson.escaped > 10


def test_14_hidden_units_bend_the_boundary(lesson):
    line, curve = lesson.accuracy.values()
    assert 0.8 < line < 0.91 and curve > 0.96
    assert lesson.movie.times[-1] == 1000
    assert len([*lesson.options.out.glob("*.html"), *lesson.options.out.glob("*.svg")]) == 4


def test_15_held_out_digits_are_read_at_96_percent(lesson):
    assert len(lesson.held_out) == 450
    assert not set(map(tuple, lesson.held_out)) & set(map(tuple, lesson.rows))
    assert lesson.right.mean() >= 0.96
    assert f"{lesson.right.mean():.1%}" in lesson.printed


@pytest.mark.filterwarnings("error")  # such as the one that says fit ran uncompiled
def test_16_a_transformer_spells_better_than_a_table_of_pairs(lesson):
    assert len(lesson.model.parameters()) == 4192
    assert not set(map(tuple, lesson.held_out)) & set(map(tuple, lesson.seen))
    assert lesson.history.validation_losses[-1] < lesson.by_table - 0.15
    assert all(re.fullmatch("[a-z]+", word) for word in lesson.invented)
    assert set(lesson.invented) - set(lesson.words)


@pytest.mark.parametrize("script", LESSONS, ids=lambda script: script.stem)
def test_each_lesson_has_a_test_and_a_row_in_the_docs(script):
    assert any(name.startswith(f"test_{script.name[:2]}") for name in globals())
    question, *_, prediction = ast.get_docstring(ast.parse(script.read_text("utf-8"))).split("\n\n")
    prediction = re.fullmatch("Predict: (.*)", prediction.replace("\n", " "))[1]
    page = (ROOT / "docs" / "lessons.md").read_text("utf-8")
    assert f"| {question} | {prediction} | `python demos/{script.name}` |" in page
