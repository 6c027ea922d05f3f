"""Our networks with micrograd's defaults: ReLU units, a linear output, and weights in ±1."""

import random
from collections.abc import Iterable
from itertools import pairwise

from .. import nn
from ..engine.arguments import whole
from ..nn import Module
from ..nn.activations import linear

__all__ = ["MLP", "Layer", "Module", "Neuron"]


def _start(_: random.Random, inputs: int, units: int) -> list[float]:
    """Drawn as micrograd draws them, so that `random.seed` gives the same network."""
    return [random.uniform(-1, 1) for _ in range(inputs)] + [0.0]


class Neuron(nn.Neuron):
    def __init__(self, nin: int, nonlin: bool = True) -> None:
        # The seed is never drawn from. It keeps our own draws out of `random`.
        super().__init__(nin, "relu" if nonlin else "linear", init=_start, seed=0)

    @property
    def nonlin(self) -> bool:
        return self.activation is not linear

    @nonlin.setter
    def nonlin(self, nonlin: bool) -> None:
        self.activation = "relu" if nonlin else "linear"


class Layer(nn.Layer):
    def __init__(self, nin: int, nout: int, nonlin: bool = True) -> None:
        units = whole("the number of units", nout, least=1)
        self.neurons = [Neuron(nin, nonlin) for _ in range(units)]


class MLP(nn.MLP):
    def __init__(self, nin: int, nouts: Iterable[int]) -> None:
        if not (shapes := list(pairwise([nin, *nouts]))):
            raise ValueError("an MLP needs at least one layer, but nouts is empty")
        self.layers = [*(Layer(*shape) for shape in shapes[:-1]), Layer(*shapes[-1], nonlin=False)]
