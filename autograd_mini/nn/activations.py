"""Activation functions by name, and the starting weights that suit each."""

from collections.abc import Callable
from typing import Any

from ..engine import careful, functions, ops
from ..engine.value import Value
from .initialisers import Initialiser, he, xavier

Activation = Callable[[Any], Any]


def linear(x: Any) -> Any:
    return x


ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": ops.sigmoid,
    "tanh": ops.tanh,
    "relu": ops.relu,
    "leaky_relu": functions.leaky_relu,
    "softplus": careful.softplus,
    "step": ops.step,
    "linear": linear,
}


def resolve(activation: str | Activation) -> Activation:
    if callable(activation):  # a method such as Value.relu stands for the function of that name
        names = [name for name in ACTIVATIONS if getattr(Value, name, None) is activation]
        return ACTIVATIONS[names[0]] if names else activation
    if not isinstance(activation, str) or activation.lower() not in ACTIVATIONS:
        known = ", ".join(map(repr, ACTIVATIONS))
        raise ValueError(f"an activation is a function or one of {known}; got {activation!r}")
    return ACTIVATIONS[activation.lower()]


def suitable_start(activation: Activation) -> Initialiser:
    return he() if activation in (ops.relu, functions.leaky_relu, careful.softplus) else xavier()


def name_of(activation: Activation) -> str:
    return getattr(activation, "__name__", None) or repr(activation)
