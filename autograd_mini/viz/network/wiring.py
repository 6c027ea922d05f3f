"""Read a model's units and connections off one run of it, so that any `forward` can be drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import nn
from ...derivatives import trees
from ...engine import graph, ops
from ...engine.arguments import whole
from ...engine.labels import Part
from ...engine.value import Value, number_in
from ...nn.module import _find
from .. import text
from .twin import run_on_values, stunt_double, unnoticed

_SIGNS = {ops.add: "+", ops.sum: "+", ops.subtract: "−", ops.multiply: "×", ops.divide: "/"}


@dataclass(eq=False)
class Unit:
    """An input, a neuron (which alone has a bias), or a junction such as a skip link's +."""

    name: str
    nodes: list[Value]  # a neuron's total input, then each function of that alone, up to its output
    layer: str = ""
    # Where each input comes from (None for a constant), and its weight (None at a junction).
    links: list[tuple["Unit | None", float | None]] = field(default_factory=list)
    bias: float | None = None
    activation: str = ""
    is_output: bool = False

    @property
    def weights(self) -> list[tuple[Value | None, float]]:
        """A neuron's weights and then its bias: each one's Value (None if fixed), and number."""
        pairs = [] if self.bias is None else list(zip(*graph.inputs(self.nodes[0]), strict=True))
        return pairs[: len(pairs) // 2]


@dataclass
class Wiring:
    columns: list[list[Unit]]  # by distance from the inputs
    notes: list[str]


def trace(model: nn.Module, inputs: int | Sequence[float] | None) -> Wiring:
    wiring = wire(*_run(model, inputs), model.parameters())
    if len(wiring.columns) < 2:
        raise ValueError(no_units(model))
    return wiring


def find_units(row: Sequence[Value], outputs: Sequence[Value]) -> dict[Unit, int]:
    """Each unit between a row and its outputs, oldest first, and its distance from the row."""
    units = {x: Unit(f"x{index}", [x], "input") for index, x in enumerate(row)}
    depths = dict.fromkeys(units.values(), 0)
    for node in graph.topological_order(outputs):
        operands, numbers = graph.inputs(node)
        feeds = [None if x is None else units.get(x) for x in operands]
        sources = [unit for unit in dict.fromkeys(feeds) if unit]
        part = node.label if isinstance(node.label, Part) and node.op else None
        if part and node.op is ops.dot:
            half = len(operands) // 2
            links = zip(feeds[half:-1], numbers[: half - 1], strict=True)
            name, layer = text.visible(part.unit), text.visible(part.layer)
            units[node] = Unit(name, [node], layer, list(links), numbers[half - 1], "linear")
        elif node.op and len(sources) > 1:
            sign = _SIGNS.get(node.op, text.visible(node.op.name))
            units[node] = Unit(sign, [node], links=[(source, None) for source in sources])
        elif node.op and sources:  # a function of one unit, such as its activation
            units[node] = sources[0]
            sources[0].nodes.append(node)
            if part and node.op is not ops.identity:
                direct = all(x is None or x.op is ops.dot for x in operands)
                sources[0].activation = text.visible(node.op.name) if direct else "custom"
        if node in units and units[node] not in depths:
            depths[units[node]] = 1 + max([depths[source] for source in sources], default=0)
    for output in units.keys() & outputs:
        units[output].is_output = True
    return depths


def wire(row: Sequence[Value], outputs: Sequence[Value], parameters: Sequence[Value]) -> Wiring:
    """The wiring of one run. It has no columns if no neuron took part."""
    depths = find_units(row, outputs)
    if all(unit.bias is None for unit in depths):
        return Wiring([], [])
    _merge_ending(depths)

    # Units keep the model's own order, which is not always the order in which they are used.
    named = [text.visible(x.label.unit) for x in parameters if isinstance(x.label, Part)]
    rank = {name: place for place, name in enumerate(dict.fromkeys(named))}
    columns: list[list[Unit]] = [[] for _ in range(max(depths.values()) + 1)]
    for unit in sorted(depths, key=lambda unit: rank.get(unit.name, -1) if depths[unit] else -1):
        columns[depths[unit]].append(unit)
    notes = []
    weights = [x for unit in depths for x, _ in unit.weights if x is not None]
    if len(set(weights)) < len(weights):
        notes.append(
            f"Tied: {len(weights):,} weights and biases share {len(set(weights)):,} Values."
        )
    if unshown := len(set(parameters) - set(weights)):
        notes.append(f"Not shown: {text.count(unshown, 'parameter')} outside these units' sums.")
    return Wiring(columns, notes)


def _merge_ending(depths: dict[Unit, int]) -> None:
    """Make one junction of a tangle that follows the last neurons, such as a softmax."""
    feeding: set[Unit | None] = set()
    ending = []
    for unit in reversed(depths):
        if unit.links and unit.bias is None and unit not in feeding:
            ending.append(unit)
        else:
            feeding.update(source for source, _ in unit.links)
    sources = dict.fromkeys(source for unit in ending for source, _ in unit.links if source)
    if not sources.keys().isdisjoint(ending):
        for unit in ending:
            del depths[unit]
        outside = [source for source in sources if source in depths]
        merged = Unit("further steps", [], links=[(x, None) for x in outside], is_output=True)
        depths[merged] = 1 + max(depths[source] for source in outside)


def _run(model: nn.Module, inputs: Any) -> tuple[list[Value], list[Value]]:
    inputs = _first_fan_in(model) if inputs is None else inputs
    if not isinstance(inputs, Iterable):
        inputs = [1.0] * whole("inputs", inputs, least=1)
    row: list[Any] = list(map(number_in, inputs))
    try:
        with unnoticed(model):
            row, outputs = run_on_values(stunt_double(model, model.parameters()), row)
    except Exception as error:
        raise ValueError(
            f"{type(model).__name__} failed on a row of {text.count(len(row), 'number')} "
            f"({type(error).__name__}: {error}). Say what it takes with ag.draw(model, inputs=n) "
            "or inputs=[an example row], or draw one of its results with ag.draw(y)."
        ) from error
    return row, [leaf for leaf in trees.flatten(outputs)[0] if isinstance(leaf, Value)]


def _first_fan_in(model: nn.Module) -> int:
    waiting, seen = [model], set[int]()
    while waiting:
        if isinstance(module := waiting.pop(), nn.Neuron):
            return len(module.w)
        inside = [item for _, _, item in _find(module, seen, deep=False)]
        waiting += [item for item in reversed(inside) if isinstance(item, nn.Module)]
    raise ValueError(no_units(model))


def no_units(model: nn.Module) -> str:
    return (
        f"{type(model).__name__} computes its result with no nn.Neuron, nn.Layer or nn.MLP, so it "
        "has no units to draw. Draw its graph instead: ag.draw(model(row))."
    )
