"""The transformer of the last lesson, written with + and ×: compiled, against JAX and plain Python.

Every contender takes Adam steps from the same weights, on the same sequences, one to a step. Their
lengths run evenly from 1 to 16. Run: python benchmarks/compiled_transformer.py
"""

import functools
import random
import sys
import time
from pathlib import Path

import lean
import numpy as np
from harness import alone, duration, import_compiler, peak_memory, seconds, table

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.training.epochs import shuffle_key

sys.path.append(str(Path(__file__).parent.parent / "demos"))
from helpers.transformer import Transformer, surprise

SHAPES = [
    {"width": 16, "heads": 4, "blocks": 1},  # microgpt's
    {"width": 12, "heads": 2, "blocks": 2},
    {"width": 32, "heads": 4, "blocks": 1},
]
CASES, LONGEST, RATE = 1000, 16, 0.001


def sequences():
    draw = random.Random(0)
    return [draw.choices(range(27), k=2 + case % LONGEST) for case in range(CASES)]


def first_epoch():
    """The sequences in the order in which `fit` first takes them."""
    order = sorted(range(CASES), key=functools.partial(shuffle_key, 0, 0))
    return list(map(sequences().__getitem__, order))


def matrices(model):
    names = ["query", "key", "value", "mix", "widen", "narrow"]
    blocks = [getattr(block, name) for block in model.blocks for name in names]
    return [model.meanings, model.places, model.guess, *blocks]


def through_fit(shape):
    """This and `with_jax` give a function that runs so many epochs, and returns the first loss."""
    import_compiler()
    model = Transformer(**shape)
    options = {"optimizer": optim.Adam(model.parameters(), RATE), "loss": surprise, "jit": True}
    cases = [tokens[:-1] for tokens in sequences()], [tokens[1:] for tokens in sequences()]
    return lambda epochs: nn.fit(model, *cases, epochs=epochs, batch_size=1, **options).losses[0]


def with_jax(shape, lengths=(LONGEST,)):
    """One scan over all the steps. Each sequence is padded to the first of `lengths` that fits."""
    import jax
    import jax.numpy as jnp
    from jax.flatten_util import ravel_pytree

    jax.config.update("jax_enable_x64", True)
    arrays = [
        np.array([[w.data for w in row] for row in m]) for m in matrices(Transformer(**shape))
    ]
    blocks = [
        (np.vstack(arrays[i : i + 3]), *arrays[i + 3 : i + 6]) for i in range(3, len(arrays), 6)
    ]
    start, unravel = ravel_pytree((*arrays[:3], blocks))
    counts = np.array([len(tokens) - 1 for tokens in first_epoch()])
    padded = np.array([tokens + [0] * (LONGEST + 1 - len(tokens)) for tokens in first_epoch()])
    data = jax.block_until_ready(jax.device_put((padded, counts, np.searchsorted(lengths, counts))))

    def normalised(x):
        return x * jax.lax.rsqrt(jnp.mean(x * x, 1, keepdims=True) + 1e-5)

    def loss(length, weights, tokens, count):
        meanings, places, guess, blocks = unravel(weights)
        x = normalised(meanings[tokens[:length]] + places[:length])
        for together, mix, widen, narrow in blocks:
            q, k, v = (
                (normalised(x) @ together.T).reshape(length, 3, shape["heads"], -1).swapaxes(0, 1)
            )
            scores = jnp.einsum("thd,shd->hts", q, k) / q.shape[-1] ** 0.5
            shares = jax.nn.softmax(jnp.where(np.tri(length, dtype=bool), scores, -jnp.inf))
            x += jnp.einsum("hts,shd->thd", shares, v).reshape(length, -1) @ mix.T
            x += jax.nn.relu(normalised(x) @ widen.T) @ narrow.T
        logs = jax.nn.log_softmax(x @ guess.T)[np.arange(length), tokens[1 : length + 1]]
        return -jnp.sum(jnp.where(np.arange(length) < count, logs, 0)) / count

    branches = [jax.value_and_grad(functools.partial(loss, length)) for length in lengths]

    def step(state, case):
        (weights, mean, square, number), (tokens, count, branch) = state, case
        value, slope = jax.lax.switch(branch, branches, weights, tokens, count)
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        size = jnp.sqrt(square / (1 - 0.999**number)) + 1e-8
        return (weights - RATE / (1 - 0.9**number) * mean / size, mean, square, number + 1), value

    @functools.partial(jax.jit, static_argnums=2)
    def train(weights, data, epochs):
        state = weights, 0 * weights, 0 * weights, 1.0
        return jax.lax.scan(lambda state, _: jax.lax.scan(step, state, data), state, length=epochs)

    return lambda epochs: np.asarray(train(start, data, epochs)[1])[0].sum()


def with_jax_buckets(shape):
    return with_jax(shape, (4, 8, 12, 16))


LOOPS = {"ours": through_fit, "JAX, padded": with_jax, "JAX, four lengths": with_jax_buckets}


def whole_loop(name, shape):
    """The first 1,000 steps' time, loss and peak memory; then a step's time, in long runs."""
    train, start = LOOPS[name](shape), time.perf_counter()
    loss = train(1)
    first, memory = time.perf_counter() - start, peak_memory()
    return first, loss, memory, seconds(lambda: train(40), budget=0) / 40 / CASES


def by_hand(number, compile):
    """The step as people write it, with Adam's averages in lists of floats."""
    model = Transformer(number=number)
    weights = [w for matrix in matrices(model) for row in matrix for w in row]
    means, squares = [0.0] * len(weights), [0.0] * len(weights)

    def step(tokens, count):
        loss = surprise(model(tokens[:-1]), tokens[1:])
        loss.backward()
        rate, unbias = RATE / (1 - 0.9**count), 1 / (1 - 0.999**count)
        for i, w in enumerate(weights):
            means[i] = 0.9 * means[i] + 0.1 * w.grad
            squares[i] = 0.999 * squares[i] + 0.001 * w.grad**2
            w.data -= rate * means[i] / ((squares[i] * unbias) ** 0.5 + 1e-8)
            w.grad = 0.0
        return loss.data

    return compile(step)


def steps_by_hand(name, count):
    """So many steps' time and losses, the peak memory, and then a step's time once more."""
    sys.setrecursionlimit(100_000)  # the lean engine walks its graph by recursion
    step = by_hand(lean.Value, lambda f: f) if name == "lean" else by_hand(ag.Value, ag.jit)
    cases, start = first_epoch()[:count], time.perf_counter()

    def run():
        return [step(tokens, number) for number, tokens in enumerate(cases, 1)]

    losses = run()
    first, memory = time.perf_counter() - start, peak_memory()
    return first, losses, memory, (first if name == "lean" else seconds(run, 0)) / count


def main():
    rows, fits = [], []
    for shape in SHAPES:
        results = [alone(whole_loop, name, shape) for name in LOOPS]
        _, losses, _, times = zip(*results, strict=True)
        assert np.allclose(losses, losses[0], rtol=1e-8), losses
        sizes = [*shape.values(), f"{len(Transformer(**shape).parameters()):,}"]
        rows.append([*sizes, *map(duration, times), f"{min(times[1:]) / times[0]:.1f}×"])
        fits.append(results[0])
    table(["Width", "Heads", "Blocks", "Weights", *LOOPS, "Best JAX ÷ ours"], rows)

    # The lean engine takes a tenth of the steps, and its time is scaled by the tokens in them.
    _, expected, _, plain = alone(steps_by_hand, "lean", CASES // 10)
    lengths = [len(tokens) - 1 for tokens in first_epoch()]
    plain *= np.mean(lengths) / np.mean(lengths[: CASES // 10])
    jitted = alone(steps_by_hand, "jit", CASES)
    assert np.allclose(jitted[1][: len(expected)], expected, rtol=1e-8)
    assert np.isclose(sum(jitted[1]), fits[0][1], rtol=1e-8)
    rows = [["lean engine", duration(plain), "", duration(plain * CASES), "", ""]]
    for name, (first, _, memory, each) in [("`jit`, by hand", jitted), ("`fit`", fits[0])]:
        warm, cold = f"{plain / each:,.0f}×", f"{plain * CASES / first:.0f}×"
        rows.append([name, duration(each), warm, duration(first), cold, f"{memory / 1e6:.0f} MB"])
    table(["", "A step", "Speed-up", "First 1,000 steps", "Speed-up", "Peak memory"], rows)


if __name__ == "__main__":
    main()
