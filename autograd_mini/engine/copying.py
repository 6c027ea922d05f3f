"""Pickling, deep copying and freeing of graphs of any depth.

Pickle and deepcopy recurse into whatever they have not met yet. So each node hands over its history
first, oldest first, and by the time a node's operands come up they have all been met.
"""

import copyreg
import sys
import threading
import weakref
from typing import Any, cast

from . import ops
from .graph import UNREACHED, Node, inputs, topological_order
from .value import Value


class _Met:
    """The nodes that one pickle or copy has listed. Its memo keeps this alive until it ends."""

    def __init__(self) -> None:
        self.nodes: set[Any] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ()


class _Pass(threading.local):
    """Starts a new `_Met` for each pickle or copy, which reduces this object only once.

    Sharing it keeps a list of related nodes from listing their common history many times.
    """

    met: Any

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        self.met = weakref.proxy(met := _Met())
        return list, ([met],)


_pass = _Pass()


class _History:
    """Puts off the walk until `_pass` has been reduced."""

    def __init__(self, node: Value) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (topological_order([self.node], seen=_pass.met.nodes)[:-1],)


def _reduce_value(node: Value, protocol: Any) -> tuple[Any, ...]:
    history = None if node.op is None else (_pass, _History(node))
    gradient = None if node._grad is UNREACHED else node._grad
    made = history, type(node), node._data, node.label, gradient, node.op, *inputs(node)
    if type(node) is Value:
        return _rebuild, made
    attributes, slots = cast(Any, node.__getstate__())
    return _rebuild, made, (attributes, {k: v for k, v in slots.items() if k not in Node.__slots__})


def _rebuild(
    history: object, kind: type[Value], data: float, label: str, grad: Any, op: Any, *given: Any
) -> Value:
    node = kind._record(op, data, *given)
    node.label, node.grad = label, grad
    return node


def _reduce_op(op: ops.Op) -> tuple[Any, ...]:
    if ops.TABLE.get(op.name) is op:
        return _row, (op.name,)
    return ops.Op, (op.name, op.value, op.partials, op.symbol, op.chooses)


def _row(name: str) -> ops.Op:
    return ops.TABLE[name]


_dying: list[Any] = []


def _free(node: Value) -> None:
    """Let go of a dying node's operands in a loop, run by the first node to die."""
    outermost = not _dying
    # The None keeps the list from looking idle while the operands above it are freed.
    _dying.extend([None, *inputs(node)[0]] if hasattr(node, "op") else [])
    Node.__init__(node, 0.0)
    while outermost and _dying:
        _dying.pop()


# CPython frees deep structures without recursing, but in a browser it overflows the JavaScript
# stack at a depth of a few thousand, which kills the interpreter.
if sys.platform == "emscripten":
    Value.__del__ = _free

Value.__reduce_ex__ = _reduce_value  # type: ignore[method-assign, assignment]
copyreg.pickle(ops.Op, _reduce_op)
