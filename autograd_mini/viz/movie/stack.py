"""Models that are only layers in a row. They are read in floats, many times faster than Values."""

import importlib.util
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import mul
from typing import Any

from ... import nn
from ...engine import ops
from ...engine.value import Value
from ...nn.activations import ACTIVATIONS, Activation
from .. import text
from ..network.twin import Twin, listed, unnoticed

Key = tuple[str, int]  # a unit's name, and how many of that name come before it
Points = Sequence[Sequence[float]]
Layers = list[list[tuple[str, Activation]]]  # each unit's name and function


@dataclass
class Reading:
    parameters: Sequence[float]
    weights: dict[Key, list[float]]  # each neuron's, with its bias last
    outputs: list[list[float]]  # each output, at every point
    activities: dict[Key, list[float]]  # each unit's output, at the points that were probed


def number_of(x: Any) -> float:
    return float(x.data if hasattr(x, "grad") else x)


def is_stack(model: Any) -> bool:
    """Whether it is one of our MLPs, layers or neurons, and computes as they do."""

    def is_plain(part: Any, *kinds: Any) -> bool:
        ours = type(part).__call__ is nn.Module.__call__ and "forward" not in vars(part)
        return ours and any(type(part).forward is kind.forward for kind in kinds)

    return (
        is_plain(model, nn.MLP, nn.Layer, nn.Neuron)
        and all(is_plain(layer, nn.Layer, nn.Neuron) for layer in getattr(model, "layers", ()))
        and all(is_plain(unit, nn.Neuron) for layer in _units(model) for unit in layer)
        and all(x.activation in ACTIVATIONS.values() for layer in _units(model) for x in layer)
    )


def layers_of(stack: nn.Module) -> Layers:
    return [
        [(text.visible(unit._output_label.unit), unit.activation) for unit in layer]
        for layer in _units(stack)
    ]


def weights_of(model: Any) -> list[Any]:
    """Each unit's weights and then its bias, with a Value standing in for any that is fixed."""
    weights = (w for layer in _units(model) for unit in layer for w in (*unit.w, unit.b))
    return [w if type(w) is Value or hasattr(w, "grad") else Value(w) for w in weights]


def lookalike(twin: Twin) -> nn.MLP | None:
    """Our own MLP, if someone else's in micrograd's style proves to compute the same function."""
    count, draw = len(twin.parameters), random.Random(0).uniform
    try:
        # With inputs of 0, a neuron gives its activation of its bias.
        probes = {bias: _units(twin.build([bias] * count)[0]) for bias in (-1.3, 0.7)}
        stack = nn.MLP(len(probes[0.7][0][0].w), map(len, probes[0.7]), seed=0)
        for depth, layer in enumerate(_units(stack)):
            for place, unit in enumerate(layer):
                zeros = [0.0] * len(unit.w)
                found = {x: number_of(units[depth][place](zeros)) for x, units in probes.items()}
                [unit.activation] = [
                    f for f in ACTIVATIONS.values() if _agree([*map(f, found)], [*found.values()])
                ]
        for _ in range(4):
            model, _ = twin.build([draw(-1, 1) for _ in range(count)])
            row = [draw(-2, 2) for _ in stack.layers[0].neurons[0].w]
            numbers = [*map(number_of, weights_of(model))]
            ours = [y for [y] in read(layers_of(stack), numbers, [row], []).outputs]
            if not _agree(ours, [*map(number_of, listed(model(row)))]):
                return None
    except Exception:  # it is built in some other way, and is shown without its units
        return None
    return stack


def read(
    layers: Layers, numbers: Sequence[float], points: Points, probed: Sequence[int]
) -> Reading:
    """A layer at a time, over all the points."""
    reading = Reading((), {}, list(map(list, zip(*points, strict=True))), {})
    rest = iter(numbers)
    for layer in layers:
        rows = [list(islice(rest, len(reading.outputs) + 1)) for _ in layer]
        totals = _product(rows, [*reading.outputs, [1.0] * len(points)])
        reading.outputs = []
        for (name, function), weights, total in zip(layer, rows, totals, strict=True):
            activity = _apply(function, total)
            reading.outputs.append(activity)
            reading.weights[name, 0] = weights
            reading.activities[name, 0] = [activity[place] for place in probed]
    return reading


def _units(model: Any) -> list[list[Any]]:
    return [getattr(layer, "neurons", [layer]) for layer in getattr(model, "layers", [model])]


def _agree(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return all(math.isclose(*pair, abs_tol=1e-12) for pair in zip(ours, theirs, strict=True))


def _apply(function: Callable[[float], float], totals: list[float]) -> list[float]:
    try:
        return list(map(function.value if isinstance(function, ops.Op) else function, totals))
    except (ArithmeticError, ValueError):  # which the operation itself turns into inf or NaN
        with unnoticed(None):
            return list(map(function, totals))


def _product(left: Points, right: Points) -> list[list[float]]:
    if len(left) * len(right) > 40 and importlib.util.find_spec("numpy"):
        import numpy as np

        with np.errstate(all="ignore"):
            return np.einsum("ij,jk", np.array(left), np.array(right)).tolist()  # type: ignore[no-any-return]
    columns = list(zip(*right, strict=True))
    return [[sum(map(mul, row, column)) for column in columns] for row in left]
