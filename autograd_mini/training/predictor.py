"""predict, compiled."""

from functools import partial
from typing import Any

import numpy as np

from ..compiler.jit import jit
from ..compiler.paths import Path
from ..compiler.state import Guard
from ..compiler.tiles import mapper_for
from ..derivatives.transforms import vmap
from ..engine.arguments import is_sequence
from ..nn.module import Module
from . import data, stock
from .traces import Kept, shared_by, watch


class Predictor:
    """A callback may predict after every epoch, so a second call only checks a guard."""

    def __init__(self, model: Module) -> None:
        self._model, self._calls = model, 0
        self._guard: Guard | None = None
        self._sources: dict[int, list[Any]] = {}  # for each width, the Values that its code reads
        self._mapped = jit(vmap(partial(_outputs, model)))

    def __call__(self, rows: data.Table) -> list[Any]:
        if not (self._guard and self._guard.holds() and stock.networks_are_stock()):
            self._weights, self._calls = [*self._model.parameters()], self._calls + 1
            design = stock.design(self._model, self._weights)
            self._sources.clear()
            self._mappers = shared_by(design, "predict") if design else None
            self._guard = watch(self._model) if self._calls > 1 else None
        found: list[Any] = [None] * len(rows)
        for indices in data.by_shape(rows).values():
            table = np.asarray(data.only(rows, indices))
            outputs = self._mapped(table) if self._mappers is None else self._by_design(table)
            if len(outputs) == len(rows):
                return outputs.tolist()  # type: ignore[no-any-return]
            for index, output in zip(indices, outputs.tolist(), strict=True):
                found[index] = output
        return found

    def _by_design(self, table: Any) -> Any:
        assert self._mappers is not None
        if (width := table.shape[1]) not in self._mappers:
            path = Path(partial(_outputs, self._model), [table[0]], {}, (), (float,))
            places = {id(weight): place for place, weight in enumerate(self._weights)}
            # The design names any Value that is not a weight, so those stay as they are.
            sources = [places.get(id(value), value) for value in path.captured]
            self._mappers[width] = mapper_for(path.program, width), sources, path.structure
        mapper, sources, structure = self._mappers[width]
        if width not in self._sources:
            self._sources[width] = [self._weights[x] if type(x) is int else x for x in sources]
        columns = mapper(table, [value._data for value in self._sources[width]])
        return columns[0] if structure is None else columns[:-1].T


def predict(model: Module, rows: data.Table) -> list[Any]:
    """The outputs for each row of a table that has been checked."""
    kept = Kept.by(model)
    kept.predictor = kept.predictor or Predictor(model)
    return kept.predictor(rows)  # type: ignore[no-any-return]


def _outputs(model: Module, row: Any) -> Any:
    return _listed(model(row.tolist()))


def _listed(outputs: Any) -> Any:
    return [*map(_listed, outputs)] if is_sequence(outputs) else outputs
