"""When fit and predict compile without being asked: when it is safe, and repays its cost."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..engine import ops
from ..engine.value import Value
from ..nn import losses
from ..nn.activations import ACTIVATIONS
from ..nn.layers import MLP, Layer, Neuron
from ..nn.module import Module
from . import stock
from .epochs import Trainer

# Rough uncompiled costs, in seconds. They are fixed so that the same call always takes one path.
PER_CASE, PER_WEIGHT_AND_CASE, PER_WEIGHT_AND_UPDATE = 10e-6, 0.15e-6, 0.5e-6
COMPILING, COMPILING_PER_WEIGHT = 0.25, 15e-6  # with the import of NumPy and LLVM

_FUNCTIONS = [*ACTIVATIONS.values(), *ops.TABLE.values()]


def design(model: Module, parameters: Sequence[Value], loss: Any = losses.squared_error) -> Any:
    """All that decides the model's and loss's graph, or None if a user's code has a say in it."""
    layers: Any = model.layers if type(model) is MLP else [model]
    rows = [layer.neurons if type(layer) is Layer else [layer] for layer in layers]
    units = [unit for row in rows for unit in row]
    options: dict[str, Any] = {}
    if type(loss) is functools.partial and not loss.args:
        loss, options = loss.func, loss.keywords
    if (
        loss not in losses.LOSSES
        or not stock.networks_are_stock()
        or not all(isinstance(option, (int, float)) for option in options.values())
        or not all(type(unit) is Neuron and unit.activation in _FUNCTIONS for unit in units)
        or any("forward" in vars(part) for part in [model, *layers, *units])
    ):
        return None
    places = {id(parameter): place for place, parameter in enumerate(parameters)}

    def wiring(unit: Neuron) -> Hashable:
        weights = [*unit.w, unit.b]
        found = list(map(places.get, map(id, weights)))
        others = [w for w, place in zip(weights, found, strict=True) if place is None]
        return (
            unit.activation,
            *found,
            *[id(w) if isinstance(w, Value) else repr(w) for w in others],
        )

    wired = tuple(tuple(map(wiring, row)) for row in rows)
    return wired, len(parameters), loss, tuple(options.items())


def trainer_for(arguments: Sequence[Any], epochs: int, jit: bool | None) -> Trainer:
    """The compiled or the plain Trainer for these arguments."""
    plain = Trainer(*arguments)
    optimizer, cases = plain.optimizer, len(plain.rows)
    weights, updates = len(optimizer.parameters), -(-cases // plain.batch_size)
    if jit and not stock.has_stock_step(optimizer):
        raise TypeError("an optimiser compiles only if it defines update() and leaves step() alone")
    if not jit:
        per_epoch = cases * (PER_CASE + weights * PER_WEIGHT_AND_CASE)
        seconds = epochs * (per_epoch + updates * weights * PER_WEIGHT_AND_UPDATE)
        if jit is False or not _repays(seconds, weights) or not stock.is_stock(optimizer):
            return plain
    shape = design(plain.model, optimizer.parameters, plain.loss)
    if shape is None and not jit:
        return plain
    with _unless_unusable(jit):
        from .compiled import CompiledTrainer

        return CompiledTrainer(shape, *arguments)
    return plain


def compiled_outputs(model: Module, rows: Any, jit: bool | None) -> list[Any] | None:
    """What predict returns, or None if it should run uncompiled."""
    if not jit:
        parameters = model.parameters()
        seconds = len(rows) * (PER_CASE + len(parameters) * PER_WEIGHT_AND_CASE) / 2
        if not _repays(seconds, len(parameters)) or design(model, parameters) is None:
            return None
    with _unless_unusable(jit):
        from .compiled import predict

        return predict(model, rows)
    return None


@contextmanager
def _unless_unusable(jit: bool | None) -> Iterator[None]:
    """Compiling that nobody asked for may fail, as with an llvmlite that is too old or broken.

    Whatever else went wrong will do so again uncompiled, except for a bad setting.
    """
    try:
        yield
    except Exception as error:
        if jit or str(error).startswith("AUTOGRAD_MINI_"):
            raise


def _repays(seconds: float, weights: int) -> bool:
    return seconds > COMPILING + weights * COMPILING_PER_WEIGHT
