"""ag.watch: what it records, that it changes nothing, and its page in real Chromium."""

import math
import random
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from viz_support import CUT_TEXT, LABELS, PHONE, PROJECTOR, XOR

import autograd_mini as ag
from autograd_mini import Value, nn, optim
from autograd_mini.viz.movie.recording import Movie

ROWS, TARGETS = map(list, zip(*XOR, strict=True))


def filmed(model, rows=ROWS, targets=TARGETS, lr=0.5, **options):
    movie = ag.watch(model, rows, targets)
    optimizer = optim.SGD(model.parameters(), lr=lr, momentum=0.9)
    nn.fit(model, rows, targets, optimizer=optimizer, callback=movie, **options)
    return movie


def descend(loss, parameters, lr):
    for weight in parameters:
        weight.grad = 0
    loss.backward()
    for weight in parameters:
        weight.data -= lr * weight.grad


def last_words(movie, folder):
    return re.findall(r">([^<]+)</text>", movie.save(folder / "last.svg").read_text("utf-8"))


class Noisy(nn.Module):
    """It counts its calls, and draws from three kinds of generator."""

    def __init__(self):
        self.net, self.calls = nn.MLP(2, [3, 1], seed=0), 0
        self.generator = np.random.default_rng(0)

    def forward(self, row):
        self.calls += 1
        noise = random.random() + np.random.rand() + self.generator.random()
        return self.net([row[0] + 0.01 * noise, row[1]])


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("options", [{}, {"batch_size": 3}, {"target_loss": 0.3}])
def test_watching_does_not_change_the_result(jit, options):
    watched, alone = (nn.MLP(2, [3, 1], seed=0) for _ in range(2))
    movie = filmed(watched, epochs=700, jit=jit, **options)
    optimizer = optim.SGD(alone.parameters(), lr=0.5, momentum=0.9)
    history = nn.fit(alone, ROWS, TARGETS, optimizer=optimizer, epochs=700, jit=jit, **options)
    assert watched.state_dict() == alone.state_dict()
    assert (movie.times[0], movie.times[-1]) == (0, history.epochs)


@pytest.mark.parametrize("epochs", [3, 3000])
def test_nor_does_it_change_what_fit_chooses_by_default(epochs):
    rows = np.random.default_rng(0).normal(size=(80, 2))
    watched, alone = (nn.MLP(2, [3, 1], seed=0) for _ in range(2))
    for model, callback in [(watched, ag.watch(watched, rows, rows[:, 0] > 0)), (alone, None)]:
        nn.fit(model, rows, rows[:, 0] > 0, epochs=epochs, callback=callback)
    assert watched.state_dict() == alone.state_dict()


def test_a_curve_that_cannot_be_seen_is_said_to_be_off_the_chart(tmp_path):
    movie = ag.watch(lambda x: x + 100, pd.Series([1, 2, 3], name="dose"), [1, 2, 3])
    assert {"Output (off the chart), and the targets", "dose"} <= set(last_words(movie, tmp_path))


@pytest.mark.parametrize("as_function", [False, True])
def test_a_model_with_state_and_noise_does_not_notice(as_function):
    def run(watching):
        random.seed(0), np.random.seed(0)
        model = Noisy()
        subject = (lambda row: model(row)) if as_function else model
        movie = watching and ag.watch(subject, ROWS, TARGETS)
        for _ in range(3):
            loss = sum(nn.squared_error(model(row), target) for row, target in XOR)
            descend(loss, model.parameters(), 0.5)
            if watching:
                movie.capture(loss)
                assert movie.html
        return model.state_dict(), [w.grad for w in model.parameters()], as_function or model.calls

    assert run(True) == run(False)


def test_each_frame_shows_the_weights_and_the_loss_of_its_own_time(visit):
    model = nn.MLP(2, [2, 1], init=nn.uniform(1), seed=2)
    movie, expected = ag.watch(model, ROWS, TARGETS), []
    for _ in range(6):
        descend(sum(nn.squared_error(model(x), y) for x, y in XOR), model.parameters(), 8)
        movie.capture()
        error = sum((model(x).data - y) ** 2 / 2 for x, y in XOR)
        expected.append((error, [w.data for layer in model.layers for w in layer.neurons[0].w]))
    page = visit(movie.html)
    for step, (error, weights) in enumerate(expected, 1):
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#caption").startswith(f"Step {step} · squared error {error:.3f}")
        shown = page.locator("text").all_text_contents()
        assert {f"{w:.2f}".replace("-", "−") for w in weights} <= set(shown)


def test_the_boundary_is_where_the_model_says(visit):
    model = nn.Neuron(2)
    model.load_state_dict(dict(zip(model.state_dict(), [4, -8, 1], strict=True)))
    page = visit(ag.watch(model, ROWS, TARGETS).html)
    dots = page.eval_on_selector_all(
        "circle", "c => c.map(c => [c.cx, c.cy].map(x => x.baseVal.value))"
    )
    (left, bottom), *_, (right, top) = dots
    outline = page.get_attribute("path[stroke-linecap]", "d")
    points = np.array(re.findall(r"([\d.]+) ([\d.]+)", outline), float)
    x, y = ((points - [left, bottom]) / [right - left, top - bottom]).T
    assert np.ptp(x) > 1.4 and abs(4 * x - 8 * y + 1).max() < 0.1
    assert page.locator("image").count() == 2  # the output's map, and the unit's own


def test_the_symmetry_network_is_seen_to_find_1_2_4(tmp_path):
    rows = list(product([0, 1], repeat=6))
    model = nn.MLP(6, [2, 1], init=nn.uniform(0.3), seed=1)
    movie = filmed(model, rows, [row == row[::-1] for row in rows], lr=0.1, epochs=1425)
    words = last_words(movie, tmp_path)
    start = words.index("x5", words.index("Weights into the first layer")) + 1
    weights = [float(word.replace("−", "-")) for word in words[start : start + 6]]
    assert [w / weights[0] for w in weights] == pytest.approx([1, -2, -4, 4, 2, -1], abs=0.05)
    assert words[-1].endswith("64 of 64 right") and "Activity in each case" in words


def test_a_function_of_loose_values_is_watched_too(tmp_path):
    w, b = Value(0.0, "w"), Value(0.0, "b")
    xs, ys = [0, 1, 2, 3], [1, 3, 5, 7]
    movie = ag.watch(lambda x: w * x + b, xs, ys)
    for _ in range(301):
        loss = sum((w * x + b - y) ** 2 for x, y in zip(xs, ys, strict=True))
        descend(loss, [w, b], 0.02)
        movie.capture(loss)
    assert movie.times[-1] == 301
    assert {"w", "b", "2.00", "1.00"} <= set(last_words(movie, tmp_path))


@pytest.mark.parametrize("squash", [False, True])
def test_a_students_own_network_is_shown_by_its_units_only_if_it_is_what_it_seems(squash, tmp_path):
    class Neuron:
        def __init__(self, inputs):
            *self.w, self.b = [Value(random.uniform(-1, 1)) for _ in range(inputs + 1)]

        def __call__(self, xs):
            return sum((w * x for w, x in zip(self.w, xs, strict=True)), self.b).tanh()

    class Network:
        def __init__(self):
            self.layers = [SimpleNamespace(neurons=[Neuron(2) for _ in range(n)]) for n in (2, 1)]

        def __call__(self, xs):
            for layer in self.layers:
                xs = [neuron(xs) * (0.5 if squash else 1) for neuron in layer.neurons]
            return xs[0]

        def parameters(self):
            return [w for layer in self.layers for x in layer.neurons for w in (*x.w, x.b)]

    random.seed(0)
    model = Network()
    movie = ag.watch(model, ROWS, TARGETS)
    descend(model([1, 1]), model.parameters(), 1)
    movie.capture()
    words = last_words(movie, tmp_path)
    error = sum((model(x).data - y) ** 2 / 2 for x, y in XOR)
    assert ("h0" in words) != squash and f"squared error {error:#.3g}" in words[-1]
    assert f"{model.parameters()[0].data:.2f}".replace("-", "−") in words


def test_a_model_may_need_floats_and_take_rows_of_any_length(tmp_path):
    class Bag(nn.Module):
        def __init__(self):
            self.out = nn.Neuron(2, seed=0)

        def forward(self, row):
            return self.out([math.sin(row[0]), len(row)])

    movie = filmed(Bag(), [[1], [1, 2], [3, 1, 2]], [0, 0, 1], epochs=200)
    assert last_words(movie, tmp_path)[-1].endswith("3 of 3 right")


def test_columns_are_matched_by_name(tmp_path):
    frame, model = pd.DataFrame(ROWS, columns=["a", "b"]), nn.Neuron(2, seed=0)
    movie = ag.watch(model, frame[["b", "a"]], frame.a)
    nn.fit(model, frame, frame.a, epochs=100, callback=movie)
    words = last_words(movie, tmp_path)
    assert "a across, b up" in words and words[-1].endswith("4 of 4 right")
    case = {"row": frame.iloc[1][["b", "a"]], "target": 1}
    assert str(ag.explain(model, **case)) == str(ag.explain(model, row=[0, 1], target=1))


def test_a_frame_never_shows_weights_that_were_replaced(tmp_path):
    model = nn.Neuron(2, seed=0)
    movie = ag.watch(model, ROWS, TARGETS)
    for step in range(1, 302):
        model.w[0] = Value(step)
        movie.capture(1)
    assert movie.times[-1] > 290 and f"{movie.times[-1]}.0" in last_words(movie, tmp_path)


def test_a_long_compiled_run_is_seldom_interrupted(monkeypatch):
    calls, original = [], Movie.__call__
    monkeypatch.setattr(Movie, "__call__", lambda *given: calls.append(original(*given)))
    movie = filmed(nn.MLP(2, [2, 1], seed=0), epochs=100_001, jit=True)
    assert movie.times[-1] == 100_001 and len(calls) < 400


def test_frames_thin_out_and_the_page_stays_small():
    model = nn.MLP(2, [2, 1], seed=0)
    movie = ag.watch(model, ROWS, TARGETS)
    for step in range(50_001):
        model.layers[0].neurons[0].b.data = math.sin(step)
        movie.capture(random.random())
    assert 60 < len(movie.times) <= 150 and movie.times[:4] == [0, 1, 2, 3]
    assert movie.times[-1] == 50_001 and len(movie.html.encode()) < 3_000_000


def test_a_page_over_the_limit_drops_frames(monkeypatch):
    movie = filmed(nn.MLP(2, [2, 1], seed=0), epochs=30)
    limit = len(movie.html) * 2 // 3
    monkeypatch.setattr("autograd_mini.viz.movie.recording.MOST_BYTES", limit)
    page = movie.html
    assert len(page.encode()) <= limit and "Epoch 0 " in page and "Epoch 30 " in page


@pytest.mark.parametrize("inputs", [1, 2, 3])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("wild", [math.nan, math.inf, 1e308, 0.0])
def test_any_weights_can_be_shown(inputs, outputs, wild):
    model = nn.MLP(inputs, [2, outputs], "relu", "linear", seed=0)
    movie = ag.watch(model, [[k] * inputs for k in range(4)], [0, 1, 0, 1])
    for weight in model.parameters():
        weight.data = wild
    movie.capture(wild)
    data = re.sub(r'base64,[^"]*', "", movie.html).partition("<main>")[2].partition("<script>")[0]
    assert "Step 1" in data and not re.search(r'[ML" ]-?nan\b|[ML]-?inf', data)


def test_a_gif_has_the_frames_and_ends_on_the_result(tmp_path):
    movie = filmed(nn.MLP(2, [3, 1], seed=0), epochs=5)
    with Image.open(movie.save(tmp_path / "run.gif")) as gif:
        assert gif.n_frames == 6 and gif.size == (960, 540) and gif.info["loop"] == 0
        gif.seek(5)
        assert gif.info["duration"] == 2500 and gif.convert("RGB").getpixel((0, 0)) == (255,) * 3


@pytest.mark.parametrize("size", [PHONE, PROJECTOR])
def test_the_page_plays_and_scrubs_and_its_text_stays_text(visit, size):
    frame = pd.DataFrame(ROWS, columns=LABELS[9:1:-7])
    page = visit(filmed(nn.MLP(2, [3, 1], seed=0), frame, epochs=12).html, size)
    assert "</script> across, <w> up" in page.locator("text").all_text_contents()
    assert page.evaluate(CUT_TEXT) == []
    assert min(page.eval_on_selector_all("svg", "all => all.map(s => s.getScreenCTM().a)")) > 0.7
    page.fill("#slider", "12")
    assert page.inner_text("#caption").startswith("Epoch 11 · loss ")
    page.click("#play")
    assert page.inner_text("#caption").startswith("Epoch 12")


def test_mistakes(tmp_path):
    model = nn.MLP(2, [3, 2], seed=0)
    movie = ag.watch(model, ROWS, TARGETS)
    for error, message, mistake in [
        (TypeError, "model that it can call", lambda: ag.watch(nn.MLP, ROWS, TARGETS)),
        (ValueError, "4 rows but 3 targets", lambda: ag.watch(model, ROWS, TARGETS[1:])),
        (ValueError, "gives 2 outputs", lambda: ag.watch(model, ROWS, [0.5] * 4)),
        (ValueError, "takes 2 input", lambda: ag.watch(model, TARGETS, TARGETS)),
        (TypeError, "movie.capture", lambda: movie(0.5)),
        (TypeError, "a loss or nothing", lambda: movie.capture(model)),
        (ValueError, ".html, .gif", lambda: movie.save(tmp_path / "run.mp4")),
    ]:
        with pytest.raises(error, match=message):
            mistake()
    assert movie.times == [0] and list(tmp_path.iterdir()) == []


def test_long_column_names_can_be_told_apart(tmp_path):
    names = [f"temperature_of_the_day_{end}" for end in ("min", "max", "mean")]
    frame = pd.DataFrame([[0, 1, 2], [2, 1, 0]], columns=names)
    words = last_words(ag.watch(nn.MLP(3, [2, 1], seed=0), frame, [0, 1]), tmp_path)
    for end in ("min", "max", "mean"):  # in the diagram, and under the first layer's weights
        assert sum(word.startswith("temp") and word.endswith(end) for word in words) == 2


def test_cases_may_come_from_iterators(tmp_path):
    movie = ag.watch(nn.MLP(2, [2, 1], seed=0), product([0, 1], repeat=2), iter([0, 1, 1, 0]))
    assert last_words(movie, tmp_path)[-1].endswith("of 4 right")
