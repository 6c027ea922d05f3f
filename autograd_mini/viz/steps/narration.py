"""The forward and backward passes over a graph, told one step at a time."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...engine import graph
from ...engine.floats import quietly
from ...engine.value import Value
from .. import text
from ..graph.boxes import Scene
from ..graph.describe import describe
from ..graph.folding import unfolded
from ..graph.numbered import Flat, recorded_numbers
from .step import Step as Step

_LISTED = 6  # leaves named in the first and last steps


@dataclass(frozen=True)
class Story:
    """All that a walkthrough of a graph is made from."""

    title: str
    steps: list[Step]
    flat: Flat
    scene: Scene


def story(flat: Flat, precision: int) -> Story:
    scene = describe(unfolded(flat), precision)
    title = f"Backpropagation from {scene.boxes[len(flat.nodes) - 1].name}"
    return Story(title, narrate(flat.nodes, precision), flat, scene)


def narrate(order: Sequence[Value], precision: int) -> list[Step]:
    """The steps for a graph in topological order. The sweep runs on a copy."""
    names = dict(zip(order, text.distinct_names(node.label for node in order), strict=True))
    result = order[-1]

    def derivative(of: Value, by: Value) -> str:
        return f"∂{text.term(names[of], precision)}/∂{text.term(names[by], precision)}"

    def gradient(node: Value) -> str:
        return f"{text.term(names[node], precision)}.grad"

    def listing(numbers: dict[str, float]) -> str:
        shown = [f"{name} = {text.number(x, precision)}" for name, x in numbers.items()]
        more = [f"and {len(shown) - _LISTED} more"] if len(shown) > _LISTED else []
        return ",  ".join(shown[:_LISTED] + more)

    leaves = [node for node in order if node.op is None]
    recorded = recorded_numbers(order)
    given = {names[leaf]: recorded.get(leaf, leaf._data) for leaf in leaves}
    steps = [Step("start", "Start from the leaves", listing(given))]
    for node in order:
        if node.op is not None:
            operands, numbers = graph.inputs(node)
            written = [n if x is None else names[x] for x, n in zip(operands, numbers, strict=True)]
            symbols, figures = (
                " ".join(text.formula(node.op, xs, precision)) for xs in (written, numbers)
            )
            arithmetic = f"{figures} = {text.number(node._data, precision)}"
            rule = f"{names[node]} = {symbols}"
            steps.append(Step("forward", rule, arithmetic, node, new=node._data))

    seed = f"{gradient(result)} = {derivative(result, result)} = 1"
    steps.append(Step("seed", "Go back from the result", seed, result, new=1.0, final=True))
    events = list(_sweep(order))
    last = {event[0]: place for place, event in enumerate(events) if event[3]}
    gradients = {result: 1.0}
    for place, (node, source, position, figured) in enumerate(events):
        if not figured:
            rule = f"{names[source]} did not choose {names[node]}"
            steps.append(Step("unchosen", rule, "nothing is passed back", node, source, position))
            continue
        old, local, upstream, gradients[node] = figured
        rule = f"{gradient(node)} += {derivative(source, node)} × {gradient(source)}"
        arithmetic = (
            f"{text.number(old, precision)} + {text.factor(local, precision)} × "
            f"{text.factor(upstream, precision)} = {text.number(gradients[node], precision)}"
        )
        final = last[node] == place
        steps.append(Step("backward", rule, arithmetic, node, source, position, *figured, final))
    found = {derivative(result, leaf): gradients.get(leaf, 0.0) for leaf in leaves}
    return [
        _worded(step, names, precision) for step in [*steps, Step("end", "Done", listing(found))]
    ]


def _worded(step: Step, names: dict[Value, str], precision: int) -> Step:
    if step.kind in ("start", "forward"):
        return replace(step, phase="Forward pass")
    reading = f"grad {text.number(step.new, precision)}{'' if step.final else ' so far'}"
    share = "the result itself: 1" * (step.kind == "seed")
    if step.source is not None:
        factors = " × ".join(text.factor(x, precision) for x in (step.local, step.upstream))
        product = f"{factors} = {text.number(step.local * step.upstream, precision)}"
        amount = product if step.kind == "backward" else "nothing, as it was not chosen"
        share = f"from {names[step.source]}: {amount}"
    reading *= step.kind in ("seed", "backward")
    return replace(step, phase="Backward pass", reading=reading, share=share)


_Event = tuple[Value, Value, int, tuple[float, float, float, float] | None]


def _sweep(order: Sequence[Value]) -> Iterator[_Event]:
    """Operand, user, position and (old, local, upstream, new) for each edge that is reached."""
    twins = graph.topological_order([copy.deepcopy(order[-1])])
    for twin in twins:
        twin.grad = graph.UNREACHED
    twins[-1].grad = 1.0
    for node, twin in zip(reversed(order), reversed(twins), strict=True):
        if twin.grad is not graph.UNREACHED:
            heard = _pass_back(twin)
            for position, operand in enumerate(graph.inputs(node)[0]):
                if operand is not None:
                    yield operand, node, position, heard.get(position)


def _pass_back(node: Value) -> dict[int, tuple[float, float, float, float]]:
    heard = {}

    def listen(node: Value, position: int, operand: Value, slope: float) -> None:
        previous = operand.grad
        graph.chain_rule(node, position, operand, slope)
        if operand.grad is not previous:  # else it was not chosen
            heard[position] = previous, slope, node.grad, operand.grad

    with quietly():
        graph.pass_back(node, listen)
    return heard
