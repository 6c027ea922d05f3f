"""The arithmetic of training: the loop of zero_grad, backward and step, over batches of cases."""

import math
import time
from collections.abc import Sequence
from itertools import chain
from typing import Any

from .. import ops
from ..graph import UNREACHED
from ..optim import Optimizer
from ..value import Value, number_in
from .data import Table, row_at
from .losses import Loss
from .module import Module

RUN_SECONDS = 0.05  # how long `run` keeps going before it lets the progress bar move
CASES_PER_GRAPH = 8  # enough to share the cost of walking the weights, and a bound on memory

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

    def run(self, epochs: int, target_loss: float, losses: list[float]) -> None:
        """Run from one to `epochs` epochs, appending their losses, and stop at `target_loss`.

        Divergence leaves the last finite step. Anything else that cuts an epoch short, such as
        Ctrl-C, undoes it, so that the weights match `losses` and the run can resume exactly.
        """
        deadline = time.perf_counter() + RUN_SECONDS
        for _ in range(epochs):
            start, recorded = self.optimizer.snapshot(), len(losses)
            try:
                losses.append(self._epoch())
            except BaseException as error:
                if len(losses) == recorded and not isinstance(error, DivergenceError):
                    self.optimizer.restore(start)
                raise
            if losses[-1] <= target_loss or time.perf_counter() > deadline:
                return

    def evaluate(self, rows: Table, targets: Table) -> float:
        """The loss on other data, summed or averaged like the training loss."""
        total = sum(number_in(self._case(rows, targets, index)) for index in range(len(rows)))
        return total / len(rows) if self.mean else total

    def _epoch(self) -> float:
        order: Sequence[int] = range(len(self.rows))
        if self.batch_size < len(order):
            seed, steps = self.seed, self.optimizer.steps
            order = sorted(order, key=lambda index: shuffle_key(seed, steps, index))
        total = 0.0
        for start in range(0, len(order), self.batch_size):
            try:
                total += self._backward(order[start : start + self.batch_size])
            except RuntimeWarning as warning:  # the engine's overflow warning, made an error
                raise DivergenceError(warning) from warning
            if not math.isfinite(total):
                raise DivergenceError(f"the loss became {total}")
            self._step()
        return total / len(order) if self.mean else total

    def _backward(self, batch: Sequence[int]) -> float:
        """Leave the batch's gradient in `.grad`, and return its summed loss."""
        self.optimizer.zero_grad()
        total = 0.0
        for start in range(0, len(batch), CASES_PER_GRAPH):
            cases = batch[start : start + CASES_PER_GRAPH]
            loss: Any = ops.sum(*[self._case(self.rows, self.targets, index) for index in cases])
            if isinstance(loss, Value):
                loss.backward()
            total += number_in(loss)
            if not math.isfinite(total):
                break
            del loss  # free this graph before building the next
        if self.mean:
            for parameter in self.optimizer.parameters:
                if parameter.grad is not UNREACHED:
                    parameter.grad /= len(batch)
        return total

    def _step(self) -> None:
        before = self.optimizer.snapshot()
        self.optimizer.step()
        weights, state, _ = self.optimizer.snapshot()
        if not all(map(math.isfinite, chain(weights, *state))):
            self.optimizer.restore(before)
            raise DivergenceError("an update gave inf or NaN")

    def _case(self, rows: Table, targets: Table, index: int) -> Any:
        target = row_at(targets, index)
        return self.loss(self.model(row_at(rows, index)), target[0] if len(target) == 1 else target)
