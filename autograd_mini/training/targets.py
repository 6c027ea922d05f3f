"""Checks of the targets against the loss, made before training starts."""

import functools
from collections.abc import Callable
from typing import Any

from ..engine import floats
from ..nn import losses
from . import data


def check_targets(
    loss: losses.Loss, targets: data.Table, name: str, outputs: Callable[[], Any]
) -> None:
    """Refuse, before training starts, any target that one of these losses would refuse later."""
    if data.is_ragged(targets):  # the loss itself will check each case
        return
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


def warn_if_out_of_reach(outputs: Any, targets: data.Table, margin: float) -> None:
    """The default output is a sigmoid, which would quietly cap a regression at 0 and 1."""
    kinds = [getattr(output, "op", None) for output in losses._listed(outputs)]
    for op, (low, high) in losses.REACH.items():
        columns = [column for column, kind in enumerate(kinds) if kind is op]
        within = functools.partial(_within, low - margin, high + margin)
        fault = columns and data.first_fault(targets, "targets", within, only=columns)
        if fault:
            message = f"{fault}, which a {op} output cannot reach: {losses.RESCALE}"
            floats.warn(message, UserWarning)


def _within(low: float, high: float, targets: Any) -> Any:
    return (targets >= low) & (targets <= high)
