"""When fit and predict compile without being asked: when it is safe, and repays its cost."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..engine.modes import differentiating, tracing
from ..nn.module import Module
from . import data, stock
from .epochs import Trainer

# Rough uncompiled costs, in seconds. They are fixed so that the same call always takes one path.
PER_CASE, PER_WEIGHT_AND_CASE, PER_WEIGHT_AND_UPDATE = 10e-6, 0.15e-6, 0.5e-6
COMPILING, COMPILING_PER_WEIGHT = 0.25, 15e-6  # with the import of NumPy and LLVM
FEW_ROWS = 10  # of a shape, which never repay tracing it


def trainer_for(
    arguments: Sequence[Any], design: Any, epochs: int, jit: bool | None, losses: list[float]
) -> Trainer:
    """The compiled or the plain Trainer for these arguments, which will add to `losses`."""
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
    if design or jit:
        with _unless_unusable(jit):
            from .compiled import compiled_trainer

            return compiled_trainer(design, losses, arguments)
    return plain


def compiled_outputs(model: Module, rows: Any, jit: bool | None) -> list[Any] | None:
    """What predict returns, or None if it should run uncompiled."""
    if differentiating.get() or tracing.get():  # the weights must be seen to be read
        return None
    if not jit and len(rows) <= FEW_ROWS * len(data.by_shape(rows)):
        return None
    # In a compiled fit's callback, the large costs are paid, and the model is known to be safe.
    if not jit and not (model._compiled and model._compiled.is_fitting):
        parameters = model.parameters()
        seconds = len(rows) * (PER_CASE + len(parameters) * PER_WEIGHT_AND_CASE) / 2
        if not _repays(seconds, len(parameters)) or not stock.design(model, parameters):
            return None
    with _unless_unusable(jit):
        from .predictor import predict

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
