"""How fit trains when it is given no optimiser. benchmarks/defaults.py holds the evidence."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ..engine.floats import warn
from ..engine.ops import sigmoid
from ..engine.value import Value
from ..nn.layers import MLP, Layer, Neuron
from ..nn.losses import Loss, squared_error
from ..nn.module import Module
from .data import Table, largest, row_sums
from .optim import Adam

HALF_RATE_STEPS = 500
LOPSIDED = 100  # times the size of the middling column
FRESH_START_STEPS = 50  # a shorter call is taken for one piece of a longer run


class SlowingAdam(Adam):
    """Adam whose rate and weight decay fall as 1 / steps, so that noisy batches settle."""

    cases: object = None  # tells one set of cases from another

    @staticmethod
    def update(
        weight: Any, gradient: Any, state: Sequence[Any], step: Any,
        lr: Any, beta1: Any, beta2: Any, eps: Any, weight_decay: Any,
    ) -> tuple[Any, list[Any]]:  # fmt: skip
        pace = HALF_RATE_STEPS / (HALF_RATE_STEPS + step)
        return Adam.update(
            weight, gradient, state, step, pace * lr, beta1, beta2, eps, pace * weight_decay
        )


def batch_size(cases: int) -> int:
    """About 32, or √cases if that is more, and such that the last batch is not much shorter."""
    return math.ceil(cases / math.ceil(cases / max(32, math.isqrt(cases))))


def optimizer(
    model: Module, parameters: list[Value], rows: Table, targets: Table,
    batch: int, mean: bool, epochs: int, loss: Loss | None = None,
) -> SlowingAdam:  # fmt: skip
    """The one that the model's last fit left, so that calls add up to one run, or else a new one.

    A long call on other cases is a new task, which needs the full rate again.
    """
    adam: SlowingAdam | None = model._default_optimizer
    cases = f"{len(rows)} {_total(rows)} {_total(targets)}"
    is_long = epochs * math.ceil(len(rows) / batch) >= FRESH_START_STEPS
    if adam is None or set(adam.parameters) != set(parameters) or (is_long and adam.cases != cases):
        adam = SlowingAdam(list(parameters))
        if isinstance(model, (Neuron, Layer, MLP)):  # a user's own may scale its inputs
            _warn_if_lopsided(rows)
    adam.cases = cases
    # Adam moves every weight by about lr, so this gives the whole step a length of about 1.
    adam.lr, adam.weight_decay = len(parameters) ** -0.5, 0.0
    # With the usual tiny eps, faint gradients take full steps too, which traps XOR more often.
    adam.eps = 0.01 / batch if mean else 0.01
    # Only an MLP's weights are shrunk. A line's, or a user's own model's, may mean something.
    if isinstance(model, MLP) and len(model.layers) > 1:
        inputs = len(rows[0])
        adam.weight_decay = min(0.01, 0.04 * inputs * (inputs - 1) / len(rows))
        first = getattr(model.layers[0], "neurons", [None])[0]
        if getattr(first, "activation", None) is not sigmoid:  # whose slope is at most 1/4
            adam.lr /= 3
    # Large targets need large weights, and the layers share the work of growing to them.
    is_plain = loss is squared_error and isinstance(model, (Neuron, Layer, MLP))
    if is_plain and (size := _size(targets) / 2) > 1:
        depth = len(model.layers) if isinstance(model, MLP) else 1
        stretch = max(1.0, size / max(1.0, _size(rows))) ** (2 / (depth + 2))
        adam.lr, adam.weight_decay = adam.lr * stretch, adam.weight_decay / stretch
    return adam


def _warn_if_lopsided(rows: Table) -> None:
    """No one rate suits both an income and an age. On the raw wine data, sigmoids learn nothing."""
    if type(rows) is list:
        sizes = [max(map(abs, column)) for column in zip(*rows, strict=False)]
    else:
        sizes = abs(rows).max(axis=0).tolist()
    if max(sizes) > LOPSIDED * max(1.0, sorted(sizes)[(len(sizes) - 1) // 2]):
        warn(
            f"column {sizes.index(max(sizes))} of the rows reaches {max(sizes):g}, and would swamp "
            "the smaller ones. Standardise the columns, as in (X - X.mean()) / X.std() for a "
            "frame, or use autograd_mini.estimators, which do.",
            UserWarning,
        )


def _size(table: Table) -> float:
    """The root mean square of the entries."""
    if type(table) is list:
        return math.hypot(*chain.from_iterable(table)) / math.sqrt(sum(map(len, table)))
    most = largest(table) or 1.0  # which keeps the squares from overflowing
    return most * math.sqrt(((table / most) ** 2).mean())


def _total(table: Table) -> str:
    """The sum of the entries, to few enough digits that their order and container do not matter."""
    sums = row_sums(table)
    return f"{sum(row[0] for row in sums) if type(sums) is list else sums.sum():z.4f}"
