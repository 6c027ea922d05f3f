"""A transformer's loss is drawn in stages, however its code is written."""

import math
import random
import re

import pytest
from helpers.transformer import Transformer, surprise
from student_engines import SLOPES, engine
from viz_support import arrows, boxes

import autograd_mini as ag
from autograd_mini import Value, nn

WIDTH, TOKENS = 6, [0, 3, 1, 4, 2, 0]
BLOCK = ["normalise", "q", "k", "v", "attention", "o", "normalise", "up", "relu", "down"]


def plain_dot(ws, xs):
    return sum(w * x for w, x in zip(ws, xs, strict=True))


def plain_softmax(scores):
    weights = [(score - max(s.data for s in scores)).exp() for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def transformer(blocks=1, number=Value, dot=plain_dot, softmax=plain_softmax, tied=False):
    """The loss, and the weights by name. It goes a token at a time, keeping keys and values."""
    draw, weights = random.Random(0).gauss, {}

    def table(name, rows):
        weights[name] = [[number(draw(0, 0.3)) for _ in range(WIDTH)] for _ in range(rows)]

    def times(name, xs):
        return [dot(row, xs) for row in weights[name]]

    def normalised(xs):
        length = (dot(xs, xs) + 1e-5).sqrt()
        return [x / length for x in xs]

    for name in ["tokens", "places", "out"]:
        table(name, 5)
    for name in [
        f"{name}{n}" for n in range(blocks) for name in ["q", "k", "v", "o", "up", "down"]
    ]:
        table(name, WIDTH)
    loss, past = 0, [[] for _ in range(blocks)]
    for place, (token, following) in enumerate(zip(TOKENS, TOKENS[1:], strict=False)):
        xs = added(weights["tokens"][token], weights["places"][place])
        for n in range(blocks):
            seen = normalised(xs)
            query, *pair = (times(f"{name}{n}", seen) for name in "qkv")
            past[n].append(pair)
            shares = softmax([dot(query, key) for key, _ in past[n]])
            heard = [dot(shares, [value[i] for _, value in past[n]]) for i in range(WIDTH)]
            xs = added(xs, times(f"o{n}", heard))
            xs = added(xs, times(f"down{n}", [x.relu() for x in times(f"up{n}", normalised(xs))]))
        loss = loss - softmax(times("tokens" if tied else "out", xs))[following].log()
    return loss / 5, weights


def added(xs, ys):
    return [x + y for x, y in zip(xs, ys, strict=True)]


def titles(dot):
    return re.findall(r"^\tn\d+ \[label=.*?<b>(.*?)</b>", dot, re.M)


@pytest.mark.parametrize("blocks", [1, 4])
@pytest.mark.parametrize("style", [{}, {"dot": ag.dot}, {"dot": ag.dot, "softmax": ag.softmax}])
def test_each_block_shows_its_stages_in_order(blocks, style):
    loss, weights = transformer(blocks, **style)
    dot = ag.draw(loss.named("loss"), parameters=weights).dot
    found = [title.rstrip("0123") for title in titles(dot)]
    assert sorted(found) == sorted(
        ["tokens", "places", *BLOCK * blocks, "out", "softmax, log", "loss"]
    )
    assert found[-6:-3] == BLOCK[-3:] and "rankdir=TB" in dot
    joined = {(tail, head) for tail, head, _ in arrows(dot)}
    assert {("q0", "attention"), ("attention", "o0"), ("o0", "down0")} <= joined  # one is a skip


def test_the_lessons_transformer_names_its_stages_after_its_attributes():
    loss = surprise(Transformer(width=8)(TOKENS[:-1]), TOKENS[1:]).named("loss")
    assert [title.removeprefix("blocks[0].") for title in titles(ag.draw(loss).dot)] == [
        "meanings", "places", "normalise", "query", "key", "value", "attention", "mix",
        "normalise", "widen", "relu", "narrow", "guess", "softmax, log", "loss",
    ]  # fmt: skip


def test_a_stage_counts_what_it_holds_and_gives_its_gradients():
    loss, weights = transformer()
    loss.backward()
    found = boxes(ag.draw(loss, parameters=weights).svg)
    assert found["q0"][1] == "36 parameters, 30 dot products of 6"
    assert found["relu"][1] == "30 relu"
    slopes = [weight.grad for row in weights["places"] for weight in row]
    _, gradients = found["places"][-1].replace("−", "-").split("   ")
    assert gradients == f"grad ≈ {min(slopes):#.3g} to {max(slopes):#.3g}"


def test_weights_that_two_stages_use_get_a_box_of_their_own():
    loss, weights = transformer(tied=True)
    assert titles(ag.draw(loss, parameters=weights).dot).count("tokens") == 2


def test_a_students_own_class_with_no_labels():
    cls = engine(SLOPES)
    cls.exp = lambda a: cls(math.exp(a.data), (a,), (math.exp(a.data),))
    cls.sqrt = lambda a: cls(a.data**0.5, (a,), (0.5 * a.data**-0.5,))
    cls.relu = lambda a: cls(max(a.data, 0), (a,), (float(a.data > 0),))
    cls._local_grads = property(lambda a: a.slopes)
    loss, _ = transformer(number=cls)
    loss.backward()
    dot = ag.draw(loss).dot
    assert [title for title in titles(dot)[1:-1] if title != "weights"] == [
        "normalise", "attention", "normalise", "relu", "softmax, log",
    ]  # fmt: skip
    assert "should be" not in dot


def test_a_chain_of_single_sums_is_no_network():
    x = Value(0.5)
    for _ in range(40):
        x = (x * Value(0.3) + x * Value(0.2) + x * Value(0.1)).sin()
    assert "a stretch of the computation" in ag.draw(x).dot


def test_a_deep_network_shows_the_stage_where_a_nan_starts():
    model = nn.MLP(4, [8] * 14 + [1], "tanh", seed=0)
    model.layers[9].neurons[2].w[1].data = math.nan
    found = boxes(ag.draw(model([1, 2, 3, 4])).dot)
    assert [name for name, lines in found.items() if lines[-1] == "NaN starts here"] == ["h9"]
