"""A local derivative in symbols, found by running the table's own rule on stand-ins."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine import careful, graph, ops
from ..engine.floats import quietly
from ..engine.value import Value, number_in
from . import text

# Rows that exist only to keep every digit, as a textbook writes them. `m` supplies the functions.
TEXTBOOK: dict[str, Callable[..., Any]] = {
    "sigmoid_slope": lambda m, x: m.sigmoid(x) * (1 - m.sigmoid(x)),
    "tanh_slope": lambda m, x: 1 - m.tanh(x) ** 2,
    "scaled_power": lambda m, scale, a, b, shift: scale * a ** (b - shift),
}
_LONGEST = 40  # symbols in a rule worth reading
_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly each binds
_BINDING = {
    ops.add: _SUM, ops.subtract: _SUM, ops.multiply: _PRODUCT, ops.divide: _PRODUCT,
    ops.negate: _PRODUCT, careful.power: _POWER,
}  # fmt: skip

Tree = str | float | tuple[Any, ...]  # a name, a constant, or an operation and its operands


def local_derivative(
    node: Value, position: int, slope: float, names: Mapping[Value, str], precision: int
) -> str:
    """What follows ∂node/∂operand: "= y(1 − y) ≈ 0.197", or at a kink, "= 1, as a > b"."""
    tree, compared = _Rule(node, names).at(position)
    number = text.equals(slope, precision)
    if not isinstance(tree, float):
        number = f"{text.relation(_ends(tree), precision)} {_written(tree, precision)[0]} {number}"
    return number + ("" if isinstance(tree, tuple) else _reason(compared, precision))


def reason(node: Value, position: int, names: Mapping[Value, str], precision: int) -> str:
    """Why a choice went as it did: ", as a < b"."""
    return _reason(_Rule(node, names).at(position)[1], precision)


class _StandIn(Value):
    """An operand that notes what it is compared with, since a rule's result does not show that."""

    name: str | float
    compared: dict[tuple[Any, Any], str]

    def _compare(self, other: Any) -> tuple[float, float]:
        a, b = self._data, number_in(other)
        name = other.name if isinstance(other, _StandIn) else b
        named = isinstance(self.name, str) or isinstance(name, str)
        if named and name != self.name and (name, self.name) not in self.compared:
            self.compared[self.name, name] = "<" if a < b else ">" if a > b else "=" * (a == b)
        return a, b

    __hash__ = Value.__hash__


def _noting(relation: str) -> Callable[[_StandIn, Any], Any]:
    return lambda self, other: getattr(float, relation)(*self._compare(other))


for _relation in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    setattr(_StandIn, _relation, _noting(_relation))


class _Rule:
    def __init__(self, node: Value, names: Mapping[Value, str]) -> None:
        self.compared: dict[tuple[Any, Any], str] = {}
        self.op: Any = node.op
        self.y = self._stand_in(names[node], node._data)
        self.xs = list(map(self._stand_in, text.operands(node, names), graph.inputs(node)[1]))
        self.itself = self.op, *[x.name for x in self.xs]

    def _stand_in(self, name: str | float, number: float) -> _StandIn:
        stand_in = _StandIn(number)
        stand_in.name, stand_in.compared = name, self.compared
        return stand_in

    def at(self, position: int) -> tuple[Tree, dict[tuple[Any, Any], str]]:
        """The rule for one operand, and the comparisons that it rests on."""
        if self.op is careful.logsumexp:  # its own rule goes the long way round, to avoid overflow
            return (ops.exp, (ops.subtract, self.xs[position].name, self.y.name)), {}
        rules = self.op.partials
        with quietly():
            if isinstance(rules, tuple):
                slope = rules[position](self.y, *self.xs)
            else:
                slope = rules(self.y, *self.xs)[position]
            if isinstance(slope, Value) and _size(slope) > _LONGEST:
                return 0.0, {}
            return self._tree(slope), self.compared

    def _tree(self, value: Any) -> Tree:
        if isinstance(value, _StandIn):
            return value.name
        if not isinstance(value, Value) or value.op is None:
            return number_in(value)
        if value.op.name in TEXTBOOK and value.op in ops.TABLE.values():
            operands = [x if isinstance(x, Value) else Value(x) for x in value.operands]
            return self._tree(TEXTBOOK[value.op.name](ops, *operands))
        tree = _tidied(value.op, *map(self._tree, value.operands))
        return self.y.name if tree == self.itself else tree


def _size(root: Value) -> int:
    """The symbols in a formula, where work that is used twice is written twice."""
    sizes: dict[Value | None, int] = {None: 1}
    for node in graph.topological_order([root]):
        sizes[node] = 1 + sum(sizes[operand] for operand in graph.inputs(node)[0])
    return sizes[root]


def _tidied(op: ops.Op, *xs: Tree) -> Tree:
    """2 × x ^ (2 − 1) as 2 × x."""
    if op in (ops.add, ops.subtract, ops.negate) and all(isinstance(x, float) for x in xs):
        return float(op.value(*xs))
    if op is ops.multiply and (0.0 in xs or 1.0 in xs):
        return 0.0 if 0.0 in xs else xs[xs[0] == 1]
    if (op, xs[-1]) in [(ops.subtract, 0.0), (careful.power, 1.0)]:
        return xs[0]
    if op is careful.where and isinstance(xs[0], float):
        return xs[1] if xs[0] else xs[2]
    return 1.0 if (op, xs[-1]) == (careful.power, 0.0) else (op, *xs)


def _ends(tree: Tree) -> list[str | float]:
    return [end for x in tree[1:] for end in _ends(x)] if isinstance(tree, tuple) else [tree]


def _written(tree: Tree, precision: int) -> tuple[str, int]:
    """The text, and how tightly it holds together."""
    if isinstance(tree, str):
        return text.term(tree, precision), _ATOM
    if not isinstance(tree, tuple):
        return text.number(tree, precision), _PRODUCT if tree < 0 else _ATOM
    op, *xs = tree

    def operand(x: Tree, least: int, first: bool = False) -> str:
        written, binding = _written(x, precision)
        return written if binding >= least and (first or written[0] != "−") else f"({written})"

    if op is careful.power and xs[1] in (2.0, 3.0):
        return operand(xs[0], _ATOM) + "²³"[xs[1] == 3], _POWER
    if op is ops.negate:
        return "−" + operand(xs[0], _PRODUCT), _PRODUCT
    if op in _BINDING:
        binding = _BINDING[op]
        left = operand(xs[0], binding + (op is careful.power), first=True)
        right = operand(xs[1], binding + (op not in (ops.add, ops.multiply)))
        side_by_side = op is ops.multiply and len(left) == 1 and right.startswith("(1 ")
        return left + right if side_by_side else op.symbol.format(left, right), binding
    terms: Sequence[str | float] = [
        _written(x, precision)[0] if isinstance(x, tuple) else x for x in xs
    ]
    written = " ".join(text.formula(op, terms, precision, whole=True))
    return written, _SUM if op.symbol or op in (ops.sum, ops.dot) else _ATOM


def _reason(compared: Mapping[tuple[Any, Any], str], precision: int) -> str:
    facts = [
        f" {sign} ".join(x if isinstance(x, str) else text.number(x, precision) for x in pair)
        for pair, sign in compared.items()
        if sign
    ]
    return f", as {' and '.join(facts)}" if facts else ""
