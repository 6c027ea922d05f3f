"""Copy a graph of someone else's Value class into our own, and find its first wrong gradient.

A node is anything with `.data`, `.grad`, and `._prev` or `._children`. It is only read, and none
of its methods is called.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...engine import careful, graph, ops
from ...engine.edges import edges
from ...engine.floats import is_real, quietly, to_float
from ...engine.value import Value
from .. import text
from .readings import children, name_of, readings

UNKNOWN = float("nan")  # a local derivative that cannot be told. Test for it with `is`.

Slopes = dict[Value, float]  # by operand, with the edges of a repeated one added up


@dataclass
class Mirror:
    roots: list[Value]
    values: dict[int, Value]  # by the id of the node that each stands for
    wrong: tuple[Value, float] | None = None  # the first wrong gradient, and what it should be
    notes: list[str] = field(default_factory=list)


def is_node(item: Any) -> bool:
    return not isinstance(item, (Value, type)) and (
        hasattr(item, "data") and (hasattr(item, "_prev") or hasattr(item, "_children"))
    )


def read(roots: Sequence[Any]) -> Mirror:
    """The same graph as our Values, with the labels, values and gradients of the original."""
    with quietly():
        return _Reader(roots).mirror()


@dataclass
class _Node:
    """A foreign node as a leaf of ours, and what is known about how it was made."""

    leaf: Value
    name: str
    operands: list[Any]  # other nodes' leaves, and constants
    readings: list[Value]
    claimed: Slopes  # by the class itself, whether or not they are right
    certain: bool = False  # the first reading's slopes are the only ones that it could have


class _Reader:
    def __init__(self, roots: Sequence[Any]) -> None:
        self.roots = roots
        self.leaves: dict[int, Value] = {}
        self.nodes = [self._node(node) for node in _in_order(roots)]
        self.users: dict[Value, list[_Node]] = defaultdict(list)
        for node in self.nodes:
            for operand in dict.fromkeys(x for x in node.operands if isinstance(x, Value)):
                self.users[operand].append(node)
        results = [node.leaf for node in self.nodes if node.leaf not in self.users]
        self.swept = any(result.grad for result in results)
        # Any other gradients are those of a larger graph, or of several, which we cannot see.
        self.checkable = len(results) == 1 and results[0].grad == 1

    def _node(self, node: Any) -> _Node:
        leaf = Value(_number(node, "data"), getattr(node, "label", None) or None)
        leaf.grad = _number(node, "grad")
        self.leaves[id(node)] = leaf
        xs = [self.leaves[id(x)] if is_node(x) else to_float(x) for x in operands(node)]
        if not any(isinstance(x, Value) for x in xs):
            return _Node(leaf, "", [], [], {})
        ordered = isinstance(children(node), Sequence)
        stated = getattr(node, "_local_grads", ()) if ordered else ()
        claimed = _added(zip(xs, stated, strict=True)) if len(stated) == len(xs) else {}
        found = readings(node, leaf._data, xs, ordered)
        certain = bool(found) and not _at_kink(found[0])
        certain = certain and all(_agree(_slopes(x), _slopes(found[0])) for x in found[1:])
        # With no name to go by, any change to x.data could pass for x × some constant.
        if certain and not name_of(node) and len(found[0].operands) > len(xs):
            certain = found[0].op is careful.power or found[0].operands[0] is found[0].operands[1]
        return _Node(leaf, name_of(node), xs, found, claimed, certain)

    def mirror(self) -> Mirror:
        if self.checkable:
            self._find_claims()
        twins: dict[Value, Value] = {}
        for node in self.nodes:
            self._choose(node)
            twin = twins[node.leaf] = self._twin(node, twins)
            twin.data, twin.label = node.leaf._data, node.leaf.label
            twin.grad = node.leaf.grad if self.swept else graph.UNREACHED
        values = {key: twins[leaf] for key, leaf in self.leaves.items()}
        mirror = Mirror([values[id(root)] for root in self.roots], values)
        untold = [node for node in self.nodes if node.operands and not node.readings]
        if untold:
            mirror.notes.append(
                f"Not checked: {text.count(len(untold), 'operation')} that could not be told from "
                "the numbers, as when .data has changed since."
            )
        if self.checkable and (wrong := self._first_wrong()):
            mirror.wrong = twins[wrong[0]], wrong[1]
        elif self.swept and not self.checkable:
            mirror.notes.append("Gradients are checked only when the one result has grad 1.")
        elif not self.swept:
            mirror.notes.append(
                "The result's grad is 0: backward() has not run, or does not set it to 1."
            )
        return mirror

    def _find_claims(self) -> None:
        """Work out from its gradients the slope that the class used, where only one is in doubt."""
        for operand, users in self.users.items():
            doubtful = [user for user in users if not user.certain and operand not in user.claimed]
            if len(doubtful) == 1 and doubtful[0].leaf.grad:
                [node] = doubtful
                rest = sum(
                    (user.claimed or _slopes(user.readings[0])).get(operand, 0.0) * user.leaf.grad
                    for user in users
                    if user is not node
                )
                node.claimed[operand] = (operand.grad - rest) / node.leaf.grad

    def _choose(self, node: _Node) -> None:
        """Where the numbers allow several readings, give the class the benefit of the doubt."""
        if node.certain or not node.readings:
            return
        agreed = [x for x in node.readings if _agree(node.claimed, _slopes(x))]
        if node.name:
            # If every reading is contradicted, the class is wrong whichever it meant.
            node.certain = not agreed and not _at_kink(node.readings[0])
            node.readings = agreed or node.readings
        else:
            alike = all(_agree(_slopes(x), _slopes(agreed[0])) for x in agreed)
            node.readings = agreed if alike else []

    def _twin(self, node: _Node, twins: Mapping[Value, Value]) -> Value:
        if not node.operands:
            return Value(node.leaf._data)
        op: Any
        if node.readings:
            op, xs = node.readings[0].op, node.readings[0].operands
        else:
            op, xs = _untold(node), tuple(node.operands)
        twin: Value = op(*[twins[x] if isinstance(x, Value) else x for x in xs])
        return twin

    def _first_wrong(self) -> tuple[Value, float] | None:
        """Going back from the result, the first gradient that does not follow from its users'."""
        for node in reversed(self.nodes[:-1]):
            leaf, right, slack = node.leaf, 0.0, 0.0
            for user in self.users[leaf]:
                if upstream := user.leaf.grad:
                    slopes = _slopes(user.readings[0]) if user.certain else user.claimed
                    slope = slopes.get(leaf, 0.0 if user.certain else UNKNOWN)
                    right += slope * upstream
                    # 1 - y² has lost every digit by tanh(20), and is not wrong for that.
                    slack += (1e-5 * abs(slope) + 1e-7) * abs(upstream)
            if math.isfinite(right) and not abs(leaf.grad - right) <= slack:
                return leaf, right
        return None


def _untold(node: _Node) -> ops.Op:
    """A row for one node, with whatever slopes its class claims."""

    def slopes(y: Any, *xs: Any) -> list[float]:
        shares = node.operands
        return [
            node.claimed[x] / sum(x is other for other in shares) if x in node.claimed else UNKNOWN
            for x in shares
        ]

    name = node.name if node.name.isidentifier() else f"‘{node.name}’" if node.name else "f"
    return ops.Op(name, lambda *xs: node.leaf._data, slopes)


def _in_order(roots: Sequence[Any]) -> list[Any]:
    """Each node after its operands. Nodes are known by id, since a class may redefine ==."""
    order: list[Any] = []
    listed: dict[int, bool] = {}  # False while its operands are being listed
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, returning = stack.pop()
        if returning:
            listed[id(node)] = True
            order.append(node)
        elif id(node) not in listed:
            listed[id(node)] = False
            stack += [(node, True), *[(x, False) for x in operands(node)[::-1] if is_node(x)]]
        elif not listed[id(node)]:
            raise ValueError(
                f"a {type(node).__name__} is among its own operands. An operation, even +=, must "
                "make a new node and leave its operands as they were."
            )
    return order


def operands(node: Any) -> list[Any]:
    """What a node was computed from."""
    found = children(node)
    if not isinstance(found, Iterable) or not all(is_node(x) or is_real(x) for x in found):
        raise TypeError(
            f"a {type(node).__name__}'s _prev or _children must be a set, tuple or list of nodes "
            f"like itself, got {found!r:.60}"
        )
    if isinstance(found, Sequence):
        return list(found)
    # A set's order changes from run to run, and the picture should not.
    return sorted(found, key=_rank)


def _rank(node: Any) -> tuple[Any, ...]:
    label = str(getattr(node, "label", None) or "")
    return not children(node), not label, label, name_of(node), repr(getattr(node, "data", node))


def _number(node: Any, attribute: str) -> float:
    number = getattr(node, attribute, None)
    if attribute == "grad" and (number is None or is_node(number)):  # a graph, for higher orders
        return 0.0 if number is None else _number(number, "data")
    if not is_real(number):
        raise TypeError(
            f"the .{attribute} of a {type(node).__name__} must be one real number, "
            f"got {type(number).__name__} {number!r:.60}"
        )
    return to_float(number)


def _added(pairs: Iterable[tuple[Any, Any]]) -> Slopes:
    slopes: Slopes = {}
    for operand, slope in pairs:
        if isinstance(operand, Value) and is_real(slope):
            slopes[operand] = slopes.get(operand, 0.0) + to_float(slope)
    return slopes


def _slopes(reading: Value) -> Slopes:
    unchosen = [(x, 0.0) for x in reading.operands]
    return _added(unchosen + [edge[1:] for edge in edges(reading)])


def _agree(these: Slopes, those: Slopes) -> bool:
    return all(
        math.isclose(slope, those.get(operand, 0.0), rel_tol=1e-5, abs_tol=1e-7)
        for operand, slope in these.items()
    )


def _at_kink(reading: Value) -> bool:
    """Where there is no derivative, so that any choice of slope is as right as ours."""
    numbers = graph.inputs(reading)[1]
    if reading.op in (careful.maximum, careful.minimum):
        return numbers[0] == numbers[1]
    return reading.op in (ops.relu, careful.leaky_relu, careful.absolute) and numbers[0] == 0
