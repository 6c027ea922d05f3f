"""The check that nothing is left untrained: what the loss reaches, against what is being moved."""

import contextlib
from collections.abc import Iterable
from typing import Any

from ..engine import graph, ops
from ..engine.floats import quietly, warn
from ..engine.labels import Part
from ..engine.modes import differentiating, run_with
from ..engine.value import Value, number_in
from ..nn.losses import Loss, squared_error
from ..nn.module import Module
from . import data
from .defaults import SlowingAdam
from .optim import Optimizer
from .slips import COMPUTED, FIXED, HIDDEN, STALE, name
from .targets import warn_if_out_of_reach

OPENING_CASES = 32  # all of these are looked at, and then
ONE_IN = 101  # only so many, since a look costs about as much as a backward pass


class Audit:
    """Stands in for the loss, and looks at the graphs that training makes anyway.

    The first cases come before the first epoch ends, so a refusal leaves the model as it was.
    """

    def __init__(
        self, model: Module, loss: Loss, optimizer: Optimizer, rows: data.Table, targets: data.Table
    ) -> None:
        self.model, self.loss, self.rows, self.targets = model, loss, rows, targets
        self._moved, held = set(optimizer.parameters), set(model.parameters())
        self._left_out = held - self._moved
        self._unreached = set(self._moved)
        # Those behind steps. With an optimiser of one's own, they may be the point of a lesson.
        self._flat = set(self._moved if isinstance(optimizer, SlowingAdam) else ())
        self._foreign = self._moved - held
        self._added = optimizer.newcomers()
        self._since, self._opening = next(graph.clock), min(len(rows), OPENING_CASES)
        self._count, self._has_loss, self._detaches = 0, False, False
        self._last_made: set[Value] = set()

    def __call__(self, outputs: Any, target: Any) -> Any:
        loss = self.loss(outputs, target)
        self._count += 1
        if self._count <= self._opening or not self._count % ONE_IN:
            self._look(loss)
            if self._count == 1:
                self._check_targets(outputs)
            if self._count == self._opening:
                self._conclude()
        return loss

    def sample(self, cases: int) -> None:
        """Run so many cases just to look at them, in place of the opening ones."""
        self._opening = min(cases, len(self.rows))
        for index in range(0, len(self.rows), len(self.rows) // self._opening)[: self._opening]:
            self._run(self, index)

    def _run(self, loss: Loss, index: int) -> Any:
        [row], [target] = data.pick(self.rows, [index]), data.pick(self.targets, [index])
        lone = len(target) == 1 and not data.is_ragged(self.targets)
        outputs = run_with(differentiating, True, self.model, row)
        return run_with(differentiating, True, loss, outputs, target[0] if lone else target)

    def _look(self, loss: Any) -> None:
        self._has_loss |= number_in(loss) != 0
        if not isinstance(loss, Value):
            return
        reached = graph.topological_order([loss], self._since)
        self._unreached.difference_update(reached)
        steps = {node for node in reached if node.op is ops.step}
        self._flat.difference_update(
            graph.topological_order([loss], self._since, steps) if steps else reached
        )
        made = set()
        for node in [node for node in reached if node not in self._moved]:
            if node in self._left_out:
                # A state that forward() carries along has been replaced again by now.
                if node in self._added and node in set(self.model.parameters()):
                    raise ValueError(STALE.format(name(node)))
            elif node._born < self._since:
                raise ValueError((HIDDEN if node.op is None else COMPUTED).format(name(node)))
            elif node.op is None:
                made.add(node)
                self._detaches |= isinstance(node.label, Part)
            elif getattr(node.label, "kind", "") == "sum":
                first = graph.inputs(node)[0][0]  # a unit's first weight, if it is not fixed
                if first in made and getattr(first.label, "kind", "") == "parameter":
                    raise ValueError(_LATE.format(name(first)))
        if kept := made & self._last_made:  # a constant would have been made afresh
            raise ValueError(_LATE.format(name(_oldest(kept))))
        self._last_made = made

    def _check_targets(self, outputs: Any) -> None:
        loss = getattr(self.loss, "func", self.loss)  # inside any functools.partial
        if loss is squared_error and not data.is_ragged(self.targets):
            margin = getattr(self.loss, "keywords", {}).get("margin", 0.0)
            warn_if_out_of_reach(outputs, self.targets, margin)

    def _conclude(self) -> None:
        if self._has_loss and self._unreached == self._moved:
            raise ValueError(
                "the loss reaches none of the optimiser's weights, so nothing would be trained. "
                "Compute with the Values themselves, not their .data, and if you replaced part of "
                "the model, make the optimiser again."
            )
        # An optimiser that holds weights which are no longer in use was made for an older model.
        if self._left_out and self._foreign & self._unreached:
            raise ValueError(STALE.format(name(_oldest(self._left_out))))
        if behind := self._flat - self._unreached:
            warn(
                f"a step has no slope, so the weights behind one, from {name(_oldest(behind))} on, "
                'will not be trained. Use "sigmoid", or leave them out of an optimiser.',
                UserWarning,
            )
        if self._unreached and not self._detaches and self._cut_off():
            warn(
                "some weights change the loss but get no gradient from it, so they will not be "
                f"trained. The first that it does not reach is {name(_oldest(self._unreached))}. "
                "Look for a .data or a comparison on the way, or leave them out of the optimiser.",
                UserWarning,
            )

    def _cut_off(self) -> bool:
        """Whether the unreached weights matter. Idle ones, such as a rare token's, do not."""
        start = {weight: weight._data for weight in self._unreached}
        losses = []
        try:
            with quietly(), contextlib.suppress(Exception):  # the model may refuse such weights
                for trial in range(8):  # in turns, to tell their effect from that of chance
                    for place, (weight, number) in enumerate(start.items()):
                        weight._data = number + trial % 2 * (0.1 + place * 0.618 % 1)
                    loss = self._run(self.loss, 0)
                    if isinstance(loss, Value):
                        for node in graph.topological_order([loss], self._since):
                            if node in start:  # this case was not among those that we saw
                                node._data = start.pop(node)
                                self._unreached.remove(node)
                    losses.append(number_in(loss))
                    if trial == 1 and losses[0] == losses[1]:
                        break
        finally:
            for weight, number in start.items():
                weight._data = number
        return len(set(losses)) == 2 and losses == losses[:2] * 4


_LATE = (
    "{} was made while the model ran, so the optimiser does not hold it and it would never be "
    "trained. Make layers and weights in __init__. " + FIXED
)


def _oldest(nodes: Iterable[Value]) -> Value:
    return min(nodes, key=lambda node: node._born)
