"""Snapshots of a model in training. They are cheap to take, and are read only when shown."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from ... import nn
from ...engine import graph
from ...engine.value import Value
from ..network.twin import Twin, listed, run_on_values, unnoticed
from ..network.wiring import Unit, find_units, wire
from . import stack
from .stack import Key, Points, Reading, number_of

# Given points, and the places among them at which to probe the units.
Snapshot = Callable[[Points, Sequence[int]], Reading]


class Subject:
    """An nn.Module, any other callable with `parameters()`, or a function of a row."""

    def __init__(self, model: Any, row: list[float], lone: bool) -> None:
        self.model, self.row = model, row
        self.lone = lone and not hasattr(model, "parameters")  # it takes a number, not a row
        self.parameters = self._find_parameters()
        self._data = attrgetter("_data" if isinstance(model, nn.Module) else "data")
        original = Twin(model, self.parameters)
        twin, copies = original.build([weight.data for weight in self.parameters])
        self._lookalike = None
        if hasattr(model, "parameters") and not isinstance(model, nn.Module):
            with unnoticed(model):
                self._lookalike = stack.lookalike(original)
        if self._lookalike:
            twin, copies = self._lookalike, self._lookalike.parameters()
        with unnoticed(twin):
            inputs, outputs = self._run(twin, row, traced=isinstance(twin, nn.Module))
        try:
            self.outputs = len([number_of(y) for y in outputs])
        except (TypeError, ValueError):
            problem = f"the model must give a number or a list of them, got {outputs!r:.60}"
            raise TypeError(problem) from None
        nodes = graph.topological_order(_ours(outputs))
        # A function, or a model that reaches its weights by a global name, has no true copy.
        self.copies = hasattr(model, "parameters") and set(nodes).isdisjoint(self.parameters)
        self.columns = wire(inputs, _ours(outputs), copies).columns if inputs else []
        self.keys = _keys(unit for column in self.columns for unit in column)
        edges = sum(len(graph.inputs(node)[0]) for node in nodes) or 8 * len(self.parameters)
        self.work = edges * (1 if self._stack() else 4)  # in one run, in rough proportion to time
        self.study()

    def numbers(self) -> Sequence[float]:
        return array("d", map(self._data, self._followed))

    def accepts(self, point: Sequence[float]) -> bool:
        """Whether it can run between the cases, which one that looks up tokens cannot."""
        try:
            self.snapshot()([point], [])
        except (ValueError, IndexError, KeyError, TypeError):
            return False
        return True

    def study(self) -> None:
        """Note how the model is built now. Between studies, only its weights are followed."""
        if ours := self._stack():
            self._followed = stack.weights_of(self.model)
            self._reader = partial(stack.read, stack.layers_of(ours))
        else:
            self._followed = self._find_parameters()
            self._reader = partial(self._read, Twin(self.model, self._followed))

    def snapshot(self) -> Snapshot:
        """The model now. If it has no true copy, this must be read before the weights change."""
        return partial(self._reader, self.numbers())

    def has_new_weights(self) -> bool:
        """Whether any has been replaced since the last study, as in w = w - 0.1 * w.grad."""
        return not set(map(id, self._find_parameters())) <= set(map(id, self._followed))

    def _stack(self) -> Any:
        return self._lookalike or (self.model if stack.is_stack(self.model) else None)

    def _find_parameters(self) -> list[Any]:
        if hasattr(self.model, "parameters"):
            return list(self.model.parameters())
        with unnoticed(self.model):
            runs = [_ours(self._run(self.model, self.row)[1]) for _ in range(2)]
        first, second = map(graph.topological_order, runs)
        lasting = set(second)
        return [node for node in first if node.op is None and node in lasting]

    def _run(self, model: Any, row: Sequence[float], traced: bool = False) -> tuple[Any, list[Any]]:
        """The inputs as Values if they are to be traced, and the outputs."""
        if traced:
            inputs, outputs = run_on_values(model, row)
            return inputs, listed(outputs)
        return [], listed(model(row[0] if self.lone else list(row)))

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
                for unit, key in _keys(find_units(row, _ours(outputs)) if row else ()).items():
                    if key not in reading.activities:  # a branch may leave a unit out
                        reading.activities[key] = [math.nan] * len(probed)
                        reading.weights[key] = [number for _, number in unit.weights]
                    reading.activities[key][places[index]] = unit.nodes[-1].data
        reading.outputs = list(map(list, zip(*results, strict=True)))
        return reading


def _ours(outputs: Iterable[Any]) -> list[Value]:
    return [y for y in outputs if isinstance(y, Value)]


def _keys(units: Iterable[Unit]) -> dict[Unit, Key]:
    uses: Counter[str] = Counter()
    keys = {}
    for unit in units:
        keys[unit] = unit.name, uses[unit.name]
        uses[unit.name] += 1
    return keys
