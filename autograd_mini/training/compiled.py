"""fit and predict, compiled: trace one case and one update, and let a `Driver` repeat them."""

import time
import warnings
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..compiler.driver import Driver
from ..compiler.kernel import Kernel, kernel_for
from ..compiler.mapping import Mapping
from ..compiler.tickets import Status
from ..compiler.tracing import LIMIT, TooLarge, Trace, read, trace
from ..compiler.update import update_for
from ..derivatives.symbolic import gradients
from ..engine import ops
from ..engine.arguments import is_sequence
from ..engine.value import Value
from .epochs import RUN_SECONDS, DivergenceError, Trainer, shuffle_key
from .optim import Optimizer

__all__ = ["CompiledTrainer", "TooLarge", "predict"]

BRANCHING = (
    "the model, loss or optimiser takes different Python branches for different cases or steps, "
    "so training goes on uncompiled. To keep it compiled, write ag.where(condition, a, b) for `if`."
)
DIVERGENCE = {
    Status.LOSS_DIVERGED: "the loss became inf or NaN",
    Status.UPDATE_DIVERGED: "an update gave inf or NaN",
}


@lru_cache(16)
def _kernels_for(design: Hashable, inputs: int, columns: int) -> list[Kernel]:
    """A place for a design's kernel, which saves even tracing the next model like it."""
    return []


class CompiledTrainer(Trainer):
    """The model and optimiser change only as `run` returns, so Ctrl-C leaves a whole epoch."""

    def __init__(self, design: Hashable, *arguments: Any) -> None:
        super().__init__(*arguments)
        if 4 * len(self.optimizer.parameters) > LIMIT:  # the least that a trace of them could be
            raise TooLarge
        self.design, table = design, np.hstack([self.rows, self.targets])
        self._captured: list[Value] = []
        known = _kernels_for(design, len(self.rows[0]), table.shape[1]) if design else []
        if known:
            kernel = known[0]
        else:
            program, self._captured, _ = self._trace_case(table[0].tolist())
            kernel = kernel_for(program, table.shape[1], summed=True)
            known += [] if self._captured else [kernel]
        self._update = _trace_update(self.optimizer, self.mean)
        update = update_for(self._update.program, 1 + self.optimizer.state_size)
        self._driver = Driver(
            kernel, update, table, self.batch_size, self.mean, partial(shuffle_key, self.seed)
        )
        self._branches = False
        self._validation: Any = None

    def run(self, epochs: int, target_loss: float, losses: list[float]) -> None:
        if self._branches:
            return super().run(epochs, target_loss, losses)
        optimizer, driver, started = self.optimizer, self._driver, time.perf_counter()
        # Everything is read afresh, since a callback may have changed any of it.
        settings = [*optimizer.settings().values(), *map(read, self._update.captured)]
        driver.load(optimizer.snapshot(), [*map(read, self._captured)], settings, target_loss)
        # Copying a large model in and out takes a while, so run for long enough to repay that.
        deadline = started + max(RUN_SECONDS, 40 * (time.perf_counter() - started))
        new = driver.run(epochs)
        while not driver.status and len(new) < epochs and time.perf_counter() < deadline:
            new += driver.run(epochs - len(new))
        if driver.status is Status.GUARD_FAILED:
            warnings.warn(BRANCHING, stacklevel=3)
            self._branches = True
            return super().run(epochs, target_loss, losses)
        snapshot, recorded = driver.snapshot(), len(losses)
        try:
            losses += new
        finally:  # whenever Ctrl-C lands, the weights and the losses agree
            if len(losses) == recorded + len(new):
                optimizer.restore(snapshot)
        if new:
            self._leave_gradients()
        if driver.status in DIVERGENCE:
            raise DivergenceError(DIVERGENCE[driver.status])
        return None

    def _leave_gradients(self) -> None:
        """A callback may read the last batch's gradient, as it can when uncompiled."""
        parameters, driver = self.optimizer.parameters, self._driver
        size = (len(self.rows) - 1) % self.batch_size + 1 if self.mean else 1
        sums = driver._sums[0, driver._places[: len(parameters)]] / size
        for parameter, gradient in zip(parameters, sums.tolist(), strict=True):
            parameter.grad = gradient

    def evaluate(self, rows: Any, targets: Any) -> float:
        if self._validation is None or self._validation[0] is not rows:
            self._validation = rows, Mapping([np.hstack([rows, targets])]), []
        _, mapping, paths = self._validation
        total = float(mapping.run(lambda case: self._loss_on(case.tolist()), paths, {}, []).sum())
        return total / len(rows) if self.mean else total

    def _loss_on(self, case: list[Any]) -> Any:
        width = len(self.rows[0])
        return next(self._losses([case[:width]], [case[width:]], [0]))

    def _trace_case(self, numbers: list[float]) -> Trace:
        """The program from one case and the weights to each weight's gradient, and the loss."""
        case, parameters = list(map(Value, numbers)), self.optimizer.parameters

        def run() -> list[Any]:
            loss = self._loss_on(case)
            return [*gradients(loss if isinstance(loss, Value) else Value(loss), parameters), loss]

        return trace(run, [*case, *parameters])


def _trace_update(optimizer: Optimizer, mean: bool) -> Trace:
    """The rule for one weight. Its last output is 0 if the others are finite, and NaN if not."""
    weight, gradient = Value(optimizer.parameters[0]._data), Value(1.0)
    state, step, size = list(map(Value, optimizer.state[0])), Value(optimizer.steps + 1), Value(1.0)
    settings = {name: Value(setting) for name, setting in optimizer.settings().items()}

    def run() -> list[Any]:
        slope = gradient * (1 / size) if mean else gradient
        moved, new_state = optimizer.update(weight, slope, state[:], step, **settings)
        if len(new_state) != len(state):
            raise ValueError(f"update gave {len(new_state)} numbers of state, not {len(state)}")
        results = [ops.identity(x) for x in (moved, *new_state)]
        return [*results, ops.sum(*[x - x for x in results])]

    return trace(run, [weight, *state, gradient, step, size, *settings.values()])


def predict(forward: Callable[[list[Any]], Any], rows: Any) -> list[Any]:
    """`forward` on each row of a table that has been checked."""

    def listed(outputs: Any) -> Any:
        return [*map(listed, outputs)] if is_sequence(outputs) else outputs

    outputs = Mapping([np.asarray(rows)]).run(lambda row: listed(forward(row.tolist())), [], {}, [])
    return outputs.tolist()  # type: ignore[no-any-return]
