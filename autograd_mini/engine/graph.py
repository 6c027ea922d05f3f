"""The graph: what a node remembers, the order of the nodes, and the chain rule run backwards."""

import itertools
import operator
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

from .floats import quiet_if_harmless
from .ops import Op

# The gradient of a node that nothing has reached. It reads as 0, but `is` tells it from a
# computed 0, which matters: 0 × inf is NaN, whereas nothing × inf is nothing.
UNREACHED = float("0")

clock = itertools.count()  # numbers the nodes as they are made, so operands come first
listeners: list[Callable[[Any], None]] = []  # hear of each new node, as the compiler does
_sweeping = threading.RLock()  # two threads' `+=` on a shared weight would lose one of the two
_blank = object.__new__  # makes an instance without running __init__


class Node:
    """A number, its gradient, and how it was made. `Value` adds the arithmetic."""

    __slots__ = ("_data", "_grad", "label", "op", "_born", "_left", "_right", "_a", "_b")
    _left: Any
    _right: Any
    _a: Any
    _b: Any

    def __init__(self, data: float, label: str | None = None) -> None:
        """A leaf: a number that was given, not computed."""
        self._data, self._grad, self.label, self._born = data, UNREACHED, label, next(clock)
        self.op: Op | None = None
        self._left = self._a = ()
        self._right = self._b = None

    @classmethod
    def _record(
        cls, op: Op, data: Any, left: Any, a: Any, right: Any = None, b: Any = None
    ) -> Self:
        """A new node, which says that `op` gave `data`.

        For x + y and the like, the operands are `left` and `right`, with numbers `a` and `b`. That
        saves making tuples. Otherwise `left` and `a` are tuples of them all, and `b` is None.
        """
        node = _blank(cls)
        node._data, node.op = data, op
        node._grad, node.label = UNREACHED, None
        node._left, node._a = left, a
        node._right, node._b = right, b
        node._born = next(clock)
        if listeners:
            for listener in listeners[:]:
                listener(node)
        return node


AnyNode = TypeVar("AnyNode", bound=Node)


def inputs(node: Node) -> tuple[Sequence[Any], Sequence[float]]:
    """A node's operands, with None for each constant, and the numbers that they held at the time.

    For x * 3 at x = 2, that is (x, None) and (2.0, 3.0), whatever x.data becomes later.
    """
    if node._b is None:
        return node._left, node._a
    return (node._left, node._right), (node._a, node._b)


def topological_order(
    roots: Iterable[AnyNode], since: int = 0, seen: set[Any] | None = None
) -> list[AnyNode]:
    """The roots and all that they were computed from, oldest first: each after its operands.

    A node born before `since` is listed, but its history is not. Nodes in `seen` are left out.
    """
    seen = set() if seen is None else seen
    seen.add(None)  # which stands for a constant
    found, waiting = [], list(roots)  # a stack of our own, as recursion would limit the depth
    while waiting:
        node = waiting.pop()
        while node not in seen:
            seen.add(node)
            found.append(node)
            if node._born < since:
                break
            if node._b is None:
                waiting += () if seen.issuperset(node._left) else node._left
                break
            waiting.append(node._left)  # go on to one operand, and come back for the other
            node = node._right
    return sorted(found, key=operator.attrgetter("_born"))


def chain_rule(node: Any, position: int, operand: Node, slope: float) -> None:
    """The operand gains the local slope × the node's gradient."""
    if slope or not node.op.chooses:
        operand._grad += slope * node._grad


def pass_back(node: Any, along: Callable[[Any, int, Any, Any], None] = chain_rule) -> None:
    """Look up the node's slope by each operand that is not a constant, and apply the chain rule.

    To watch or replace that rule, pass another function as `along`.
    """
    if (op := node.op) is None:
        return
    y, rules = node._data, op.partials
    if node._b is not None:  # x + y and the like
        if node._left is not None:
            along(node, 0, node._left, rules[0](y, node._a, node._b))
        if node._right is not None:
            along(node, 1, node._right, rules[1](y, node._a, node._b))
    elif type(rules) is tuple:  # a rule for each operand
        for position, operand in enumerate(node._left):
            if operand is not None:
                along(node, position, operand, rules[position](y, *node._a))
    else:  # one rule that lists every slope
        slopes = rules(y, *node._a)
        for position, operand in enumerate(node._left):
            if operand is not None:
                along(node, position, operand, slopes[position])


@quiet_if_harmless  # sqrt(relu(x)) at -1 has an infinite slope, which reaches no leaf
def sweep(order: Sequence[Node], root: Node) -> None:
    """Add d root / d leaf to each leaf in `order`, and set it on each inner node."""
    with _sweeping:
        for node in order:
            if node.op is not None:  # clear what an earlier sweep left in an inner node
                node._grad = UNREACHED
            elif node._grad is UNREACHED:  # a leaf gets a real 0, even behind a flat relu
                node._grad = 0.0
        root._grad += 1.0
        for node in reversed(order):  # youngest first, so a node has heard from all that use it
            if node.op is not None and node._grad is not UNREACHED:
                pass_back(node)
