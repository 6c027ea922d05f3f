"""A graph as numbered nodes, which is the form that folding and drawing work on."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, isnan

from ...engine import graph
from ...engine.labels import Part
from ...engine.value import Value
from .foreign import Mirror


class Flat:
    """The nodes under some roots in topological order, each known by its place in that order."""

    def __init__(
        self,
        roots: Sequence[Value],
        parameters: Iterable[Value] = (),
        gradients: bool = True,
        labels: Mapping[Value, str] | None = None,
        mirror: Mirror | None = None,
    ) -> None:
        self.labels = labels or {}  # in place of the nodes' own
        self.mirror = mirror  # if the nodes stand for those of someone else's class
        self.nodes = nodes = graph.topological_order(roots)
        self.place = place = {node: index for index, node in enumerate(nodes)}
        self.operands = [
            tuple([place[x] for x in graph.inputs(node)[0] if x is not None]) for node in nodes
        ]
        self.roots = {place[root] for root in roots}
        self.parameters = {place[x] for x in parameters if x in place}
        # Until a sweep reaches a root, any gradient on a leaf belongs to some other graph.
        self.swept = gradients and any(root.grad is not graph.UNREACHED for root in roots)
        self.faults = self._gradient_faults() | self._value_faults()

    def label(self, index: int) -> str | None:
        return self.labels.get(self.nodes[index], self.nodes[index].label)

    def part(self, index: int) -> Part | None:
        label = self.nodes[index].label
        return label if isinstance(label, Part) else None

    def role(self, index: int) -> str:
        if index in self.roots:
            return "result"
        part = self.part(index)
        if index in self.parameters or (part and part.kind == "parameter"):
            return "parameter"
        return "inner" if self.operands[index] else "input"

    def _value_faults(self) -> dict[int, str]:
        """Where an inf or a NaN first arose, as against being handed on."""
        faults = {}
        for index, node in enumerate(self.nodes):
            if not isfinite(node._data):
                handed = [n for x, n in zip(*graph.inputs(node), strict=True) if x is not None]
                if all(map(isfinite, handed)) or (
                    isnan(node._data) and not any(map(isnan, handed))
                ):
                    faults[index] = f"{_kind(node._data)} starts here"
        return faults

    def _gradient_faults(self) -> dict[int, str]:
        """Where a gradient stopped being finite although the values were."""
        if not self.swept:
            return {}
        nodes = self.nodes
        spoilt = [index for index, node in enumerate(nodes) if not isfinite(node.grad)]
        if not spoilt or not all(isfinite(nodes[root]._data) for root in self.roots):
            return {}
        handed = {operand for index in spoilt for operand in self.operands[index]}
        return {
            index: f"grad {_kind(nodes[index].grad)} starts here"
            for index in spoilt
            if index not in handed
        }


def recorded_numbers(order: Sequence[Value]) -> dict[Value, float]:
    """What each operand held when it was first used. An optimiser may have changed it since."""
    return {
        operand: number
        for node in reversed(order)
        for operand, number in zip(*graph.inputs(node), strict=True)
        if operand is not None
    }


def _kind(number: float) -> str:
    return "NaN" if isnan(number) else "inf"
