"""Turn a graph into a scene."""

import warnings

from .. import graph
from . import text
from .flat import Flat
from .scene import Arrow, Box, Scene


def describe(flat: Flat, precision: int) -> Scene:
    names = text.distinct_names(node.label for node in flat.nodes)
    boxes, arrows = {}, []
    for index, node in enumerate(flat.nodes):
        box = boxes[index] = Box(flat.role(index), names[index], text.number(node._data, precision))
        box.fault = flat.faults.get(index, "")
        if flat.swept and node.grad is not graph.UNREACHED:
            box.gradient = f"grad {text.number(node.grad, precision)}"
        if node.op is None:
            continue
        operands, numbers = graph.inputs(node)
        written = [
            n if x is None else names[flat.place[x]] for x, n in zip(operands, numbers, strict=True)
        ]
        box.formula = text.formula(node.op, written, precision)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            slopes = {position: slope for position, _, slope in graph.edges(node)}
        for position, x in enumerate(operands):
            if x is not None:
                label = (
                    f"× {text.number(slopes[position], precision)}"
                    if position in slopes
                    else "not chosen"
                )
                arrows.append(Arrow(flat.place[x], index, position, label, position not in slopes))
    return Scene(boxes, arrows)
