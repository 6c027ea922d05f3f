"""What has been traced of a model and an optimiser, and whether it still holds.

The library's own networks are known by their design. A user's code is rehearsed and guarded, as it
is under `jit`.
"""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any

from ..compiler.paths import Path
from ..compiler.reach import Reach
from ..compiler.rehearsal import Memory, Rehearsal
from ..compiler.state import Guard, Saved
from ..compiler.tracing import Uncompilable
from ..derivatives.symbolic import gradients
from ..engine import ops
from ..engine.value import Value
from ..nn.module import Module
from . import stock
from .optim import SGD, Optimizer

Shape = tuple[int, ...]  # the lengths of a case's row and target

PATIENCE = 8  # changes that call for a new trace, before the cost of those is weighed


class Kept:
    """What a model keeps from one compiled call to the next. A copy of the model has none."""

    def __init__(self, model: Module) -> None:
        self.model, self.is_fitting = model, False
        self.traces: Traces | None = None
        self.predictor: Any = None

    @staticmethod
    def by(model: Module) -> "Kept":
        if getattr(model._compiled, "model", None) is not model:
            # A guard would notice these appearing, as they do in the course of a fit.
            vars(model).update({name: getattr(model, name) for name in Module._unwatched})
            vars(model)["_compiled"] = Kept(model)
        return vars(model)["_compiled"]  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        return type(None), ()


def watch(*roots: Any) -> Guard:
    """A guard on all that these lead to."""
    reach = Reach()
    reach.follow("the model", roots)
    return Guard(Saved(reach).readings.items())


@lru_cache(16)
def shared_by(design: Hashable, purpose: str) -> dict[Any, Any]:
    """A place for a design's traces, which saves even tracing the next model like it."""
    return {}


class Checked:
    """A user's function, which does nothing that compiled code would not repeat."""

    def __init__(self, function: Any, args: Any, memory: Memory) -> None:
        self._rehearsal = Rehearsal(function, args, {}, memory, only_looking=True)
        self.path, self.guard = self._rehearsal.traced()
        self.slots = [variable.slot for variable in self.path.variables]
        self.require_no_effects(self.path)

    def require_no_effects(self, path: Path) -> None:
        self._rehearsal.require_no_changes()
        if path.has_effects or path.grads_read:
            names = [slot.name for slot in self.slots] + ["a .data, or reads a .grad"]
            raise Uncompilable(f"it changes {names[0]}. Do that in a callback")

    def require_blind(self, optimizer: Optimizer, losses: list[float]) -> None:
        """These change while compiled code runs, where it could not see them do so."""
        if self._rehearsal.reaches(losses) or self._rehearsal.reaches(optimizer, "steps", "state"):
            raise Uncompilable(
                "it reads the history, or the optimiser's steps or state. Have a callback put "
                "what it needs in an attribute"
            )


class Traces:
    """For each shape of case, the path from the weights to their gradients and the loss."""

    def __init__(
        self, loss: partial[Any], weights: Sequence[Value], design: Hashable, memory: Memory
    ) -> None:
        self.loss, self.weights, self.design, self.memory = loss, list(weights), design, memory
        self.checked: Checked | None = None
        self.changes, self.is_audited = 0, False
        self._paths: dict[Shape, Path] = shared_by(design, "fit") if design else {}
        self.evaluating: dict[Shape, Any] = {}

    @staticmethod
    def of(model: Module, loss: partial[Any], weights: Sequence[Value], design: Any) -> "Traces":
        """Those of the model's last fit, if they still hold."""
        kept, memory, changes = Kept.by(model), Memory(), 0
        if (old := kept.traces) and old.checked and not design:
            pairs = zip([*old.loss.args, *old.weights], [*loss.args, *weights], strict=False)
            if len(old.weights) == len(weights) and all(map(_is_same, *zip(*pairs, strict=True))):
                if old.checked.guard.holds():
                    return old
                memory = old.memory  # the numbers that have changed are inputs from now on
                changes = old.changes + bool(memory.learn(old.checked.guard.changes()))
        kept.traces = Traces(loss, weights, design, memory)
        kept.traces.changes = changes
        return kept.traces

    def path(self, row: list[float], target: list[float]) -> Path:
        if path := self._paths.get(shape := (len(row), len(target))):
            return path

        def slopes(row: list[Any], target: list[Any]) -> list[Any]:
            loss = self.loss(row, target)
            return [
                *gradients(loss if isinstance(loss, Value) else Value(loss), self.weights),
                loss,
            ]

        if not self.design and not self.checked:
            self.checked = Checked(self.loss, (row, target), self.memory)
        path = self.trace(slopes, (row, target), {}, self.weights)
        if not (self.design and path.captured):  # which would be another model's
            self._paths[shape] = path
        return path

    def trace(self, function: Any, args: Any, kwargs: Any, weights: Sequence[Value] = ()) -> Path:
        if not self.checked:
            return Path(function, args, kwargs, (), (float,), weights)
        path = Path(function, args, kwargs, self.checked.slots, (), weights)
        self.checked.require_no_effects(path)
        return path


def _is_same(a: Any, b: Any) -> bool:
    """`model.loss` is a new object each time, and so is a partial that is written in the call."""
    if type(a) is partial and type(b) is partial:
        ours, theirs = ([f.func, *f.args, *f.keywords, *f.keywords.values()] for f in (a, b))
        return len(ours) == len(theirs) and all(map(operator.is_, ours, theirs))
    return a is b or (hasattr(a, "__self__") and a == b)


def is_memoryless(optimizer: Any) -> bool:
    """Whether no step reads the state. Not writing it then doubles the speed of an update."""
    return type(optimizer) is SGD and stock.is_stock(optimizer) and optimizer.momentum == 0


def traced_update(optimizer: Optimizer, mean: bool) -> tuple[Path, Checked | None]:
    """The rule for one weight, as a `Plan` takes it. Its other inputs begin with the settings."""
    state = [] if is_memoryless(optimizer) else list(map(float, optimizer.state[0]))
    weight, settings = optimizer.parameters[0]._data, optimizer.settings()
    args = weight, state, 1.0, 1.0, optimizer.steps + 1.0, 1.0, list(settings.values())
    update: Callable[..., Any] = _without_momentum if is_memoryless(optimizer) else optimizer.update
    rule = partial(_rule, update, tuple(settings), mean)
    if stock.is_stock(optimizer):
        return Path(rule, args, {}, (), (float,)), None
    checked = Checked(partial(_lasting, rule), args, Memory())
    return checked.path, checked


def _rule(
    update: Any, names: Sequence[str], mean: bool,
    weight: Any, state: list[Any], a: Any, b: Any, step: Any, size: Any, settings: list[Any],
) -> list[Any]:  # fmt: skip
    slope = a * b * (1 / size) if mean else a * b
    moved, new = update(weight, slope, state[:], step, **dict(zip(names, settings, strict=True)))
    if len(new) != len(state):
        raise ValueError(f"update gave {len(new)} numbers of state, not {len(state)}")
    return [moved, *new]


def _without_momentum(weight: Any, slope: Any, _: Any, step: Any, **settings: Any) -> Any:
    return SGD.update(weight, slope, [0.0], step, **settings | {"momentum": 0.0})[0], []


def _lasting(rule: Any, weight: Any, *others: Any) -> list[Any]:
    """In our own rules, an inf or a NaN lasts until it is looked for. This makes it so in any."""
    moved, *state = rule(weight, *others)
    return [moved - ops.sum(*[x - x for x in (weight, *state)]), *state]
