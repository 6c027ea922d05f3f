"""fit and predict, compiled: trace each shape of case and one update, for a `Driver` to repeat."""

import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from ..compiler.driver import Driver
from ..compiler.llvm.native import interruptibly
from ..compiler.mapping import Mapping
from ..compiler.plan import Mode, Plan
from ..compiler.tiles import thread_limit
from ..compiler.tracing import LIMIT, TooLarge, Trace, read, trace
from ..derivatives.symbolic import gradients
from ..engine import ops
from ..engine.arguments import is_sequence
from ..engine.floats import quietly
from ..engine.value import Value, number_in
from . import data, stock
from .epochs import RUN_SECONDS, Trainer, shuffle_key
from .optim import SGD, Optimizer

__all__ = ["CompiledTrainer", "TooLarge", "predict"]

BRANCHING = (
    "the model, loss or optimiser takes different Python branches for different cases or steps, "
    "so training goes on uncompiled. To keep it compiled, write ag.where(condition, a, b) for `if`."
)
MOST_SHUFFLED = 2**14  # row numbers to shuffle at once, unless a single epoch has more
FEW_CASES = 4  # in a batch; fewer run faster one by one than side by side

Shape = tuple[int, ...]  # the lengths of a case's row and target


class _Unfit(Exception):
    """A step needed more than the traces hold."""


@lru_cache(16)
def _traces_for(design: Hashable) -> dict[Shape, Trace]:
    """A place for a design's traces, which saves even tracing the next model like it."""
    return {}


class CompiledTrainer(Trainer):
    """The model and optimiser change only as `run` returns, so Ctrl-C leaves a whole epoch."""

    def __init__(self, design: Hashable, *arguments: Any) -> None:
        super().__init__(*arguments)
        optimizer, size, cases = self.optimizer, self.batch_size, len(self.rows)
        if 4 * len(optimizer.parameters) > LIMIT:  # the least that a trace of them could be
            raise TooLarge
        self.design, groups = design, _by_shape(self.rows, self.targets)
        known = _traces_for(design) if design else {}
        self._traces = [known.get(shape) or self._trace(groups[shape][0]) for shape in groups]
        known.update([pair for pair in zip(groups, self._traces) if not pair[1].captured])  # noqa: B905
        self._is_memoryless = _is_memoryless(optimizer)
        self._update = _trace_update(optimizer, self.mean)
        programs = [traced.program for traced in [*self._traces, self._update]]

        mode: Mode = "alone" if size == 1 else "columns" if size == cases else "rows"
        if size > 1 and (size < FEW_CASES or len(groups) > 1):
            mode = "in turn"
        plan = Plan(tuple(zip(programs, map(sum, groups))), programs[-1], mode)  # noqa: B905
        shapes = np.empty(cases, int)
        for number, indices in enumerate(groups.values()):
            shapes[indices] = number
        numbers = _joined(self.rows, self.targets)
        self._moving = Driver(plan, numbers, shapes, size, min(map(thread_limit, programs)))
        self._batches, self._in_order = -(-cases // size), np.arange(cases)[None]
        # Epochs to take at a time. A user's primitive must not see what follows a divergence.
        self._most = max(1, int(self._moving.batches_per_slice / self._batches))
        if size < cases:
            self._most = min(self._most, max(1, MOST_SHUFFLED // cases))
        if any(program.calls_back() for program in programs):
            self._most = 0
        self._stride = self._most // 64 + 1
        self._plain: Trainer | None = None
        self._arguments, self._validation = arguments, list[Any]()

    def run(self, epochs: int, target_loss: float, losses: list[float]) -> None:
        if self._plain:
            return self._plain.run(epochs, target_loss, losses)
        optimizer, started, new = self.optimizer, time.perf_counter(), list[float]()
        # Everything is read afresh, since a callback may have changed any of it.
        weights, state, steps = optimizer.snapshot()
        others = [list(map(read, traced.captured)) for traced in [*self._traces, self._update]]
        others[-1][:0] = optimizer.settings().values()
        rows = [weights] if self._is_memoryless else [weights, *zip(*state, strict=True)]
        self._moving.load(rows, steps, others)
        # Copying a large model in and out takes a while, so run for long enough to repay that.
        self._seconds = max(RUN_SECONDS, 40 * (time.perf_counter() - started))
        try:
            super().run(epochs, target_loss, new)
        except Exception as error:  # not Ctrl-C, after which other threads may still be at work
            self._keep(new, losses)
            if not isinstance(error, _Unfit):
                raise
        else:
            return self._keep(new, losses)
        self._plain = Trainer(*self._arguments)
        self._plain.run(epochs - len(new), target_loss, losses)  # which may raise the real cause
        return warnings.warn(BRANCHING, stacklevel=3)

    def is_outdated(self) -> bool:
        """Whether something has changed that the compiled code holds."""
        return not stock.has_stock_step(self.optimizer) or (
            self._is_memoryless != _is_memoryless(self.optimizer)
        )

    def _keep(self, new: list[float], losses: list[float]) -> None:
        snapshot, recorded = self._snapshot(), len(losses)
        try:
            losses += new
        finally:  # whenever Ctrl-C lands, the weights and the losses agree
            if len(losses) == recorded + len(new):
                self.optimizer.restore(snapshot)
        # A callback may read the last batch's gradient, as it can when uncompiled.
        for parameter, slope in zip(
            self.optimizer.parameters, self._slopes().tolist(), strict=True
        ):
            parameter._grad = slope

    def _slopes(self) -> Any:
        return self._moving.sums() * (1 / self._moving.last_size if self.mean else 1)

    def _snapshot(self) -> Any:
        optimizer, rows, steps = self.optimizer, self._moving.rows(), self._moving.steps
        if steps == optimizer.steps:
            return optimizer.snapshot()
        state = rows[1:].T
        if self._is_memoryless:  # SGD's state is its last change
            state = 0.0 - optimizer.lr * self._slopes()[:, None]
        return rows[0].tolist(), state.tolist(), steps

    def _epochs(self, most: int, last_finite: Any) -> list[float]:
        """Run ahead with no checks. If the end is not finite, go back, and take smaller strides."""
        while count := min(most, self._stride, self._most):
            orders = self._in_order
            if self._batches > 1:
                is_long = len(self.rows) > 10 * MOST_SHUFFLED
                orders = (
                    interruptibly(lambda: self._orders(count)) if is_long else self._orders(count)
                )
            totals = self._moving.run(orders, count)
            if np.isfinite(totals).all() and self._is_finite(None):
                self._stride = max(self._stride, 2 * count)  # so an early target wastes little
                return (totals / len(self.rows) if self.mean else totals).tolist()  # type: ignore[no-any-return]
            self._moving.restore(last_finite)
            self._most = count // 2
        return super()._epochs(most, last_finite)

    def _orders(self, epochs: int) -> Any:
        starts = self._moving.steps + self._batches * np.arange(epochs, dtype=np.uint64)
        keys = shuffle_key(self.seed, starts[:, None], np.arange(len(self.rows), dtype=np.uint64))
        return keys.argsort(axis=1).astype(np.int64, copy=False)

    def _step(self, batch: Sequence[int]) -> float:
        before = self._moving.snapshot()
        [total] = self._moving.run(np.array([batch], np.int64), 1).tolist()
        if math.isnan(total):  # as it also is where a guard or a user's primitive failed
            self._moving.restore(before)
            self._require_divergence(batch)
        elif self._update.program.has_guard() and not self._is_finite(None):
            raise _Unfit
        return total  # type: ignore[no-any-return]

    def _require_divergence(self, batch: Sequence[int]) -> None:
        start = self.optimizer.snapshot()
        try:
            self.optimizer.restore(self._snapshot())
            with quietly():
                losses = map(number_in, self._losses(self.rows, self.targets, batch))
                if all(map(math.isfinite, losses)):
                    raise _Unfit
        finally:
            self.optimizer.restore(start)

    def _is_finite(self, snapshot: Any) -> bool:
        return bool(np.isfinite(self._moving.rows()).all())

    def evaluate(self, rows: Any, targets: Any) -> float:
        if not self._validation or self._validation[0] is not rows:
            self._validation = [rows]
            for (width, _), indices in _by_shape(rows, targets).items():
                table = np.hstack([_rows_at(rows, indices), _rows_at(targets, indices)])
                self._validation.append((Mapping([table]), width, []))
        total = 0.0
        for mapping, width, paths in self._validation[1:]:
            each = mapping.run(lambda case: self._loss(case.tolist(), width), paths, {}, [])  # noqa: B023
            total += float(each.sum())
        return total / len(rows) if self.mean else total

    def _loss(self, case: list[Any], width: int) -> Any:
        return next(self._losses([case[:width]], [case[width:]], [0]))

    def _trace(self, index: int) -> Trace:
        """The program from the weights and one case to each weight's gradient, and the loss."""
        [row], [target] = data.pick(self.rows, [index]), data.pick(self.targets, [index])
        case, parameters = list(map(Value, row + target)), self.optimizer.parameters

        def run() -> list[Any]:
            loss = self._loss(case, len(row))
            return [*gradients(loss if isinstance(loss, Value) else Value(loss), parameters), loss]

        return trace(run, [*parameters, *case])._replace(results=())  # which would hold the graph


def _is_memoryless(optimizer: Any) -> bool:
    """Whether no step reads the state. Not writing it then doubles the speed of an update."""
    return type(optimizer) is SGD and stock.is_stock(optimizer) and optimizer.momentum == 0


def _trace_update(optimizer: Optimizer, mean: bool) -> Trace:
    """The rule for one weight, whose gradient comes as two factors."""
    weight, a, b = Value(optimizer.parameters[0]._data), Value(1.0), Value(1.0)
    state, step, size = list(map(Value, optimizer.state[0])), Value(optimizer.steps + 1), Value(1.0)
    settings = {name: Value(setting) for name, setting in optimizer.settings().items()}
    state = [] if _is_memoryless(optimizer) else state

    def run() -> list[Any]:
        slope = a * b * (1 / size) if mean else a * b
        if _is_memoryless(optimizer):
            return [optimizer.update(weight, slope, [0.0], step, **settings | {"momentum": 0.0})[0]]
        moved, new_state = optimizer.update(weight, slope, state[:], step, **settings)
        if len(new_state) != len(state):
            raise ValueError(f"update gave {len(new_state)} numbers of state, not {len(state)}")
        if not stock.is_stock(optimizer):  # make an inf or NaN last until it is looked for
            moved = moved - ops.sum(*[x - x for x in (weight, *new_state)])
        return [ops.identity(x) for x in (moved, *new_state)]

    return trace(run, [weight, *state, a, b, step, size, *settings.values()])


def _by_shape(*tables: data.Table) -> dict[Shape, Any]:
    """The numbers of the cases of each shape, longest first."""
    if not any(map(data.is_ragged, tables)):
        return {tuple(len(table[0]) for table in tables): np.arange(len(tables[0]))}
    groups = defaultdict(list)
    for index, shape in enumerate(zip(*[map(len, table) for table in tables], strict=True)):
        groups[shape].append(index)
    return dict(sorted(groups.items(), reverse=True))


def _rows_at(table: data.Table, indices: Any) -> Any:
    return np.asarray(table if len(indices) == len(table) else [table[i] for i in indices])


def _joined(rows: data.Table, targets: data.Table) -> Any:
    """Each row and then its target, in one flat array."""
    if data.is_ragged(rows) or data.is_ragged(targets):
        return np.fromiter(chain.from_iterable(chain(*zip(rows, targets, strict=True))), float)
    return np.hstack([rows, targets]).ravel()


def predict(forward: Callable[[list[Any]], Any], rows: Any) -> list[Any]:
    """`forward` on each row of a table that has been checked."""

    def listed(outputs: Any) -> Any:
        return [*map(listed, outputs)] if is_sequence(outputs) else outputs

    found: list[Any] = [None] * len(rows)
    for indices in _by_shape(rows).values():
        mapping = Mapping([_rows_at(rows, indices)])
        outputs = mapping.run(lambda row: listed(forward(row.tolist())), [], {}, []).tolist()
        if len(outputs) == len(rows):
            return outputs  # type: ignore[no-any-return]
        for index, output in zip(indices, outputs, strict=True):
            found[index] = output
    return found
