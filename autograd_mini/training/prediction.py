"""model.predict: the outputs for a table of rows."""

from typing import Any

from ..engine import arguments
from ..engine.floats import to_float
from ..engine.value import Value
from ..nn.module import Module
from . import data
from .choice import compiled_outputs


def predict(model: Module, rows: Any, *, jit: bool | None = None) -> list[Any]:
    """The outputs for each row as plain numbers: a float, or a list if there are several."""
    arguments.one_of("jit", jit, None, False, True)
    rows = data.read(rows, "rows", model.column_names, data.takes_any_length(model))
    if jit is not False and (outputs := compiled_outputs(model, rows, jit)):
        return outputs
    return [_plain(model(row)) for row in data.pick(rows, range(len(rows)))]


def _plain(outputs: Any) -> Any:
    if not arguments.is_sequence(outputs):
        return outputs.data if isinstance(outputs, Value) else to_float(outputs)
    return [_plain(output) for output in outputs]
