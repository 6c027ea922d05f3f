"""Snapshots of a model in training. They are cheap to take, and are read only when shown."""

import importlib.util
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import mul
from typing import Any

from ... import nn
from ...engine import graph, ops
from ...engine.arguments import is_sequence
from ...engine.value import Value
from ...nn.activations import ACTIVATIONS
from .. import text
from ..network.twin import Twin, run_on_values, unnoticed
from ..network.wiring import Unit, find_units, wire

Key = tuple[str, int]  # a unit's name, and how many of that name come before it
Points = Sequence[Sequence[float]]


@dataclass
class Reading:
    parameters: Sequence[float]
    weights: dict[Key, list[float]]  # each neuron's, with its bias last
    outputs: list[list[float]]  # each output, at every point
    activities: dict[Key, list[float]]  # each unit's output, at the points that were probed


# Given points, and the places among them at which to probe the units.
Snapshot = Callable[[Points, Sequence[int]], Reading]


class Subject:
    """An nn.Module, any other callable with `parameters()`, or a function of a row."""

    def __init__(self, model: Any, row: list[float], lone: bool) -> None:
        self.model, self.row = model, row
        self.lone = lone and not hasattr(model, "parameters")  # it takes a number, not a row
        self.parameters = self._find_parameters()
        self._twin = Twin(model, self.parameters)
        twin, copies = self._twin.build(self.numbers())
        with unnoticed(twin):
            inputs, outputs = self._run(twin, row, traced=isinstance(model, nn.Module))
        self.outputs = len(outputs)
        nodes = graph.topological_order(y for y in outputs if isinstance(y, Value))
        # A function, or a model that reaches its weights by a global name, has no true copy.
        self.copies = hasattr(model, "parameters") and set(nodes).isdisjoint(self.parameters)
        self.columns: list[list[Unit]] = []
        if isinstance(model, nn.Module):
            ours = [y for y in outputs if isinstance(y, Value)]
            self.columns = wire(inputs, ours, copies).columns
        self.keys = _keys(unit for column in self.columns for unit in column)
        layers = _plain_layers(model)
        self._plain = bool(layers) and all(
            math.isclose(found, number_of(y), rel_tol=1e-9, abs_tol=1e-12)
            for [found], y in zip(_read_layers(layers, [row], []).outputs, outputs, strict=True)
        )
        edges = sum(len(graph.inputs(node)[0]) for node in nodes) or 8 * len(self.parameters)
        self.work = edges * (1 if self._plain else 4)  # in one run, in rough proportion to time

    def numbers(self) -> Sequence[float]:
        return array("d", [weight.data for weight in self.parameters])

    def accepts(self, point: Sequence[float]) -> bool:
        """Whether it can run between the cases, which one that looks up tokens cannot."""
        try:
            self.snapshot()([point], [])
        except (ValueError, IndexError, KeyError, TypeError):
            return False
        return True

    def snapshot(self) -> Snapshot:
        """The model now. If it has no true copy, this must be read before the weights change."""
        if self._plain and (layers := _plain_layers(self.model)):
            return partial(_read_layers, layers)
        self.parameters = self._find_parameters()
        self._twin = Twin(self.model, self.parameters)
        return self.glimpse()

    def glimpse(self) -> Snapshot:
        """A snapshot cheap enough for every step, since it looks only for changes of weight."""
        if self._plain and (layers := _plain_layers(self.model)):
            return partial(_read_layers, layers)
        return partial(self._read, self._twin, self.numbers())

    def _find_parameters(self) -> list[Any]:
        if hasattr(self.model, "parameters"):
            return list(self.model.parameters())
        with unnoticed(self.model):
            first, second = (
                graph.topological_order(y for y in outputs if isinstance(y, Value))
                for _, outputs in [self._run(self.model, self.row) for _ in range(2)]
            )
        lasting = set(second)
        return [node for node in first if node.op is None and node in lasting]

    def _run(self, model: Any, row: Sequence[float], traced: bool = False) -> tuple[Any, list[Any]]:
        """The inputs as Values if they are to be traced, and the outputs."""
        if traced:
            inputs, outputs = run_on_values(model, row)
        else:
            inputs, outputs = [], model(row[0] if self.lone else list(row))
        return inputs, list(outputs) if is_sequence(outputs) else [outputs]

    def _read(
        self, twin: Twin, numbers: Sequence[float], points: Points, probed: Sequence[int]
    ) -> Reading:
        model, _ = twin.build(numbers)
        reading, results = Reading(numbers, {}, [], {}), []
        places = {point: place for place, point in enumerate(probed if self.columns else ())}
        with unnoticed(model):
            for index, point in enumerate(points):
                row, outputs = self._run(model, point, traced=index in places)
                results.append([*map(number_of, outputs)])
                if index in places:
                    units = find_units(row, [y for y in outputs if isinstance(y, Value)])
                    for unit, key in _keys(units).items():
                        if key not in reading.activities:  # a branch may leave a unit out
                            reading.activities[key] = [math.nan] * len(probed)
                            reading.weights[key] = [number for _, number in unit.weights]
                        reading.activities[key][places[index]] = unit.nodes[-1].data
        reading.outputs = list(map(list, zip(*results, strict=True)))
        return reading


def _keys(units: Iterable[Unit]) -> dict[Unit, Key]:
    uses: Counter[str] = Counter()
    keys = {}
    for unit in units:
        keys[unit] = unit.name, uses[unit.name]
        uses[unit.name] += 1
    return keys


def number_of(x: Any) -> float:
    return float(x.data if hasattr(x, "grad") else x)


_Layers = list[list[tuple[str, Callable[[float], float], Sequence[float]]]]


def _plain_layers(model: Any) -> _Layers:
    """Each unit's name, activation and weights, if the model is only our layers in a row."""
    found: _Layers = []
    for layer in model.layers if type(model) is nn.MLP else [model]:
        found.append([])
        for unit in layer.neurons if type(layer) is nn.Layer else [layer]:
            if type(unit) is not nn.Neuron:
                return []
            function = unit.activation
            if not isinstance(function, ops.Op) and function not in ACTIVATIONS.values():
                return []
            weights = [w._data if isinstance(w, Value) else w for w in (*unit.w, unit.b)]
            found[-1].append((unit._output_label.unit, function, array("d", weights)))
    return found


def _read_layers(layers: _Layers, points: Points, probed: Sequence[int]) -> Reading:
    """A layer at a time over all the points, in floats, which is many times faster than Values."""
    reading = Reading((), {}, list(map(list, zip(*points, strict=True))), {})
    for layer in layers:
        totals = _product([row for _, _, row in layer], [*reading.outputs, [1.0] * len(points)])
        reading.outputs = []
        for (name, function, weights), total in zip(layer, totals, strict=True):
            activity = _apply(function, total)
            reading.outputs.append(activity)
            reading.weights[text.visible(name), 0] = list(weights)
            reading.activities[text.visible(name), 0] = [activity[place] for place in probed]
    return reading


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
