"""Run one update of a model, and leave the model as it was."""

from collections.abc import Iterable
from typing import Any

from ... import nn
from ...engine.value import Value
from ...nn.losses import Loss
from ...training import data
from ..network.twin import column_order, listed, run_on_values, stunt_double, unnoticed
from .units import Unit, cut, derivatives


class Trial:
    """The units before the update and after it, the gradients, and the weights that move."""

    def __init__(
        self, model: nn.Module, row: Any, target: Any, lr: float, loss: Loss, wrt: Iterable[Value]
    ) -> None:
        self.model, self.lr, self.loss = model, lr, loss
        case = data.read_cases([row], [target], "", column_order(model))
        [self.row], [self.target] = (data.pick(table, [0]) for table in case)
        self.outputs, self.units = self._run()
        self.gradients = derivatives(self.units[-1].y)
        self.moved = {w: w.data - lr * self.gradients[w] for w in wrt if w in self.gradients}
        if not self.moved:
            raise ValueError("there is no weight to update: the error on this case depends on none")
        # The real weights move for a moment, since a loss may refer to them, as weight decay does.
        old = {weight: weight.data for weight in self.moved}
        try:
            _assign(self.moved)
            self.new_outputs, self.new_units = self._run()
        finally:
            _assign(old)

    def _run(self) -> tuple[list[Value], list[Unit]]:
        model = stunt_double(self.model, self.model.parameters())
        with unnoticed([model, self.loss]):
            row, result = run_on_values(model, self.row)
            error = self.loss(result, self.target[0] if len(self.target) == 1 else self.target[:])
        if not isinstance(error, Value):
            raise TypeError(f"the loss must give one Value, got {error!r:.60}")
        outputs = [y if isinstance(y, Value) else Value(y) for y in listed(result)]
        return outputs, cut(row, outputs, error)


def _assign(numbers: dict[Value, float]) -> None:
    for weight, number in numbers.items():
        weight.data = number
