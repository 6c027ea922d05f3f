"""Uncompiled training: fit against the hand-written loop, and how each call grows with its job."""

import random
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from harness import alone, duration, seconds, table

import autograd_mini as ag
from autograd_mini import nn, optim

BUDGET = 0.5
LOOPS = [(6, [2, 1], 64, 64), (2, [16, 16, 1], 100, 100), (2, [16, 16, 1], 100, 1)]


def problem(inputs, sizes, cases):
    generator = random.Random(0)
    rows = [[generator.uniform(-1, 1) for _ in range(inputs)] for _ in range(cases)]
    model = nn.MLP(inputs, sizes, seed=0)
    optimizer = optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return model, optimizer, rows, [float(row[0] * row[1] > 0) for row in rows]


def time_epoch(style, inputs, sizes, cases, batch_size, epochs=10):
    model, optimizer, rows, targets = problem(inputs, sizes, cases)

    def with_fit():
        options = {"optimizer": optimizer, "batch_size": batch_size, "progress": False}
        nn.fit(model, rows, targets, epochs=epochs, jit=False, **options)

    def by_hand():
        order = list(range(cases))
        for _ in range(epochs):
            if batch_size < cases:
                random.shuffle(order)
            for start in range(0, cases, batch_size):
                batch = order[start : start + batch_size]
                optimizer.zero_grad()
                ag.sum(nn.squared_error(model(rows[i]), targets[i]) for i in batch).backward()
                optimizer.step()

    return seconds(with_fit if style == "fit" else by_hand, 2 * BUDGET) / epochs


def time_by_cases(cases):
    model, optimizer, rows, targets = problem(2, [16, 16, 1], cases)

    def one_epoch():
        nn.fit(model, rows, targets, optimizer=optimizer, epochs=1, progress=False, jit=False)

    return seconds(one_epoch, BUDGET), seconds(lambda: model.predict(rows, jit=False), BUDGET)


def peak_memory(batch_size):
    model, optimizer, rows, targets = problem(2, [16, 16, 1], 2000)
    options = {"optimizer": optimizer, "batch_size": batch_size, "progress": False}
    tracemalloc.start()
    nn.fit(model, rows, targets, epochs=1, jit=False, **options)
    return [tracemalloc.get_traced_memory()[1]]


def time_checks(cases):
    model, _, rows, targets = problem(2, [16, 16, 1], cases)
    return [
        seconds(lambda data=data: nn.fit(model, *data, epochs=0, jit=False), BUDGET)
        for data in [(rows, targets), (np.array(rows), np.array(targets))]
    ]


def time_checkpoints(units):
    model = nn.Layer(99, units, seed=0)
    optimizer = optim.Adam(model.parameters())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "net.json")
        return [
            seconds(lambda call=call: call(path, model, optimizer), BUDGET)
            for call in (nn.save, nn.load)
        ]


def main():
    rows = []
    for inputs, sizes, cases, batch_size in LOOPS:
        ours, theirs = (
            alone(time_epoch, style, inputs, sizes, cases, batch_size) for style in ("fit", "hand")
        )
        net = f"{'-'.join(map(str, [inputs, *sizes]))} × {cases}"
        rows.append([net, batch_size, duration(ours), duration(theirs), f"{theirs / ours:.2f}×"])
    table(["One epoch: net × cases", "Batch", "fit", "Hand-written loop", "Speed-up"], rows)

    def kilobytes(size):
        return f"{size / 1000:.0f} kB"

    jobs = [
        (time_by_cases, 200, "200 and 2,000 cases, 2-16-16-1",
         [("fit, one epoch", duration), ("predict", duration)]),
        (peak_memory, 200, "batches of 200 and 2,000", [("fit, peak memory", kilobytes)]),
        (time_checks, 10_000, "10,000 and 100,000 cases",
         [("checking lists", duration), ("checking arrays", duration)]),
        (time_checkpoints, 10, "1,000 and 10,000 weights, Adam",
         [("save", duration), ("load", duration)]),
    ]  # fmt: skip
    rows = []
    for job, size, sizes, measures in jobs:
        results = zip(measures, alone(job, size), alone(job, 10 * size), strict=True)
        for (name, show), small, large in results:
            rows.append([name, sizes, show(small), show(large), f"{large / small:.1f}×"])
    table(["Call", "Sizes", "Small", "Ten times larger", "Growth"], rows)


if __name__ == "__main__":
    main()
