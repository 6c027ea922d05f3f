"""The local slopes that `pass_back` would use at a node, as a list."""

from collections.abc import Container
from typing import Any

from .graph import Node, inputs, pass_back


def edges(node: Node, only: Container[Any] | None = None) -> list[tuple[int, Any, float]]:
    """The position, operand and slope of each edge that passes gradient, to `only` some nodes."""
    if node.op is None:
        return []
    chooses, found = node.op.chooses, []
    if only is not None:  # the other operands count as constants, so their slopes cannot warn
        operands, numbers = inputs(node)
        wanted = [operand if operand in only else None for operand in operands]
        node = Node._record(node.op, node._data, wanted, numbers)
    pass_back(node, lambda _, *edge: found.append(edge))
    return [edge for edge in found if edge[2]] if chooses else found
