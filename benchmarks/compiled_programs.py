"""Programs as people write them, under ag.jit and nn.fit, each beside the peer that it must beat.

Run: python benchmarks/compiled_programs.py
"""

import random
import time

import numpy as np
from harness import alone, duration, import_compiler, peak_memory, seconds, table

import autograd_mini as ag
from autograd_mini import Value, nn

UNITS, LENGTH = 32, 1000  # of the recurrent net


def unit(weights, inputs):
    return sum((w * x for w, x in zip(weights, inputs, strict=False)), weights[-1])


def step_by_hand(compiled, sizes):
    """micrograd's loop on 100 cases: relu units, a hinge loss, weight decay, and descent."""
    draw = random.Random(0)
    layers = [
        [
            [Value(draw.uniform(-1, 1) / inputs**0.5) for _ in range(inputs + 1)]
            for _ in range(units)
        ]
        for inputs, units in zip(sizes, sizes[1:], strict=False)
    ]
    weights = [w for layer in layers for row in layer for w in row]
    rows = [[draw.gauss(0, 1) for _ in range(sizes[0])] for _ in range(100)]
    signs = [1.0 if row[0] * row[1] > 0 else -1.0 for row in rows]

    def score(xs):
        for layer in layers[:-1]:
            xs = [unit(row, xs).relu() for row in layer]
        return unit(layers[-1][0], xs)

    def step(rate):
        misses = [(1 - sign * score(row)).relu() for row, sign in zip(rows, signs, strict=True)]
        loss = sum(misses) / len(misses) + 1e-4 * sum(w * w for w in weights)
        for w in weights:
            w.grad = 0.0
        loss.backward()
        for w in weights:
            w.data -= rate * w.grad
        return loss.data

    step = ag.jit(step) if compiled else step
    losses = [step(0.1) for _ in range(5)]
    return seconds(lambda: step(0.1)), losses


def recurrent(name):
    """The loss and gradient of a 1,121-weight net that predicts the next of 1,000 numbers."""
    numbers = np.random.default_rng(0).normal(0, 0.1, UNITS * (UNITS + 3) + 1)
    series = np.sin(0.1 * np.arange(LENGTH + 1))

    def written_out(weights, series):
        rows = [weights[i * (UNITS + 2) :][: UNITS + 2] for i in range(UNITS)]
        state, loss = [0.0] * UNITS, 0.0
        for x, following in zip(series, series[1:], strict=False):
            state = [ag.tanh(unit(row, [x, *state])) for row in rows]
            loss += (unit(weights[-UNITS - 1 :], state) - following) ** 2
        return loss

    def scanned(weights, series):
        rows = weights[: -UNITS - 1].reshape(UNITS, -1)

        def advance(state, driven):
            return (jax.numpy.tanh(rows[:, 1:-1] @ state + driven),) * 2

        driven = series[:-1, None] * rows[:, 0] + rows[:, -1]
        states = jax.lax.scan(advance, np.zeros(UNITS), driven)[1]
        return ((states @ weights[-UNITS - 1 : -1] + weights[-1] - series[1:]) ** 2).sum()

    if name == "ours":
        both, arguments = (
            ag.jit(ag.value_and_grad(written_out)),
            (numbers.tolist(), series.tolist()),
        )
    else:
        import jax

        jax.config.update("jax_enable_x64", True)
        both, arguments = jax.jit(jax.value_and_grad(scanned)), jax.device_put((numbers, series))
    start = time.perf_counter()
    answer = np.hstack(both(*arguments))
    first = time.perf_counter() - start
    return first, peak_memory(), seconds(lambda: float(both(*arguments)[0])), answer


def curve_fit(compiled):
    """SciPy's least_squares on 5,000 points, with our Jacobian or by finite differences."""
    from scipy.optimize import least_squares

    xs = np.linspace(0, 4, 5000)
    ys = 2.5 * np.exp(-1.3 * xs) + 0.5 + np.random.default_rng(0).normal(0, 0.1, len(xs))

    def residuals(p):
        return p[0] * np.exp(-p[1] * xs) + p[2] - ys

    jacobian = ag.jit(ag.jacobian(residuals)) if compiled else "2-point"
    start = time.perf_counter()
    found = least_squares(residuals, np.ones(3), jacobian).x
    first = time.perf_counter() - start
    return seconds(lambda: least_squares(residuals, np.ones(3), jacobian)), found, first


def watched(measured):
    """50 epochs of a 64-32-10 net on 1,347 cases, with the accuracy on 450 more after each."""
    import_compiler()
    rows = np.random.default_rng(0).random((1797, 64))
    digits = rows[:, :10].argmax(1)

    def train():
        model, scores = nn.MLP(64, [32, 10], "relu", "linear", seed=0), []

        def measure(history):
            scores.append(np.mean(np.argmax(model.predict(rows[1347:]), 1) == digits[1347:]))

        options = {"loss": nn.softmax_cross_entropy, "callback": measure if measured else None}
        start = time.perf_counter()
        losses = nn.fit(model, rows[:1347], digits[:1347], epochs=50, **options).losses
        return time.perf_counter() - start, losses

    (first, losses), later = train(), [train()[0] for _ in range(7)]
    return first, np.median(later), losses


def main():
    rows = []
    for sizes in [(2, 16, 16, 1), (5, 9, 1), (10, 24, 12, 6, 1)]:
        (plain, expected), (ours, losses) = (alone(step_by_hand, flag, sizes) for flag in (0, 1))
        assert np.allclose(losses, expected, rtol=1e-9)
        name = "-".join(map(str, sizes))
        rows.append([name, duration(plain), duration(ours), f"{plain / ours:,.0f}×"])
    table(["A step by hand, 100 cases", "Uncompiled", "Under jit", "Speed-up"], rows)

    results = {name: alone(recurrent, name) for name in ("ours", "JAX, scan")}
    assert np.allclose(results["ours"][3], results["JAX, scan"][3], rtol=1e-9)
    rows = [[n, duration(r[0]), f"{r[1] / 1e6:.0f} MB", duration(r[2])] for n, r in results.items()]
    table(["RNN, 1,000 time steps", "First call", "Peak memory", "Each call"], rows)

    (plain, expected, _), (ours, found, first) = (alone(curve_fit, flag) for flag in (0, 1))
    assert np.allclose(found, expected, rtol=1e-6)
    row = ["5,000", duration(plain), duration(ours), f"{plain / ours:.1f}×", duration(first)]
    table(["least_squares: points", "Differences", "Our Jacobian", "Speed-up", "First call"], [row])

    plain, measured = (alone(watched, flag) for flag in (0, 1))
    assert plain[2] == measured[2]
    rows = [
        [name, duration(a), duration(b), f"{b / a:.1f}×"]
        for name, a, b in zip(["first fit", "later fits"], plain, measured, strict=False)
    ]
    table(["50 epochs, 64-32-10", "No callback", "Accuracy by predict", "Cost"], rows)


if __name__ == "__main__":
    main()
