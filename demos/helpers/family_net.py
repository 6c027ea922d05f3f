"""The five-layer network of Figure 3, and four recipes for training it."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

import autograd_mini as ag
from autograd_mini import nn, optim
from helpers.families import encode

COPIES = 50  # mini-batches are drawn from this many copies of the cases, each with its own noise


class FamilyNet(nn.Module):
    """Gives the total input x of each output unit. The unit is on when sigmoid(x) > 0.5."""

    def __init__(self, recipe, seed):
        start = {"init": nn.uniform(recipe.start), "seed": Random(seed)}
        self.person = nn.Layer(24, 6, recipe.narrow, **start)
        self.relation = nn.Layer(12, 6, recipe.narrow, **start)
        self.central = nn.Layer(12, 12, recipe.central, **start)
        self.answer = nn.Layer(12, 6, recipe.narrow, **start)
        self.output = nn.Layer(6, 24, "linear", **start)

    def forward(self, row):
        person, relation = self.person(row[:24]), self.relation(row[24:36])
        if noise := row[36:]:  # only in training
            person = [unit + jitter for unit, jitter in zip(person, noise, strict=True)]
        return self.output(self.answer(self.central(person + relation)))


def silu(x):
    return x * ag.sigmoid(x)


def papers_error(totals, targets, margin):
    return nn.squared_error([ag.sigmoid(x) for x in totals], targets, margin)


def squared_hinge(totals, targets, margin):
    """Push each total input past 0 by the margin. The few that should be on count four times."""
    return sum(
        (1 + 3 * target) * ag.relu(margin - (2 * target - 1) * x) ** 2
        for x, target in zip(totals, targets, strict=True)
    )


def papers_schedule(parameters, recipe):
    """(optimiser, sweeps) for each stage: 20 gentle sweeps, then full speed."""
    optimizer = optim.SGD(parameters, recipe.lr / 2, momentum=0.5, weight_decay=recipe.decay)
    yield optimizer, 20
    optimizer.lr, optimizer.momentum = recipe.lr, 0.9
    yield optimizer, recipe.sweeps - 20


def adam_schedule(parameters, recipe):
    """Large steps explore. Then a last fifth of the sweeps, at a fifth of the size, settles."""
    optimizer = optim.Adam(parameters, recipe.lr, beta2=0.99, weight_decay=recipe.decay)
    yield optimizer, recipe.sweeps * 4 // 5
    optimizer.lr, optimizer.weight_decay = recipe.lr / 5, recipe.decay / 5
    yield optimizer, recipe.sweeps // 5


class Recipe(NamedTuple):
    """The defaults are the paper's."""

    narrow: str | Callable = "sigmoid"  # the units of the three groups of six
    central: str | Callable = "sigmoid"
    start: float = 0.3
    loss: Callable = papers_error
    margin: float = 0.2
    schedule: Callable = papers_schedule
    lr: float = 0.01
    decay: float = 0.002
    sweeps: int = 1500
    batch_size: int | None = None
    input_noise: float = 0.0  # standard deviations, which apply to mini-batches
    code_noise: float = 0.0


MODERN = Recipe(loss=squared_hinge, schedule=adam_schedule, lr=0.06, sweeps=10_000, batch_size=32)
RECIPES = {
    "printed": Recipe(),
    "wider start": Recipe(start=1.5, lr=0.05, sweeps=4500),
    "logistic": MODERN._replace(margin=0.7, decay=0.0024, input_noise=0.03),
    "best": MODERN._replace(narrow="linear", central=silu, margin=2, decay=0.008, code_noise=0.35),
}


def train(recipe, questions, seed):
    model, (rows, targets), copies = FamilyNet(recipe, seed), encode(questions), 1
    if recipe.batch_size:
        copies, spread = COPIES, [recipe.input_noise] * 36 + [recipe.code_noise] * 6
        rows = np.random.default_rng(seed).normal([row + [0] * 6 for row in rows] * copies, spread)
        targets = np.array(targets * copies)
    loss = partial(recipe.loss, margin=recipe.margin)
    for optimizer, sweeps in recipe.schedule(model.parameters(), recipe):
        nn.fit(
            model, rows, targets, optimizer=optimizer, loss=loss, epochs=sweeps // copies,
            batch_size=recipe.batch_size, seed=seed, jit=True, progress=False,
        )  # fmt: skip
    return model


def marks(model, questions):
    """For each question, whether all 24 outputs are on the right side of 0.5."""
    rows, targets = encode(questions)
    return [
        [ag.sigmoid(x) > 0.5 for x in totals] == target
        for totals, target in zip(model.predict(rows, jit=True), targets, strict=True)
    ]
