"""fit, compiled: a trace for each shape of case and one of the update, for a `Driver` to repeat."""

import math
import operator
import time
from collections.abc import Hashable, Sequence
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from ..compiler.budget import UncompiledWarning
from ..compiler.carrier import as_array
from ..compiler.driver import Driver
from ..compiler.llvm.native import interruptibly
from ..compiler.mapping import Mapping
from ..compiler.paths import Path
from ..compiler.plan import Mode, Plan
from ..compiler.state import Guard
from ..compiler.tiles import thread_limit
from ..compiler.tracing import LIMIT, TooLarge, Uncompilable, no_collecting
from ..engine.floats import quietly
from ..engine.value import number_in
from . import data, stock
from .epochs import RUN_SECONDS, Trainer, case_loss, shuffle_key
from .traces import PATIENCE, Kept, Traces, is_memoryless, traced_update, watch

BRANCHING = (
    "the model, loss or optimiser takes different Python branches for different cases or steps. "
    "Write ag.where(condition, a, b) for `if`, and ag.take(items, i) for items[i]"
)
MOST_SHUFFLED = 2**14  # row numbers to shuffle at once, unless a single epoch has more
FEW_CASES = 4  # in a batch; fewer run faster one by one than side by side


class _Unfit(Exception):
    """A step needed more than the traces hold."""


def compiled_trainer(design: Hashable, losses: list[float], arguments: Any) -> Trainer:
    """Or a plain one, if compiled code could not be relied on to do what Python would."""
    try:
        with no_collecting():
            return CompiledTrainer(design, losses, *arguments)
    except Uncompilable as obstacle:
        return _plain_trainer(arguments, obstacle)


def _plain_trainer(arguments: Any, reason: object) -> Trainer:
    trainer = Trainer(*arguments)
    trainer.warning = UncompiledWarning(f"fit runs uncompiled, since {reason}.")
    vars(trainer.model)["_compiled"] = None
    return trainer


class CompiledTrainer(Trainer):
    """The model and optimiser change only as `run` returns, so Ctrl-C leaves a whole epoch."""

    def __init__(self, design: Hashable, losses: list[float], *arguments: Any) -> None:
        super().__init__(*arguments)
        optimizer, size, cases = self.optimizer, self.batch_size, len(self.rows)
        if 4 * len(optimizer.parameters) > LIMIT:  # the least that a trace of them could be
            raise TooLarge(4 * len(optimizer.parameters))
        self._design, self._is_memoryless = design, is_memoryless(optimizer)
        groups = self._trace(losses)
        programs = [path.program for path in self._paths]
        mode: Mode = "alone" if size == 1 else "columns" if size == cases else "rows"
        if size > 1 and (size < FEW_CASES or len(groups) > 1):
            mode = "in turn"
        plan = Plan(tuple(zip(programs, map(sum, groups), strict=False)), programs[-1], mode)
        shapes = np.zeros(cases, int)
        for number, indices in list(enumerate(groups.values()))[1:]:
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

    def _trace(self, losses: list[float]) -> dict[Any, Sequence[int]]:
        """Gives the cases of each shape, longest first, since that one places the weights best."""
        self._loss = partial(case_loss, self.model, self.loss, self._ragged_targets)
        self._traces = Traces.of(self.model, self._loss, self.optimizer.parameters, self._design)
        groups, size = data.by_shape(self.rows, self.targets), 0
        self._paths: list[Path] = []
        for indices in groups.values():
            case = *data.pick(self.rows, indices[:1]), *data.pick(self.targets, indices[:1])
            self._paths.insert(0, self._traces.path(*case))
            if (size := size + self._paths[0].size) > 4 * LIMIT:
                raise ValueError(
                    f"too large to compile: rows of {len(groups)} lengths need traces of over "
                    f"{4 * LIMIT:,} operands in all. Pad or cut them to fewer lengths."
                )
        update, checked = traced_update(self.optimizer, self.mean)
        self._paths.append(update)
        self._guards: list[Guard] = []
        for each in filter(None, [self._traces.checked, checked]):
            each.require_blind(self.optimizer, losses)
            self._guards.append(each.guard)
        self._watch: Guard | None = None
        # A trace costs about as much as thirty plain cases.
        if self._traces.changes > PATIENCE and len(self.rows) < 30 * len(groups):
            self._traces.changes = 0
            raise Uncompilable("the model or the loss changes after every epoch")
        return dict(reversed(groups.items()))

    def is_untouched(self) -> bool:
        guard = self._watch
        return bool(guard and guard.holds()) and not self._has_other_code()

    def is_outdated(self) -> bool:
        if self._plain:
            return False
        parameters = self.optimizer.parameters
        if self._has_other_code() or list(map(id, parameters)) != [*map(id, self._traces.weights)]:
            return True
        if self._design and self._design != stock.design(self.model, parameters, self.loss):
            return True
        self._watch = watch(self.model, self.loss, parameters)
        return False

    def _has_other_code(self) -> bool:
        return (
            not all(guard.holds() for guard in self._guards)
            or (bool(self._design) and not stock.networks_are_stock())
            or not stock.has_stock_step(self.optimizer)
            or self._is_memoryless != is_memoryless(self.optimizer)
        )

    def run(self, epochs: int, target_loss: float, losses: list[float]) -> None:
        if self._plain:
            return self._plain.run(epochs, target_loss, losses)
        Kept.by(self.model).is_fitting = True
        started, new = time.perf_counter(), list[float]()
        self._load()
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
        self._plain = _plain_trainer(self._arguments, BRANCHING)
        return self._plain.run(epochs - len(new), target_loss, losses)

    def _load(self) -> None:
        """Everything is read afresh, since a callback may have changed any of it."""
        optimizer = self.optimizer
        weights = [parameter._data for parameter in optimizer.parameters]
        rows = as_array(weights)[None]
        if not self._is_memoryless:
            state = as_array(reduce(operator.iadd, optimizer.state, []))
            rows = np.vstack([rows, state.reshape(len(weights), -1).T])
        others = [path.inputs([]) for path in self._paths]
        others[-1][:0] = optimizer.settings().values()
        self._moving.load(rows, optimizer.steps, others)

    def _keep(self, new: list[float], losses: list[float]) -> None:
        optimizer, recorded = self.optimizer, len(losses)

        def write() -> None:
            # A callback may read the last batch's gradient, as it can when uncompiled.
            for parameter, weight, slope in zip(optimizer.parameters, weights, slopes, strict=True):
                parameter._data, parameter._grad = weight, slope
            optimizer.state[:], optimizer.steps, losses[recorded:] = state, steps, new

        with no_collecting():  # of lists that only replace others
            (weights, state, steps), slopes = self._snapshot(), self._slopes().tolist()
            try:
                write()
            except KeyboardInterrupt:  # whenever it lands, the weights and the losses agree
                write()
                raise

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
        elif self._paths[-1].program.has_guard() and not self._is_finite(None):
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
        if self._plain:
            return self._plain.evaluate(rows, targets)
        if not self._validation or self._validation[0] is not rows:
            self._validation = [rows]
            for shape, indices in data.by_shape(rows, targets).items():
                tables = [np.asarray(data.only(table, indices)) for table in (rows, targets)]
                self._validation.append((Mapping(tables), shape))
        total, traces = 0.0, self._traces
        try:
            for mapping, shape in self._validation[1:]:
                paths = traces.evaluating.setdefault(shape, [])
                total += float(mapping.run(self._loss_of_arrays, paths, {}, [], traces.trace).sum())
        except Uncompilable:
            return super().evaluate(rows, targets)
        return total / len(rows) if self.mean else total

    def _loss_of_arrays(self, row: Any, target: Any) -> Any:
        return self._loss(row.tolist(), target.tolist())


def _joined(rows: data.Table, targets: data.Table) -> Any:
    """Each row and then its target, in one flat array."""
    if data.is_ragged(rows) or data.is_ragged(targets):
        return np.fromiter(chain.from_iterable(chain(*zip(rows, targets, strict=True))), float)
    return np.hstack([rows, targets]).ravel()
