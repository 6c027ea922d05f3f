"""The arithmetic of training: the loop of zero_grad, backward and step, over batches of cases."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ..engine.floats import quietly, warn
from ..engine.graph import sweep, topological_order
from ..engine.modes import differentiating, run_with
from ..engine.ops import dot
from ..engine.value import number_in, record, split
from ..nn.losses import Loss
from ..nn.module import Module
from .data import Table, all_finite, is_ragged, pick
from .optim import Optimizer

RUN_SECONDS = 0.05  # how long `run` keeps going before it lets the progress bar move
CASES_PER_GRAPH = 32  # enough to share the cost of walking the weights, and a bound on memory

_MASK = 2**64 - 1


class DivergenceError(ArithmeticError):
    """Training met an inf or a NaN. From `fit`, it carries `.epoch` and `.history`."""

    epoch: int
    history: Any


def shuffle_key(seed: int, steps: Any, index: Any) -> Any:
    """An epoch that starts after `steps` updates takes the rows in the order of this key.

    There is no generator whose state a checkpoint would have to hold. `steps` and `index` may be
    ints or NumPy uint64 arrays. Within an epoch, no two rows have the same key.
    """
    return _mix(_mix(_mix(seed & _MASK) ^ steps) ^ index)


def _mix(bits: Any) -> Any:
    """One step of splitmix64."""
    bits = (bits + 0x9E3779B97F4A7C15) & _MASK
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _MASK
    return bits ^ (bits >> 31)


class Trainer:
    """Runs whole epochs on data that `fit` has checked. `batch_size` is from 1 to len(rows)."""

    warning: Warning | None = None  # held until an epoch has run, as that may raise the real cause

    def __init__(
        self,
        model: Module,
        loss: Loss,
        optimizer: Optimizer,
        rows: Table,
        targets: Table,
        batch_size: int,
        mean: bool,
        seed: int,
    ) -> None:
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.rows, self.targets = rows, targets
        self.batch_size, self.mean, self.seed = batch_size, mean, seed
        self._moving: Any = optimizer  # what holds the weights, their state and the count of steps
        self._seconds, self._ragged_targets = RUN_SECONDS, is_ragged(targets)

    def run(self, epochs: int, target_loss: float, losses: list[float]) -> None:
        """Run from one to `epochs` epochs, appending their losses, and stop at `target_loss`.

        Divergence leaves the last finite step. Anything else that cuts an epoch short, such as
        Ctrl-C, undoes it, so that the weights match `losses` and the run can resume exactly.
        """
        deadline, last = time.perf_counter() + self._seconds, len(losses) + epochs
        while (recorded := len(losses)) < last:
            start = self._moving.snapshot()
            try:
                new = self._epochs(last - recorded, start)
                if target_loss > -math.inf and min(new[:-1], default=math.inf) <= target_loss:
                    self._moving.restore(start)  # that went too far, so go again
                    new = self._epochs([loss <= target_loss for loss in new].index(True) + 1, start)
                losses += new
            except BaseException as error:
                if len(losses) == recorded and not isinstance(error, DivergenceError):
                    self._moving.restore(start)
                raise
            if warning := vars(self).pop("warning", None):
                warn(str(warning), type(warning))
            if losses[-1] <= target_loss or time.perf_counter() > deadline:
                return

    def is_untouched(self) -> bool:
        """Whether a callback is known to have changed only numbers."""
        return False

    def is_outdated(self) -> bool:
        """Whether it has changed anything that compiled code holds."""
        return False

    def evaluate(self, rows: Table, targets: Table) -> float:
        """The loss on other data, summed or averaged like the training loss."""
        total = sum(map(number_in, self._losses(rows, targets, range(len(rows)))))
        return total / len(rows) if self.mean else total

    def _epochs(self, most: int, last_finite: Any) -> list[float]:
        """The losses of one or more epochs. Here it is one, with a check after every step."""
        order: Sequence[int] = range(len(self.rows))
        if self.batch_size < len(order):
            order = sorted(order, key=partial(shuffle_key, self.seed, self._moving.steps))
        total = 0.0
        for start in range(0, len(order), self.batch_size):
            total += self._step(order[start : start + self.batch_size])
            moved = self._moving.snapshot()
            if not math.isfinite(total) or not self._is_finite(moved):
                self._moving.restore(last_finite)
                if math.isfinite(total):
                    raise DivergenceError("an update gave inf or NaN")
                raise DivergenceError(f"the loss became {total}")
            last_finite = moved
        return [total / len(order) if self.mean else total]

    def _step(self, batch: Sequence[int]) -> float:
        """Move the weights by one batch's gradient, and return its summed loss."""
        try:
            total = self._backward(batch)
        except RuntimeWarning as warning:  # the engine's overflow warning, made an error
            raise DivergenceError(warning) from warning
        if math.isfinite(total):
            with quietly():  # a batch may rightly pass nothing back, and `fit` has its own audit
                self.optimizer.step()
        return total

    def _is_finite(self, snapshot: Any) -> bool:
        return all_finite([snapshot[0], *snapshot[1]])

    def _backward(self, batch: Sequence[int]) -> float:
        """Leave the batch's gradient in `.grad`, and return its summed loss."""
        self.optimizer.zero_grad()
        total, share = 0.0, 1 / len(batch) if self.mean else 1.0
        for start in range(0, len(batch), CASES_PER_GRAPH):
            total += self._add_gradient(batch[start : start + CASES_PER_GRAPH], share)
            if not math.isfinite(total):
                break
        return total

    def _add_gradient(self, cases: Sequence[int], share: float) -> float:
        """(share × Σ losses).backward(), spelled out for speed. Returns Σ losses."""
        # The flag makes any ag.jit inside the model run uncompiled, and so leave a graph.
        each = self._losses(self.rows, self.targets, cases)
        losses, numbers = split(run_with(differentiating, True, list, each))
        total, count = sum(numbers), len(cases)
        root = record(dot, share * total, losses + (None,) * count, numbers + (share,) * count)
        # The weights pass nothing on, so need no listing.
        sweep(topological_order([root], seen=set(self.optimizer.parameters)), root)
        return total

    def _losses(self, rows: Table, targets: Table, cases: Sequence[int]) -> Iterator[Any]:
        for row, target in zip(pick(rows, cases), pick(targets, cases), strict=True):
            yield case_loss(self.model, self.loss, self._ragged_targets, row, target)


def case_loss(model: Module, loss: Loss, as_list: bool, row: list[Any], target: list[Any]) -> Any:
    return loss(model(row[:]), target[:] if as_list or len(target) > 1 else target[0])
