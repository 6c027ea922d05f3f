"""The graph of one case's error, cut into the paper's units, with the engine's derivatives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...engine import graph, ops
from ...engine.labels import Part
from ...engine.value import Value
from .. import text
from ..graph.describe import slopes

MOST_UNITS, MOST_WEIGHTS = 100, 500


@dataclass(eq=False)
class Link:
    source: "Unit | None"  # None for a bias, which is a weight from a constant 1
    target: "Unit"
    slope: float  # in a neuron, the weight
    weight: Value | None = None  # None if it is fixed, or if the target is no neuron


@dataclass(eq=False)
class Unit:
    """An input, a neuron, the error, or any other work between them, such as a skip link's +."""

    y: Value
    name: str = ""
    x: Value | None = None  # the total input, which only a neuron has
    links: list[Link] = field(default_factory=list)
    depth: int = 0
    # The slope of y by each thing that it is made from: x, other units' outputs, or parameters.
    local: dict[Value, float] = field(default_factory=dict)


def derivatives(root: Value, stops: Iterable[Value] = ()) -> dict[Value, float]:
    """∂root/∂node for the nodes under it, going back no further than `stops`. No .grad changes."""
    totals = defaultdict(float, {root: 1.0})
    order = graph.topological_order([root], seen={*stops} - {root})
    found = dict.fromkeys(
        (x for node in order for x in graph.inputs(node)[0] if x is not None), 0.0
    )
    for node in reversed(order):
        for position, slope in slopes(node).items() if node in totals else ():
            totals[graph.inputs(node)[0][position]] += slope * totals[node]
    return found | totals


def cut(row: Sequence[Value], outputs: Sequence[Value], error: Value) -> list[Unit]:
    """The units in an order in which they can be worked out: inputs first, and the error last."""
    nodes = graph.topological_order([*outputs, error])
    neurons: list[Unit] = []
    latest: dict[str, Unit] = {}  # by name, since a neuron may fire more than once
    for node in nodes:
        if node.op and isinstance(part := node.label, Part):
            if node.op is ops.dot and (part.kind == "sum" or part.unit not in latest):
                latest[part.unit] = Unit(node, text.visible(part.unit), node)
                neurons.append(latest[part.unit])
            elif part.kind == "output" and part.unit in latest:
                latest.pop(part.unit).y = node
    present = set(nodes)
    units = {x: Unit(x, "input") for x in row if x in present} | {unit.y: unit for unit in neurons}
    constants: dict[int, Value] = {}  # by identity, so that equal inputs stay apart
    for unit in neurons:
        assert unit.x is not None
        operands, numbers = graph.inputs(unit.x)
        half = len(operands) // 2
        for place in range(half):
            y, number = operands[half + place], numbers[half + place]
            y = constants.setdefault(id(number), Value(number)) if y is None else y
            source = units.setdefault(y, Unit(y)) if place < half - 1 else None
            unit.links.append(Link(source, unit, numbers[place], operands[place]))
            if (weight := operands[place]) is not None and weight.op:
                raise ValueError(
                    f"a weight of {unit.name} is computed from other Values, which the network's "
                    "diagram cannot show. Explain the graph of its loss: ag.explain(loss)."
                )
    for y in outputs:
        units.setdefault(y, Unit(y))
    if error in units:  # the loss is an output itself
        error = ops.identity(error)
    units[error] = Unit(error, "error")

    weights = sum(len(unit.links) for unit in neurons)
    if not neurons or len(units) > MOST_UNITS or weights > MOST_WEIGHTS:
        raise ValueError(
            f"explain takes a model of nn.Neuron, nn.Layer or nn.MLP with up to {MOST_UNITS} units "
            f"and {MOST_WEIGHTS} weights, and this has {len(units) - 1:,} and {weights:,}. "
            + ("See it learn with ag.watch." if neurons else "Explain its loss: ag.explain(loss).")
        )

    ordered = sorted(units.values(), key=lambda unit: unit.y._born if unit.y.op else 0)
    for unit in ordered:
        stops = units.keys() | {unit.x} if unit.x is not None else units.keys()
        found = {} if unit.y is unit.x else derivatives(unit.y, stops)
        unit.local = {x: found[x] for x in found if x is not unit.y and (x in stops or not x.op)}
        unit.links += [Link(units[x], unit, found[x]) for x in unit.local if x in units]
        sources = [link.source.depth for link in unit.links if link.source]
        unit.depth = 1 + max(sources, default=-1)
        unit.name = unit.name or text.visible(unit.y.label or "")
    ordered[-1].depth = 1 + max(unit.depth for unit in ordered[:-1])
    return sorted(ordered, key=lambda unit: unit.depth)
