"""A small GPT, written with + and × on single numbers. Nothing in it knows of the compiler."""

import random

import autograd_mini as ag
from autograd_mini import nn


def dot(ws, xs):
    return sum(w * x for w, x in zip(ws, xs, strict=True))


def apply(matrix, xs):
    return [dot(row, xs) for row in matrix]


def plus(xs, ys):
    return [x + y for x, y in zip(xs, ys, strict=True)]


def normalised(xs):
    scale = (dot(xs, xs) / len(xs) + 1e-5) ** -0.5
    return [x * scale for x in xs]


def softmax(scores):
    largest = max(score.data for score in scores)  # taken away, so that exp cannot overflow
    weights = [(score - largest).exp() for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


class Block(nn.Module):
    """Each position looks back at the others, and then thinks by itself."""

    def __init__(self, matrix, width, heads):
        self.query, self.key, self.value, self.mix = (matrix(width, width) for _ in range(4))
        self.widen, self.narrow = matrix(4 * width, width), matrix(width, 4 * width)
        self.size = width // heads

    def forward(self, states):
        seen = [normalised(state) for state in states]
        queries, keys, values = (
            [apply(matrix, xs) for xs in seen] for matrix in (self.query, self.key, self.value)
        )
        heard = [
            self.attend(query, keys[: t + 1], values[: t + 1]) for t, query in enumerate(queries)
        ]
        states = [plus(state, apply(self.mix, xs)) for state, xs in zip(states, heard, strict=True)]
        return [plus(state, self.think(normalised(state))) for state in states]

    def attend(self, query, keys, values):
        heard = []
        for start in range(0, len(query), self.size):
            head = slice(start, start + self.size)
            shares = softmax([dot(query[head], key[head]) / self.size**0.5 for key in keys])
            heard += apply(zip(*[value[head] for value in values], strict=True), shares)
        return heard

    def think(self, xs):
        return apply(self.narrow, [x.relu() for x in apply(self.widen, xs)])


class Transformer(nn.Module):
    """From a list of tokens to a row of scores at each position, for the token that comes next."""

    def __init__(self, tokens=27, width=16, heads=4, blocks=1, length=16, seed=0, number=ag.Value):
        draw = random.Random(seed)

        def matrix(rows, columns):
            return [[number(draw.gauss(0, 0.08)) for _ in range(columns)] for _ in range(rows)]

        self.meanings, self.places = matrix(tokens, width), matrix(length, width)
        self.blocks = [Block(matrix, width, heads) for _ in range(blocks)]
        self.guess = matrix(tokens, width)

    def forward(self, tokens):
        states = [
            normalised(plus(ag.take(self.meanings, token), self.places[position]))
            for position, token in enumerate(tokens)
        ]
        for block in self.blocks:
            states = block(states)
        return [apply(self.guess, state) for state in states]


def surprise(scores, tokens):
    """The mean of −log(the probability given to the token that did come next)."""
    pairs = zip(scores, tokens, strict=True)
    return -sum(ag.take(softmax(row), token).log() for row, token in pairs) / len(tokens)
