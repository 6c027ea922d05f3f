"""Whether the library's own networks, losses and optimisers are still as they were written."""

import functools
from collections.abc import Hashable, Sequence
from types import FunctionType
from typing import Any

from ..engine import ops
from ..engine.value import Value
from ..nn import layers, losses
from ..nn.activations import ACTIVATIONS
from ..nn.layers import MLP, Layer, Neuron
from ..nn.module import Module
from .defaults import SlowingAdam
from .optim import SGD, Adam

OPTIMIZERS = (SGD, Adam, SlowingAdam)
_FUNCTIONS = [*ACTIVATIONS.values(), *ops.TABLE.values()]


def _functions(owner: Any) -> dict[str, Any]:
    found = {name: getattr(owner, name, None) for name in dir(owner)}
    return {name: item for name, item in found.items() if isinstance(item, FunctionType)}


_NETWORKS = (Neuron, Layer, MLP, layers, losses)
_ORIGINALS = {owner: _functions(owner) for owner in (*_NETWORKS, *OPTIMIZERS)}


def networks_are_stock() -> bool:
    """A patched `Layer.forward` is a user's code, though the model's type does not show it."""
    return all(map(_is_intact, _NETWORKS))


def design(model: Module, parameters: Sequence[Value], loss: Any = losses.squared_error) -> Any:
    """All that decides the model's and loss's graph, or None if a user's code has a say in it."""
    stack: Any = model.layers if type(model) is MLP else [model]
    rows = [layer.neurons if type(layer) is Layer else [layer] for layer in stack]
    units = [unit for row in rows for unit in row]
    options: dict[str, Any] = {}
    if type(loss) is functools.partial and not loss.args:
        loss, options = loss.func, loss.keywords
    if (
        loss not in losses.LOSSES
        or not networks_are_stock()
        or not all(isinstance(option, (int, float)) for option in options.values())
        or not all(type(unit) is Neuron and unit.activation in _FUNCTIONS for unit in units)
        or any("forward" in vars(part) for part in [model, *stack, *units])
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


def has_stock_step(optimizer: Any) -> bool:
    """Whether all that a step does is stated by the optimiser's `update`."""
    return all(
        getattr(getattr(optimizer, name), "__func__", None) is _ORIGINALS[SGD][name]
        for name in ("step", "zero_grad")
    )


def is_stock(optimizer: Any) -> bool:
    kind = type(optimizer)
    return (
        kind in OPTIMIZERS
        and all(map(_is_intact, OPTIMIZERS))
        and vars(optimizer).keys().isdisjoint(_ORIGINALS[kind])
    )


def _is_intact(owner: Any) -> bool:
    return all(getattr(owner, name, None) is item for name, item in _ORIGINALS[owner].items())
