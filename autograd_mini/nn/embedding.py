"""Embedding: a learned list of numbers for each token, such as a character or a word."""

from contextlib import suppress
from typing import Any

from ..engine.arguments import whole
from ..engine.lookup import take
from ..engine.value import Value, number_in
from .initialisers import Initialiser
from .layers import Layer, Seed
from .module import Module


class Embedding(Module):
    """`embedding(token)` is `embedding.table[token]`, for a whole number from 0 to tokens − 1.

    Unlike a plain lookup, it takes the floats that `fit` passes, and compiles with no branch.
    """

    def __init__(
        self, tokens: int, size: int, *, init: Initialiser | None = None, seed: Seed = None
    ) -> None:
        # A lookup is a linear layer on a one-hot row, so it starts as one would.
        layer = Layer(whole("tokens", tokens, least=1), size, "linear", init=init, seed=seed)
        self.table = [list(row) for row in zip(*[unit.w for unit in layer.neurons], strict=True)]

    def forward(self, token: Any) -> list[Value]:
        with suppress(IndexError):
            row = take(self.table, token)
            if not token < 0:
                return list(row)
        last = len(self.table) - 1
        raise ValueError(f"expected a token from 0 to {last}, got {number_in(token):g}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.table)} tokens of {len(self.table[0])})"
