"""Pickling, deep copying and freeing of graphs of any depth.

Pickle and deepcopy recurse into whatever they have not met yet. So each node hands over its history
first, oldest first, and by the time a node's operands come up they have all been met.
"""

import copyreg
import sys
import threading
from typing import Any

from . import ops
from .graph import UNREACHED, topological_order
from .value import Value, observer


class _Pass(threading.local):
    """Starts a new walk for each pickle or copy, which reduces this object only once.

    Sharing one walk keeps a list of related nodes from listing their common history many times.
    """

    walk: object = None

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        self.walk = object()
        return list, ()


_pass = _Pass()


class _History:
    """Puts off the walk until `_pass` has been reduced."""

    def __init__(self, node: Value) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (topological_order([self.node], walk=_pass.walk)[:-1],)


def _reduce_value(node: Value) -> tuple[Any, ...]:
    if watching := observer.get():
        watching.refuse("copying a Value")
    history = None if node.op is None else (_pass, _History(node))
    gradient = None if node.grad is UNREACHED else node.grad
    record = (node.op, node._first, node._first_data, node._second, node._second_data)
    return _rebuild, (history, node._data, node.label, gradient, *record)


def _rebuild(history: object, data: float, label: str, grad: float | None, *record: Any) -> Value:
    node = Value(data, label)
    node.op, node._first, node._first_data, node._second, node._second_data = record
    if grad is not None:
        node.grad = grad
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
    _dying.extend([None, getattr(node, "_first", None), getattr(node, "_second", None)])
    node._first = node._second = None
    while outermost and _dying:
        _dying.pop()


# CPython frees deep structures without recursing, but in a browser it overflows the JavaScript
# stack at a depth of a few thousand, which kills the interpreter.
if sys.platform == "emscripten":
    Value.__del__ = _free

copyreg.pickle(Value, _reduce_value)
copyreg.pickle(ops.Op, _reduce_op)
