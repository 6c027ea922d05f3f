"""Compiled nn.fit against JAX, hand-written NumPy and PyTorch: the time of one sweep, in float64.

Every contender trains the same sigmoid network from the same weights, on half the summed squared
error, by plain gradient descent. Run: python benchmarks/compiled_training.py
"""

import importlib.util
import itertools
import math
import time

import numpy as np
from harness import alone, duration, import_compiler, seconds, table

from autograd_mini import nn, optim

SHAPES = [
    ((6, 2, 1), 64),
    ((2, 16, 16, 1), 100),
    ((36, 12, 12, 6, 24), 104),
    ((2, 16, 16, 1), 100_000),
    ((64, 32, 10), 1797),
]
UNTUNED = [((5, 9, 3), 333), ((20, 50, 30, 5), 5000), ((200, 100, 10), 2000)]
JOBS = [(*shape, None) for shape in SHAPES + UNTUNED]
JOBS += [(*SHAPES[index], batch) for batch in (32, 1) for index in (0, 1, 2, 4)]


def problem(sizes, cases, batch):
    random, model = np.random.default_rng(0), nn.MLP(sizes[0], sizes[1:], seed=0)
    layers = [
        (
            np.array([[w.data for w in unit.w] for unit in layer.neurons]).T.copy(),
            np.array([unit.b.data for unit in layer.neurons]),
        )
        for layer in model.layers
    ]
    rows, targets = random.normal(size=(cases, sizes[0])), random.random((cases, sizes[-1]))
    return model, layers, rows, targets, 0.1 / (batch or cases)


def ours(model, layers, rows, targets, rate, batch):
    import_compiler()
    optimizer = optim.SGD(model.parameters(), lr=rate)
    options = {"optimizer": optimizer, "batch_size": batch, "jit": True}
    return lambda sweeps: nn.fit(model, rows, targets, epochs=sweeps, **options).losses[-1]


def with_jax(model, layers, rows, targets, rate, batch):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    arguments = jax.block_until_ready(jax.device_put((layers, rows, targets)))

    def loss(layers, x, y):
        for weights, bias in layers:
            x = jax.nn.sigmoid(x @ weights + bias)
        return 0.5 * jnp.sum((x - y) ** 2)

    def step(layers, data):
        value, gradient = jax.value_and_grad(loss)(layers, *data)
        return jax.tree.map(lambda w, g: w - rate * g, layers, gradient), value

    def train(layers, rows, targets, sweeps):
        def sweep(layers, number):
            if not batch:
                return step(layers, (rows, targets))
            order = jax.random.permutation(jax.random.key(number), len(rows))
            whole = len(rows) // batch * batch
            chosen = order[:whole].reshape(-1, batch)
            layers, values = jax.lax.scan(step, layers, (rows[chosen], targets[chosen]))
            if whole == len(rows):
                return layers, values.sum()
            layers, value = step(layers, (rows[order[whole:]], targets[order[whole:]]))
            return layers, values.sum() + value

        return jax.lax.scan(sweep, layers, jnp.arange(sweeps))

    train = jax.jit(train, static_argnums=3)
    return lambda sweeps: np.asarray(train(*arguments, sweeps)[1])[-1]


def batches(rows, targets, batch, permutation):
    if not batch:
        return [(rows, targets)]
    order = permutation(len(rows))
    rows, targets = rows[order], targets[order]
    return [(rows[i : i + batch], targets[i : i + batch]) for i in range(0, len(rows), batch)]


def with_numpy(model, layers, rows, targets, rate, batch):
    permutation = np.random.default_rng(0).permutation

    def train(sweeps):
        for _ in range(sweeps):
            total = 0.0
            for x, y in batches(rows, targets, batch, permutation):
                outputs = [x]
                for weights, bias in layers:
                    outputs.append(1 / (1 + np.exp(-(outputs[-1] @ weights + bias))))
                slope = outputs[-1] - y
                total += 0.5 * np.vdot(slope, slope)
                for (below, above), (weights, bias) in reversed(
                    list(zip(itertools.pairwise(outputs), layers, strict=True))
                ):
                    delta = slope * above * (1 - above)
                    if below is not x:
                        slope = delta @ weights.T
                    weights -= rate * (below.T @ delta)
                    bias -= rate * delta.sum(0)
        return total

    return train


def with_torch(model, layers, rows, targets, rate, batch):
    import torch

    layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in layers]
    parameters, rows, targets = sum(layers, []), torch.tensor(rows), torch.tensor(targets)

    def train(sweeps):
        for _ in range(sweeps):
            total = 0.0
            for x, y in batches(rows, targets, batch, torch.randperm):
                for weights, bias in layers:
                    x = torch.addmm(bias, x, weights).sigmoid_()
                loss = 0.5 * torch.nn.functional.mse_loss(x, y, reduction="sum")
                slopes = torch.autograd.grad(loss, parameters)
                with torch.no_grad():
                    torch._foreach_add_(parameters, slopes, alpha=-rate)
                total += loss.item()
        return total

    return train


CONTENDERS = {"ours": ours, "JAX": with_jax, "NumPy": with_numpy}
if importlib.util.find_spec("torch"):
    CONTENDERS["PyTorch"] = with_torch


def measure(name, sizes, cases, batch):
    """The first call (two sweeps, with any compiling), the loss it gives, and a sweep's time."""
    train = CONTENDERS[name](*problem(sizes, cases, batch), batch)
    start = time.perf_counter()
    loss = float(train(2))
    first, sweeps = time.perf_counter() - start, 2
    while (took := seconds(lambda: train(sweeps), budget=0, at_least=1)) < 0.05:  # noqa: B023
        sweeps *= 8
    sweeps = math.ceil(sweeps * 0.4 / took)
    sweeps = math.ceil(sweeps * 0.4 / seconds(lambda: train(sweeps), budget=0, at_least=1))
    return first, loss, seconds(lambda: train(sweeps), budget=0) / sweeps


def main():
    sweeps, firsts = [], []
    for sizes, cases, batch in JOBS:
        results = {name: alone(measure, name, sizes, cases, batch) for name in CONTENDERS}
        first, losses, times = zip(*results.values(), strict=True)
        assert batch or np.allclose(losses, losses[0], rtol=1e-9), losses
        job = f"{'-'.join(map(str, sizes))} × {cases:,}"
        ratios = [f"{min(others) / times[0]:.1f}×" for others in (times[1:2], times[1:])]
        sweeps.append([job, batch or "all", *map(duration, times), *ratios])
        if not batch:
            firsts.append([job, *map(duration, first[:2])])
    table(["Net × cases", "Batch", *CONTENDERS, "JAX ÷ ours", "Best peer ÷ ours"], sweeps)
    table(["Net × cases", "Our first call", "JAX's first call"], firsts)


if __name__ == "__main__":
    main()
