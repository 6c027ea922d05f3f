"""Cut a deep network's graph into stages: each product with weights, and the work in between.

A node's level is the most such products on any path to it. Unlike its depth, that is the same at
every position of a sequence, however many others the position attends to.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...engine import careful, graph, ops
from ...engine.sums import fused
from .. import text
from .cases import ARITHMETIC, SUMS
from .numbered import Flat

# A level, and the name of its weights; or None for the work that follows them.
Stage = tuple[int, str | None]
_FEWEST_WEIGHTS = 8
_IN_SOFTMAX = {ops.exp, careful.exp_difference, careful.maximum, careful.where}
_UNUSED, _SHARED = (-1, "unused"), (-1, "shared")


def find_stages(flat: Flat) -> tuple[list[int], dict[int, list[str]]] | None:
    """The last node of each node's box, and each box's title, if this looks like a network."""
    nodes = flat.nodes
    if flat.operands.count(()) < _FEWEST_WEIGHTS:  # which spares a long chain the search
        return None
    recipes = fused([nodes[root] for root in flat.roots])
    stages: dict[Any, Stage] = {}
    work: dict[Stage, list[Any]] = defaultdict(list)
    for node, op, operands, _ in recipes:
        if op is None:
            continue
        stage: Stage = max([stages[x][0] for x in operands if x in stages], default=0), None
        if op is ops.dot and (weights := _weights(operands)):
            tables = [_family(flat, flat.place[weights[end]]) for end in (0, -1)]
            stage = stage[0] + 1, ", ".join(dict.fromkeys(filter(None, tables)))
        elif op in (ops.add, ops.sum):  # a bias or a skip link goes with the product that it joins
            earlier = [stages[x] for x in operands if x in stages]
            stage = next((x for x in earlier if x[0] == stage[0] and x[1] is not None), stage)
        stages[node] = stage
        work[stage].append((node, op, operands))
    if not _is_network(work):
        return None

    # What is only part of a sum goes with that sum, and so does a leaf that one stage uses.
    boxes: list[Any] = [_UNUSED] * len(nodes)
    for index in reversed(range(len(nodes))):
        box = boxes[index] = stages.get(nodes[index], boxes[index])
        for x in flat.operands[index]:
            boxes[x] = box if boxes[x] in (_UNUSED, box) else _SHARED
    for index, box in enumerate(boxes):
        if not flat.operands[index] and (box[0] <= 0 or flat.role(index) == "result"):
            boxes[index] = flat.role(index), _family(flat, index)
        elif flat.roots == {index}:
            boxes[index] = None
    last = {box: index for index, box in enumerate(boxes)}
    titles = {last[x]: _title(x[1], steps) for x, steps in work.items() if x in last}
    titles |= {last[x]: [x[1]] for x in last.keys() - work.keys() if x and x[1]}
    return [last[box] for box in boxes], titles


def _is_network(work: dict[Stage, list[Any]]) -> bool:
    """Whether products with weights are much of the work, and come several to a stage."""
    layers = [steps for stage, steps in work.items() if stage[1] is not None]
    dots = [xs for steps in layers for _, op, xs in steps if op is ops.dot]
    edges = sum(len(xs) for steps in work.values() for _, _, xs in steps)
    return 4 * sum(map(len, dots)) > edges and len(dots) >= 4 * len(layers)


def _weights(operands: Sequence[Any]) -> Sequence[Any]:
    """The side of a dot that is all leaves. There is none in x · x, which is a length."""
    half = len(operands) // 2
    sides = [] if operands[0] is operands[half] else [operands[:half], operands[half:]]
    return next((xs for xs in sides if all(x is not None and not x.op for x in xs)), ())


def _family(flat: Flat, index: int) -> str:
    """The table that a leaf is in: "query" for query[3][2]."""
    part, label = flat.part(index), flat.label(index)
    table = re.fullmatch(r"(.+?)(\[\d+\])+", str(label))
    return text.visible(part.layer if part and part.layer else table[1] if table else "")


def _title(weights: str | None, steps: list[Any]) -> list[str]:
    if weights is not None:
        sizes = sorted({len(xs) // 2 for _, op, xs in steps if op is ops.dot})
        dots = text.count(sum(op is ops.dot for _, op, _ in steps), "dot product")
        return [weights or "weights", f"{dots} of {text.span(sizes, 3)}"]
    tally = Counter(op for _, op, _ in steps)
    names = list(dict.fromkeys(_idioms(steps)))[:4] or [text.visible(op) for op in tally][:3]
    return [", ".join(names), *text.tallied(tally)]


def _idioms(steps: list[Any]) -> Iterator[str]:
    """The functions that a stage applies, and the usual patterns among its arithmetic."""
    uses = Counter(x for _, _, operands in steps for x in operands)
    shares = {node for node, _, _ in steps if _is_share(node)}
    attends = any(op is ops.dot and not shares.isdisjoint(xs) for _, op, xs in steps)
    for node, op, _ in steps:
        root = op is ops.sqrt or (op is careful.power and graph.inputs(node)[1][1] in (0.5, -0.5))
        if node in shares:
            yield "attention" if attends else "softmax"
        elif root and uses[node] > 1:
            yield "normalise"
        elif op not in ARITHMETIC and not (shares and op in _IN_SOFTMAX):
            yield text.visible(op)


def _is_share(node: Any) -> bool:
    """exp(x) / total, which an engine with no division writes as exp(x) × total ** −1."""
    if node.op not in (ops.divide, ops.multiply) or not all(
        x is not None for x in graph.inputs(node)[0]
    ):
        return False
    top, total = graph.inputs(node)[0]
    if node.op is ops.multiply:
        if total.op is not careful.power or graph.inputs(total)[1][1] != -1:
            return False
        total = graph.inputs(total)[0][0]
    return top.op in (ops.exp, careful.exp_difference) and total is not None and total.op in SUMS
