"""Checks of the targets against the loss, made before training starts."""

import functools
from collections.abc import Callable
from typing import Any

from ..nn import losses
from . import data


def check_targets(
    loss: losses.Loss, targets: data.Table, name: str, outputs: Callable[[], Any]
) -> None:
    """Refuse, before training starts, any target that one of these losses would refuse later."""
    while isinstance(loss, functools.partial):
        loss = loss.func
    if loss is losses.hinge:
        data.require(targets, name, losses.SIGN)
    elif loss is losses.binary_cross_entropy:
        data.require(targets, name, losses.PROBABILITY)
    elif loss is losses.softmax_cross_entropy and len(targets[0]) > 1:
        data.require(targets, name, losses.PROBABILITY)
        data.require(data.row_sums(targets), f"the sums of {name}", losses.WHOLE_PROBABILITY)
    elif loss is losses.softmax_cross_entropy and (classes := len(losses._listed(outputs()))) > 1:
        data.require(targets, name, losses.class_index(classes))
