"""What ag.watch adds to a run, and the size of its page."""

import random
import time
from itertools import product

from harness import duration, table

import autograd_mini as ag
from autograd_mini import nn, optim


def points(count, width):
    draw = random.Random(0).uniform
    rows = [[draw(-1, 1) for _ in range(width)] for _ in range(count)]
    return rows, [row[0] * row[1] > 0 for row in rows]


BITS = list(product([0, 1], repeat=6))
RUNS = [
    ([2, 1], points(4, 2), 10_000_000),
    ([2, 1], (BITS, [row == row[::-1] for row in BITS]), 3_000_000),
    ([16, 16, 1], points(200, 2), 100_000),
    ([32, 1], points(1500, 64), 8000),
]


def run(sizes, cases, epochs, watched):
    model = nn.MLP(len(cases[0][0]), sizes, "tanh", seed=0)
    optimizer = optim.SGD(model.parameters(), lr=0.1 / len(cases[0]), momentum=0.9)
    start = time.process_time()
    movie = ag.watch(model, *cases) if watched else None
    nn.fit(model, *cases, epochs=epochs, optimizer=optimizer, callback=movie, jit=True)
    return time.process_time() - start, movie


def row(sizes, cases, epochs):
    (alone, _), (watched, movie) = (run(sizes, cases, epochs, watched) for watched in (False, True))
    start = time.process_time()
    size = len(movie.html.encode())
    return [
        f"{'-'.join(map(str, [len(cases[0][0]), *sizes]))}, {len(cases[0]):,} cases", f"{epochs:,}",
        duration(alone), f"{watched / alone:.2f}×", duration(time.process_time() - start),
        len(movie.times), f"{size / 1e6:.2f} MB",
    ]  # fmt: skip


if __name__ == "__main__":
    run([2, 1], points(4, 2), 1, True)  # loads the compiler
    header = ["Network", "Epochs", "Alone", "Watched", "Making the page", "Frames", "Page"]
    table(header, (row(*settings) for settings in RUNS))
