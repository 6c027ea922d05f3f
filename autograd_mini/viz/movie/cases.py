"""The cases that a movie shows, and how a model's outputs are to be read against their targets."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from ...engine import ops
from ...training import data
from .. import text
from ..network.twin import column_order

MOST_CASES = 300
Columns = Sequence[Sequence[float]]  # a list of numbers for each output


class Cases:
    """All the cases or a fixed sample, and their classes if the targets look like classes."""

    def __init__(self, model: Any, rows: Any, targets: Any) -> None:
        self._given, self._order = (model, rows, targets), column_order(model)
        ragged = data.takes_any_length(model)
        table, answers = data.read_cases(rows, targets, "", self._order, ragged)
        if data.is_ragged(answers):
            raise ValueError("watch needs targets that all have one length")
        self.total = len(table)
        chosen = sorted(Random(0).sample(range(self.total), min(self.total, MOST_CASES)))
        self.rows, self.targets = (list(data.pick(x, chosen)) for x in (table, answers))
        self.width = max(map(len, self.rows))
        titles = self._order[0] or data.names_of(rows) or [getattr(rows, "name", None) or 0]
        self.names = list(map(text.visible, titles))
        if len(self.names) != self.width or all(map(str.isdigit, self.names)):
            self.names = [f"x{index}" for index in range(self.width)]
        self.levels = sorted({x for target in self.targets for x in target})

    def reordered(self) -> "Cases | None":
        """The cases afresh, if `fit` has since given the model an order of columns."""
        model, rows, targets = self._given
        changed = column_order(model) != self._order and data.names_of(rows)
        return Cases(model, rows, targets) if changed else None

    def check(self, outputs: int) -> None:
        """Refuse targets that cannot be set beside so many outputs."""
        width = len(self.targets[0])
        if width != outputs and not (width == 1 and set(self.levels) <= set(range(outputs))):
            raise ValueError(
                f"the model gives {text.count(outputs, 'output')}, so each target must be as many "
                f"numbers, or the index of a class. The first is {self.targets[0]!r:.60}."
            )

    def classes(self, outputs: int) -> list[int] | None:
        """Each case's class, for two levels of one output, an index, or a one-hot row."""
        if len(self.targets[0]) == 1 and outputs > 1:
            return [int(target) for [target] in self.targets]
        if len(self.levels) != 2:
            return None
        if outputs == 1:
            return [self.levels.index(target[0]) for target in self.targets]
        if all(target.count(self.levels[1]) == 1 for target in self.targets):
            return [target.index(self.levels[1]) for target in self.targets]
        return None

    def wanted(self, outputs: int) -> Columns:
        """The target of each output in each case."""
        if len(self.targets[0]) == outputs:
            return list(zip(*self.targets, strict=True))
        return [[float(target[0] == k) for target in self.targets] for k in range(outputs)]

    def are_scores(self, outputs: Columns) -> bool:
        """Whether outputs are nearer to their targets once they are made probabilities."""
        if len(self.targets[0]) < len(outputs):
            return True
        if self.levels != [0, 1] or all(0 <= y <= 1 for column in outputs for y in column):
            return False
        wanted = self.wanted(len(outputs))
        as_scores, as_they_are = (
            math.hypot(*map(math.dist, columns, wanted))
            for columns in (self.probabilities(outputs), outputs)
        )
        return as_scores < as_they_are

    def probabilities(self, outputs: Columns) -> Columns:
        if len(outputs) == 1 or self.classes(len(outputs)) is None:
            return [list(map(ops.sigmoid.value, column)) for column in outputs]
        return list(zip(*map(_softmax, zip(*outputs, strict=True)), strict=True))


def _softmax(scores: Sequence[float]) -> list[float]:
    """On plain floats, since a movie takes it at a hundred thousand points."""
    largest = max(scores)
    terms = [math.exp(min(score - largest, 0.0)) for score in scores]
    total = sum(terms)
    return [term / total for term in terms]
