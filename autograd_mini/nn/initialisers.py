"""Starting weights.

An initialiser takes a random generator, a unit's number of inputs and its layer's number of
units. It returns that unit's weights, followed by its bias.
"""

import math
from collections.abc import Callable, Sequence
from random import Random

from ..engine.arguments import finite

Initialiser = Callable[[Random, int, int], Sequence[float]]


def uniform(limit: float) -> Initialiser:
    """Weights and biases uniform in ±limit. The 1986 paper's limit is 0.3."""
    limit = finite("limit", limit, least=0)
    return lambda random, inputs, units: [random.uniform(-limit, limit) for _ in range(inputs + 1)]


def constant(number: float) -> Initialiser:
    """Every weight and bias the same, which is how to show that equal units stay equal."""
    number = finite("the constant", number)
    return lambda random, inputs, units: [number] * (inputs + 1)


def xavier(gain: float = 1.0) -> Initialiser:
    """Glorot and Bengio's: uniform weights of variance 2 gain² / (inputs + units), and no bias."""
    gain = finite("gain", gain, least=0)

    def draw(random: Random, inputs: int, units: int) -> list[float]:
        limit = gain * math.sqrt(6 / (inputs + units))
        return [random.uniform(-limit, limit) for _ in range(inputs)] + [0.0]

    return draw


def he(gain: float = 1.0) -> Initialiser:
    """He and others', for ReLU: normal weights of variance 2 gain² / inputs, and no bias."""
    gain = finite("gain", gain, least=0)

    def draw(random: Random, inputs: int, units: int) -> list[float]:
        return [random.gauss(0.0, gain * math.sqrt(2 / inputs)) for _ in range(inputs)] + [0.0]

    return draw
