"""One update on the network's diagram, against Mazur's figures and against `fit`."""

import copy
import math
import random
import re

import numpy as np
import pandas as pd
import pytest
from viz_support import CUT_TEXT, IMAGES, PHONE, PROJECTOR, SPANS, overlaps

import autograd_mini as ag
from autograd_mini import Value, nn, optim

mazur = IMAGES["mazur"]  # from his "A Step by Step Backpropagation Example"


def results(walkthrough, *kinds):
    steps = [step for step in walkthrough.steps if step.kind in kinds]
    return {symbol: number for step in steps for symbol, number in step.results.items()}


def test_mazurs_published_figures():
    walkthrough = mazur()
    published = {
        ("forward", "error"): {"x₃": 0.3775, "y₃": 0.593269992, "y₅": 0.75136507, "E": 0.298371109},
        ("backward", "weights"): {
            "∂E/∂y₅": 0.74136507, "∂E/∂x₅": 0.138498562, "∂E/∂w₅₃": 0.082167041,
            "∂E/∂y₃": 0.036350306, "∂E/∂w₃₁": 0.000438568,
        },
        ("update",): {
            "w₃₁": 0.149780716, "w₃₂": 0.19956143, "w₄₁": 0.24975114, "w₄₂": 0.29950229,
            "w₅₃": 0.35891648, "w₅₄": 0.408666186, "w₆₃": 0.511301270, "w₆₄": 0.561370121,
        },
        ("end",): {"E": 0.291027924},
    }  # fmt: skip
    for kinds, figures in published.items():
        found = results(walkthrough, *kinds)
        # His last error is 1.5e-7 from what his own weights give.
        tolerance = 2e-7 if kinds == ("end",) else 1e-8
        assert {name: found[name] for name in figures} == pytest.approx(figures, abs=tolerance)
    assert len(walkthrough.frames) == 19 and "b₃" not in results(walkthrough, "update")
    assert all(n in walkthrough.frames[-1] for n in ("0.298371", "0.149781", "0.358916"))


def test_mazurs_slides_suit_a_projector(visit):
    fill = "<style>body { margin: 0 } svg { width: 1920px; height: 1080px }</style>"
    page = visit(f'<meta charset="utf-8">{fill}{"".join(mazur().frames)}')
    for spans in page.eval_on_selector_all("svg", SPANS):
        assert min(span[1] for span in spans) >= 24 and overlaps(spans) == []


def test_every_format_has_the_figures(tmp_path):
    for ending in ["txt", "md", "tex", "csv", "html"]:
        content = mazur().save(tmp_path / f"update.{ending}").read_text("utf-8")
        assert all(number in content for number in ("0.298371", "0.149781", "0.358916"))
        assert "unicodetext{2" not in content


class Tangle(nn.Module):
    """A skip link, a tied weight, a unit that fires twice, a gain, and a worked input."""

    def __init__(self, seed):
        self.h, self.out = nn.Neuron(2, "tanh", seed=seed), nn.Neuron(3, lambda x: x, seed=seed + 1)
        self.gain, self.out.w[0] = Value(1.5), self.h.w[0]

    def forward(self, row):
        h = self.h([self.h(row), row[0] * row[1]])
        return self.out([row[0], h, 2.0]) * self.gain + h


class Lookup(nn.Module):
    """It needs floats, and its output is a softmax."""

    def __init__(self, seed):
        self.table, self.out = nn.Embedding(3, 2, seed=seed), nn.Layer(3, 2, "linear", seed=seed)

    def forward(self, row):
        return ag.softmax(self.out([*self.table(int(abs(row[0]))), math.sin(row[1])]))


def case(seed):
    """A model, a target and a loss."""
    activation = random.Random(seed).choice(["tanh", "relu", "sigmoid", ag.softplus, "linear"])
    model = nn.MLP(2, [3, 2], activation, "linear", seed=seed)

    def decayed(outputs, target):
        return nn.squared_error(outputs, target) + 0.1 * sum(w * w for w in model.parameters())

    return [
        (model, [0.3, -1], nn.squared_error),
        (model, 1, nn.softmax_cross_entropy),
        (model, [0.2, 1], nn.binary_cross_entropy),
        (model, [1, -1], nn.hinge),
        (model, [0.3, -1], decayed),
        (Tangle(seed), 0.5, nn.squared_error),
        (Lookup(seed), [0, 1], nn.squared_error),
    ][seed % 7]


@pytest.mark.parametrize("seed", range(21))
def test_it_is_the_update_that_fit_makes_and_its_arithmetic_is_true(seed):
    (model, target, loss), row = case(seed), [random.Random(seed).uniform(-2, 2), 0.7]
    before = model.state_dict()
    walkthrough = ag.explain(model, row=row, target=target, lr=0.3, loss=loss)
    assert model.state_dict() == before and not any(w.grad for w in model.parameters())
    optimizer = optim.SGD(model.parameters(), lr=0.3)
    options = {"optimizer": optimizer, "loss": loss, "epochs": 1, "jit": False}
    assert results(walkthrough, "error")["E"] == nn.fit(model, [row], [target], **options).losses[0]
    told = list(results(walkthrough, "update").values())
    for name, weight in model.state_dict().items():
        assert weight == before[name] or pytest.approx(weight) in told
    assert results(walkthrough, "end")["E"] == pytest.approx(loss(model(row), target).data)

    sums = re.findall(r"[=←] ([−\d.e()+×½² ]+[+×][^=≈]+) [=≈] (\S+)$", str(walkthrough), re.M)
    assert len(sums) > 10 and "floating point" not in str(walkthrough)
    python = str.maketrans({"−": "-", "×": "*", "½": "0.5 *", "²": "**2"})
    for working, answer in sums:
        if "∂" not in working:
            assert eval(working.translate(python)) == pytest.approx(
                float(answer.translate(python)), rel=6e-6
            )
    assert walkthrough.html


def test_a_model_with_state_and_noise_is_left_alone():
    class Counting(nn.Neuron):
        calls = 0

        def forward(self, row):
            self.calls += 1
            return super().forward([row[0] * random.random()])

    model, state = Counting(1, seed=0), random.getstate()
    walkthrough = ag.explain(model, row=[1], target=1, lr=0)
    assert model.calls == 0 and random.getstate() == state
    assert results(walkthrough, "end")["E"] == results(walkthrough, "error")["E"]


def test_a_row_may_be_held_in_any_way_and_a_nan_is_shown():
    model = nn.MLP(2, [2, 1], seed=0)
    plain = str(ag.explain(model, row=[1, 0], target=1))
    for row in [np.array([1, 0]), pd.Series({"a": 1, "b": 0}), (True, False)]:
        assert str(ag.explain(model, row=row, target=np.float32(1))) == plain
    model.layers[0].neurons[0].b.data = math.nan
    assert "E = NaN" in ag.explain(model, row=[1, 0], target=1).frames[-1]


def test_mistakes():
    model, given = nn.MLP(2, [2, 1], seed=0), {"row": [1, 0], "target": 1}
    mirrored = copy.deepcopy(model)
    mirrored.layers[1].neurons[0].w[1] = -mirrored.layers[1].neurons[0].w[0]
    for error, message, subject, options in [
        (TypeError, "row=..., target=...", model, {}),
        (TypeError, "for an nn.Module", Value(1), given),
        (ValueError, "takes 2 input", model, {**given, "row": [1, 2, 3]}),
        (ValueError, "one target for each output", model, {**given, "target": [1, 0]}),
        (ValueError, "lr", model, {**given, "lr": -1}),
        (TypeError, "must give one Value", model, {**given, "loss": lambda y, d: y.data - d}),
        (ValueError, "not a weight of the model", model, {**given, "wrt": [Value(1)]}),
        (ValueError, "a model takes wrt", model, {**given, "mode": "forward"}),
        (ValueError, "computed from other Values", mirrored, given),
        (ValueError, "up to 100 units", nn.MLP(2, [30, 30, 1]), given),
    ]:
        with pytest.raises(error, match=message):
            ag.explain(subject, **options)


@pytest.mark.parametrize("size", [PHONE, PROJECTOR])
def test_the_page_is_legible_and_lists_what_comes_back_to_a_unit(visit, size):
    page = visit(mazur().html, size)
    assert page.evaluate(CUT_TEXT) == []
    for step in range(1, 20):
        page.fill("#slider", str(step))
        box = page.locator('[data-active="1"]').bounding_box()
        assert 0 <= box["x"] <= size[0] - box["width"]
        assert page.evaluate("14 * svg.getScreenCTM().a") >= (8 if size == PHONE else 24)
    page.fill("#slider", "11")
    page.fill("#search", "h0")
    assert page.inner_text("#total") == "Unit 3 (h0): ∂E/∂y₃ ≈ 0.0363503"
    shares = page.locator("#contributions li").all_inner_texts()
    assert [share.split()[-1] for share in shares] == ["0.0553994", "−0.0190491"]


def scoring(scores):
    layer = nn.Layer(1, len(scores), "linear")
    for unit, score in zip(layer.neurons, scores, strict=True):
        unit.w[0].data, unit.b.data = score, 0.0
    return layer


def test_a_handout_has_every_probability_and_no_empty_column(tmp_path):
    told = ag.explain(scoring(range(7)), row=[1], target=2, loss=nn.softmax_cross_entropy)
    total = sum(map(math.exp, range(7)))
    for ending in ["txt", "md", "tex", "csv"]:
        content = told.save(tmp_path / f"update.{ending}").read_text("utf-8")
        assert all(f"{math.exp(k) / total:#.6g}" in content for k in range(7))
        assert "Upstream" not in content and ("Note" not in content or ending == "csv")


@pytest.mark.parametrize(
    ("scores", "target", "loss", "expected"),
    [
        ([0, 0], 1, nn.softmax_cross_entropy, "E = −log(0.5) ≈ 0.693147"),
        ([0, 0], [1, 0], nn.binary_cross_entropy, "E = −log(0.5) − log(1 − 0.5) ≈ 1.38629"),
        ([-50], 1, nn.binary_cross_entropy, "p₂ ≈ 1.92875e−22"),
        ([50, 0], 1, nn.softmax_cross_entropy, "p₂ ≈ 1\n       p₃ ≈ 1.92875e−22"),
    ],
)
def test_a_cross_entropy_is_worked_from_true_probabilities(scores, target, loss, expected):
    assert expected in repr(ag.explain(scoring(scores), row=[1], target=target, loss=loss))


def test_no_picture_leaves_a_trace_on_a_model_that_python_cannot_copy(tmp_path):
    class Logged(nn.Module):
        def __init__(self, log):
            self.net, self.log, self.source, self.calls = nn.MLP(2, [2, 1], seed=0), log, random, 0

        def forward(self, row):
            self.calls += 1
            return self.net([x * self.source.random() for x in row])

    with (tmp_path / "log").open("w") as log:
        model, state = Logged(log), random.getstate()
        assert "h1" in ag.draw(model).dot
        assert ag.explain(model, row=[1, 2], target=0).steps[-1].results["E"] > 0
        assert ag.watch(model, [[0, 1], [1, 0]], [0, 1]).save(tmp_path / "last.svg").exists()
    assert model.calls == 0 and random.getstate() == state


def test_a_large_pictures_caption_is_still_legible_on_a_projector(visit):
    told = ag.explain(nn.MLP(3, [5, 4, 3], seed=0), row=[1, 2, 3], target=[0, 1, 0])
    fill = "<style>body { margin: 0 } svg { width: 1920px; height: 1080px }</style>"
    page = visit(f'<meta charset="utf-8">{fill}{told.frames[20]}')
    [spans] = page.eval_on_selector_all("svg", SPANS)
    assert spans[-1][1] >= 24 and overlaps(spans) == []
