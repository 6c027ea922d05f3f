"""Backpropagation: put the graph in order, then apply the chain rule from the result backwards."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .ops import add, dot, multiply

if TYPE_CHECKING:
    from .value import Value

# The gradient of a node that no sweep has reached. It reads as 0, but `is` tells it from a
# computed 0, which matters: 0 × inf is NaN, whereas nothing × inf is nothing.
UNREACHED = float("0")

_walking = threading.Lock()  # a walk marks nodes, and threads may share some, such as weights


def topological_order(roots: Iterable[Value], since: int = 0, walk: object = None) -> list[Value]:
    """The roots and all that they were computed from, each node after its operands.

    A node born before `since` is listed, but its history is not. Passing the same `walk` token
    again continues that walk, leaving out the nodes that it has already listed.
    """
    walk = walk or object()
    order: list[Value] = []
    stack: list[Any] = list(roots)[::-1]
    with _walking:
        while stack:
            node = stack.pop()
            if node is None:  # a marker: the node below it has had all its operands listed
                order.append(stack.pop())
            elif node._walk is not walk:
                node._walk = walk
                first, second = node._first, node._second
                if node._born < since:
                    order.append(node)
                elif type(first) is tuple:
                    stack += node, None
                    for operand in (first + second)[::-1]:
                        if operand is not None and operand._walk is not walk:
                            stack.append(operand)
                elif second is not None and second._walk is not walk:
                    stack += node, None, second
                    if first is not None and first._walk is not walk:
                        stack.append(first)
                elif first is not None and first._walk is not walk:
                    stack += node, None, first
                else:
                    order.append(node)
    return order


def inputs(node: Value) -> tuple[Sequence[Value | None], Sequence[float]]:
    """A node's operands, with None for each constant, and the numbers that they held then."""
    if type(node._first) is tuple:
        return node._first + node._second, node._first_data + node._second_data
    if node._second_data is not None:
        return (node._first, node._second), (node._first_data, node._second_data)
    return ((), ()) if node.op is None else ((node._first,), (node._first_data,))


def edges(node: Value, only: Container[Value] | None = None) -> list[tuple[int, Value, float]]:
    """The position, operand and local slope of each edge along which a node passes gradient."""
    if node.op is None:
        return []
    operands, numbers = inputs(node)
    if only is not None:
        operands = [operand if operand in only else None for operand in operands]
    found = node.op.slopes(node._data, numbers, operands)
    return [edge for edge in found if edge[2]] if node.op.chooses else found


def pass_back(node: Value, narrate: Callable[[int, float, float], None] | None = None) -> None:
    """The chain rule at one node: each operand gains its local slope × the node's gradient.

    After each edge, `narrate` hears its position, its slope and the operand's previous gradient.
    """
    for position, operand, slope in edges(node):
        previous = operand.grad
        operand.grad = previous + slope * node.grad
        if narrate:
            narrate(position, slope, previous)


def sweep(order: Sequence[Value], root: Value) -> None:
    """Add d root / d leaf to each leaf in `order`, and set it on each inner node."""
    for node in order:
        if node.op is not None:
            node.grad = UNREACHED
    root.grad += 1.0
    for node in reversed(order):
        gradient = node.grad
        if gradient is UNREACHED:
            continue
        op: Any = node.op
        first, second = node._first, node._second
        # Every branch does what pass_back(node) would. Spelling them out is several times faster.
        if op is add:
            if first is not None:
                first.grad = gradient if first.grad is UNREACHED else first.grad + gradient
            if second is not None:
                second.grad = gradient if second.grad is UNREACHED else second.grad + gradient
        elif op is multiply:
            if first is not None:
                first.grad += node._second_data * gradient
            if second is not None:
                second.grad += node._first_data * gradient
        elif op is dot:
            for operand, slope in zip(first + second, node._second_data + node._first_data):  # noqa: B905
                if operand is not None:
                    operand.grad += slope * gradient
        elif op is None:
            continue
        elif node._second_data is None:
            slope = op.partials[0](node._data, node._first_data)
            first.grad += slope * gradient
        elif type(first) is tuple or op.chooses:
            pass_back(node)
        else:
            if first is not None:
                slope = op.partials[0](node._data, node._first_data, node._second_data)
                first.grad += slope * gradient
            if second is not None:
                slope = op.partials[1](node._data, node._first_data, node._second_data)
                second.grad += slope * gradient
