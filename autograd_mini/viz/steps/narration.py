"""Reverse mode and forward mode over a graph, told one edge at a time."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...engine import graph
from ...engine.value import Value
from .. import rules, text
from ..arithmetic import equation, stated
from ..graph.boxes import Scene
from ..graph.describe import describe, slopes
from ..graph.folding import unfolded
from ..graph.foreign import UNKNOWN
from ..graph.numbered import Flat, recorded_numbers
from .step import Step

MODES = ("reverse", "forward")
MOST_STEPS = 1000


@dataclass(frozen=True)
class Story:
    """All that a walkthrough of a graph is made from."""

    title: str
    steps: list[Step]
    flat: Flat
    scene: Scene
    quantity: str  # what flows along the edges: "grad" or "tangent"
    derivatives: dict[tuple[Value, int], str]  # the name of each, by its node and operand


def story(flat: Flat, precision: int, mode: str, wrt: Sequence[Value] | None) -> Story:
    """The steps that differentiate the last node by `wrt`, which is every leaf unless given."""
    scene = describe(unfolded(flat), precision)
    quantity = "grad" if mode == "reverse" else "tangent"
    narrator = _Narrator(flat, scene, precision, quantity)
    wrt = narrator.leaves if wrt is None else list(dict.fromkeys(wrt))
    name = narrator.names[flat.nodes[-1]]
    edges = [edge for edges in narrator.edges.values() for edge in edges]
    setting = flat, scene, quantity, {(x.user, x.position): narrator.local(x) for x in edges}
    if mode == "reverse":
        return Story(f"Backpropagation from {name}", narrator.reverse(wrt), *setting)
    steps: list[Step] = []
    for leaf in wrt:
        steps += narrator.forward(leaf, with_values=not steps)
        if len(steps) > MOST_STEPS:
            raise ValueError(
                f"forward mode takes a pass for each leaf, and {len(wrt)} passes are more than "
                f"{MOST_STEPS:,} steps. Choose fewer, as in wrt=[x]."
            )
    return Story(f"Forward mode for {name}", steps, *setting)


@dataclass(frozen=True)
class _Edge:
    user: Value
    position: int
    operand: Value
    slope: float | None  # None where nothing passes


class _Narrator:
    def __init__(self, flat: Flat, scene: Scene, precision: int, quantity: str) -> None:
        self.flat, self.precision, self.quantity = flat, precision, quantity
        self.result = flat.nodes[-1]
        self.names = {node: scene.boxes[index].name for index, node in enumerate(flat.nodes)}
        self.leaves = [node for node in flat.nodes if node.op is None]
        self.edges = {node: _edges(node) for node in flat.nodes}
        self.uses = Counter(edge.operand for edges in self.edges.values() for edge in edges)
        self.has_unknowns = any(
            edge.slope is UNKNOWN for edges in self.edges.values() for edge in edges
        )

    def reverse(self, wrt: Sequence[Value]) -> list[Step]:
        values = [self._start(), *[self._value(node) for node in self.flat.nodes if node.op]]
        leading = set(wrt)
        for node, edges in self.edges.items():
            if any(edge.operand in leading for edge in edges):
                leading.add(node)
        totals = {self.result: 1.0}
        seed = f"{self._total(self.result)} = {self._derivative(self.result, self.result)} = 1"
        steps = [self._seed("Go back from the result", [seed], self.result, "the result itself")]
        for node in reversed(self.flat.nodes):
            for edge in self.edges[node] if node in totals else ():
                if edge.operand in leading and edge.slope is None:
                    steps.append(self._unchosen(edge))
                elif edge.operand in leading:
                    steps.append(self._chain_rule("backward", edge, edge.operand, node, totals))
        steps.append(self._end({leaf: totals.get(leaf, 0.0) for leaf in wrt}))
        return _under("Forward pass", values) + _under("Backward pass", self._marked(_ended(steps)))

    def forward(self, leaf: Value, with_values: bool) -> list[Step]:
        """One pass, which finds how fast every Value moves with `leaf`."""
        name, totals = self.names[leaf], {leaf: 1.0}
        seeds = [
            f"{self._total(x)} = {int(x is leaf)}" for x in dict.fromkeys([leaf, *self.leaves])
        ]
        steps = [self._start()] if with_values else []
        steps.append(self._seed(f"Move {name} alone", seeds, leaf, "the one that is moved"))
        for node, edges in self.edges.items():
            if edges and with_values:
                steps.append(self._value(node))
            for edge in edges:
                if edge.operand in totals and edge.slope is not None:
                    steps.append(self._chain_rule("tangent", edge, node, edge.operand, totals))
            if edges and node not in totals:
                rule = f"{self.names[node]} does not move with {name}"
                zero = f"{self._total(node)} = 0"
                steps.append(Step("tangent", rule, zero, node, final=True, reading="tangent 0"))
        steps.append(self._end({leaf: totals.get(self.result, 0.0)}))
        return _under(f"Forward mode, by {name}", _ended(steps))

    def _start(self) -> Step:
        recorded = recorded_numbers(self.flat.nodes)
        given = [
            f"{self.names[leaf]} {text.equals(recorded.get(leaf, leaf._data), self.precision)}"
            for leaf in self.leaves
        ]
        return _listing("start", "Start from the leaves", given)

    def _value(self, node: Value) -> Step:
        assert node.op is not None
        written = text.operands(node, self.names)
        symbols = " ".join(text.formula(node.op, written, self.precision, whole=True))
        rule = f"{self.names[node]} {text.relation(written, self.precision)} {symbols}"
        arithmetic = equation(node.op, graph.inputs(node)[1], node._data, self.precision)
        return Step("forward", rule, arithmetic, node, new=node._data)

    def _seed(self, rule: str, entries: list[str], node: Value, why: str) -> Step:
        step = replace(_listing("seed", rule, entries), node=node, new=1.0, final=True)
        return replace(step, reading=f"{self.quantity} 1", share=f"{why}: 1")

    def _chain_rule(
        self, kind: str, edge: _Edge, node: Value, source: Value, totals: dict[Value, float]
    ) -> Step:
        """Carry `source`'s total along an edge, in either direction, and add it to `node`'s."""
        assert edge.slope is not None
        old, local, upstream = totals.get(node, 0.0), edge.slope, totals[source]
        new = totals[node] = old + local * upstream
        derivative, precision = self.local(edge), self.precision
        slope = rules.local_derivative(edge.user, edge.position, local, self.names, precision)
        total = stated("{} + {} × {}", [old, local, upstream], new, precision, _accumulate)
        product = stated("{} × {}", [local, upstream], local * upstream, precision, operator.mul)
        starts = (
            not self.has_unknowns
            and math.isfinite(self.result._data)
            and (_badness(new) > max(_badness(old), _badness(upstream)))
        )
        return Step(
            kind,
            f"{self._total(node)} += {derivative} × {self._total(source)}",
            self._figures(total),
            node, source, edge.position, old, local, upstream, new,
            slope=f"{derivative} {'= ?' if local is UNKNOWN else slope}",
            reading=f"{self.quantity} {self._figures(text.equals(new, precision, ''))} so far",
            share=f"from {self.names[source]}: {self._figures(product)}",
            fault=f"{self.quantity} {text.number(abs(new), 1)} starts here" * starts,
        )  # fmt: skip

    def _unchosen(self, edge: _Edge) -> Step:
        user, operand = self.names[edge.user], self.names[edge.operand]
        if len(graph.inputs(edge.user)[0]) == 1:
            rule = f"{user} is flat at this {operand}"
        else:
            why = rules.reason(edge.user, edge.position, self.names, self.precision)
            operand = f"the {self._operand(edge)[1:-1]}" if self._repeats(edge) else operand
            rule = f"{user} did not choose {operand}{why}"
        return Step(
            "unchosen", rule, "nothing is passed back", edge.operand, edge.user, edge.position,
            share=f"from {user}: nothing",
        )  # fmt: skip

    def _end(self, found: dict[Value, float]) -> Step:
        entries = [
            f"{self._derivative(self.result, x)} {self._figures(text.equals(dx, self.precision))}"
            for x, dx in found.items()
        ]
        return _listing("end", "Done", entries)

    def _marked(self, steps: list[Step]) -> list[Step]:
        """Say where someone else's class first went wrong, once the right number is known."""
        if self.flat.mirror and (wrong := self.flat.mirror.wrong):
            node, right = wrong
            theirs, ours = text.apart(node.grad, right, self.precision)
            places = [place for place, step in enumerate(steps) if step.node is node]
            fault = f"your {self._total(node)} is {theirs}; it should be {ours}"
            place = places[-1] if places else -1
            steps[place] = replace(steps[place], fault=fault)
        return steps

    def _figures(self, written: str) -> str:
        """In someone else's graph, NaN stands in for the slope of an operation we cannot tell."""
        return written.replace("NaN", "?") if self.has_unknowns else written

    def _term(self, node: Value) -> str:
        return text.term(self.names[node], self.precision)

    def _total(self, node: Value) -> str:
        return f"{self._term(node)}.{self.quantity}"

    def _derivative(self, of: Value, by: Value) -> str:
        return f"∂{self._term(of)}/∂{self._term(by)}"

    def local(self, edge: _Edge) -> str:
        return f"∂{self._term(edge.user)}/∂{self._operand(edge)}"

    def _repeats(self, edge: _Edge) -> bool:
        return sum(other.operand is edge.operand for other in self.edges[edge.user]) > 1

    def _operand(self, edge: _Edge) -> str:
        """The operand's name, and which use of it this is, if ∂y/∂x could mean all of them."""
        name, siblings = self._term(edge.operand), self.edges[edge.user]
        if not self._repeats(edge):
            shared = edge.user is self.result and self.uses[edge.operand] > 1
            return f"(direct {name})" if shared else name
        if len(siblings) == 2:
            return f"({'left' if edge is siblings[0] else 'right'} {name})"
        earlier = sum(x.operand is edge.operand and x.position < edge.position for x in siblings)
        return f"({_ordinal(earlier + 1)} {name})"


def _edges(node: Value) -> list[_Edge]:
    found = slopes(node)
    operands = enumerate(graph.inputs(node)[0])
    return [_Edge(node, place, x, found.get(place)) for place, x in operands if x is not None]


def _accumulate(old: float, local: float, upstream: float) -> float:
    return old + local * upstream


def _badness(x: float) -> int:
    return 2 if math.isnan(x) else math.isinf(x)


def _ordinal(n: int) -> str:
    endings = {} if 10 < n % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}
    return f"{n}{endings.get(n % 10, 'th')}"


def _listing(kind: str, rule: str, entries: Sequence[str]) -> Step:
    return Step(kind, rule, ",  ".join(entries), entries=tuple(entries))


def _ended(steps: list[Step]) -> list[Step]:
    """Mark the last contribution to each total as final."""
    for place in {step.node: place for place, step in enumerate(steps) if step.status}.values():
        reading = steps[place].reading.removesuffix(" so far")
        steps[place] = replace(steps[place], final=True, reading=reading)
    return steps


def _under(phase: str, steps: Sequence[Step]) -> list[Step]:
    return [replace(step, phase=phase) for step in steps]
