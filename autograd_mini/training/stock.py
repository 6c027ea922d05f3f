"""Whether the library's own networks, losses and optimisers are still as they were written."""

from types import FunctionType
from typing import Any

from ..nn import layers, losses
from ..nn.layers import MLP, Layer, Neuron
from .defaults import SlowingAdam
from .optim import SGD, Adam

OPTIMIZERS = (SGD, Adam, SlowingAdam)


def _functions(owner: Any) -> dict[str, Any]:
    found = {name: getattr(owner, name, None) for name in dir(owner)}
    return {name: item for name, item in found.items() if isinstance(item, FunctionType)}


_NETWORKS = (Neuron, Layer, MLP, layers, losses)
_ORIGINALS = {owner: _functions(owner) for owner in (*_NETWORKS, *OPTIMIZERS)}


def networks_are_stock() -> bool:
    """A patched `Layer.forward` is a user's code, though the model's type does not show it."""
    return all(map(_is_intact, _NETWORKS))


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
