"""When fit and predict compile without being asked: when it is safe, and repays its cost."""

import functools
import importlib.util
from collections.abc import Hashable, Sequence
from typing import Any

from ..engine import ops
from ..engine.value import Value
from ..nn import losses
from ..nn.activations import ACTIVATIONS
from ..nn.layers import MLP, Layer, Neuron
from ..nn.module import Module
from .epochs import Trainer
from .optim import SGD, Adam, Optimizer

# Rough uncompiled costs, in seconds. They are fixed so that the same call always takes one path.
PER_CASE, PER_WEIGHT_AND_CASE, PER_WEIGHT_AND_UPDATE = 10e-6, 0.15e-6, 0.5e-6
COMPILING, COMPILING_PER_WEIGHT = 0.25, 15e-6  # with the import of NumPy and LLVM

_FUNCTIONS = [*ACTIVATIONS.values(), *ops.TABLE.values()]
_LOSSES = [
    losses.squared_error, losses.binary_cross_entropy, losses.softmax_cross_entropy, losses.hinge,
]  # fmt: skip


def design(model: Module, parameters: Sequence[Value], loss: Any = losses.squared_error) -> Any:
    """All that decides the model's and loss's graph, or None if a user's code has a say in it."""
    layers: Any = model.layers if type(model) is MLP else [model]
    rows = [layer.neurons if type(layer) is Layer else [layer] for layer in layers]
    units = [unit for row in rows for unit in row]
    options: dict[str, Any] = {}
    if type(loss) is functools.partial and not loss.args:
        loss, options = loss.func, loss.keywords
    if (
        loss not in _LOSSES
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
    own_step = type(optimizer).step is not Optimizer.step or "step" in vars(optimizer)
    if jit and own_step:
        raise TypeError("an optimiser compiles only if it defines update() and leaves step() alone")
    if not jit:
        per_epoch = cases * (PER_CASE + weights * PER_WEIGHT_AND_CASE)
        seconds = epochs * (per_epoch + updates * weights * PER_WEIGHT_AND_UPDATE)
        is_ours = (
            type(optimizer) in (SGD, Adam) and not own_step and "update" not in vars(optimizer)
        )
        if jit is False or not is_ours or not _repays(seconds, weights):
            return plain
    shape = design(plain.model, optimizer.parameters, plain.loss)
    if shape is None and not jit:
        return plain
    from .compiled import CompiledTrainer, TooLarge

    try:
        return CompiledTrainer(shape, *arguments)
    except TooLarge:
        if jit:
            raise
        return plain


def compiled_outputs(model: Module, rows: Any, jit: bool | None) -> list[Any] | None:
    """What predict returns, or None if it should run uncompiled."""
    if not jit:
        parameters = model.parameters()
        seconds = len(rows) * (PER_CASE + len(parameters) * PER_WEIGHT_AND_CASE) / 2
        if not _repays(seconds, len(parameters)) or design(model, parameters) is None:
            return None
    from .compiled import TooLarge, predict

    try:
        return predict(model, rows)
    except TooLarge:
        if jit:
            raise
        return None


def _repays(seconds: float, weights: int) -> bool:
    worthwhile = seconds > COMPILING + weights * COMPILING_PER_WEIGHT
    return worthwhile and all(map(importlib.util.find_spec, ["llvmlite", "numpy"]))
