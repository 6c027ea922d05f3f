"""Value: a number that remembers how it was computed."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from math import isfinite
from typing import Any

from . import floats, graph, ops
from .graph import UNREACHED
from .ops import Op

# Whoever needs to hear when a number leaves the graph, as the compiler does while it traces.
observer: ContextVar[Any] = ContextVar("observer", default=None)

_new = object.__new__
_now = 0
_ticking = threading.Lock()


def tick() -> int:
    """Advance the clock that dates nodes, so that later ones can be told from all before them."""
    global _now
    with _ticking:
        _now += 1
        return _now


def _unary(op: Op) -> Callable[[Value], Value]:
    def method(self: Value) -> Value:
        return node(op, op.evaluate((self._data,)), self, self._data, None, None)

    method.__qualname__ = f"Value.{op}"  # for error messages and help()
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Value | float], Value]:
    compute = op.value  # none of the operators' rows raises

    def method(self: Value, other: Any) -> Any:
        if type(other) is Value:
            number = other._data
        elif type(other) is float:
            other, number = None, other
        elif isinstance(other, Value):
            number = other._data
        elif type(other) is int or floats.is_real(other):
            other, number = None, floats.to_float(other)
        else:
            return NotImplemented
        # Most of any graph is made here, so this spells out evaluate() and node() to save calls.
        result = _new(Value)
        if reflected:
            result._first, result._second = other, self
            a, b = number, self._data
        else:
            result._first, result._second = self, other
            a, b = self._data, number
        result._first_data, result._second_data = a, b
        result._data = data = compute(a, b)
        result.op = op
        result.grad = UNREACHED
        result.label = result._walk = None
        result._born = _now
        if not isfinite(data):
            floats.report(op.name, (a, b), data)
        return result

    return method


def _comparison(relation: Callable[[float, float], bool]) -> Callable[[Value, object], bool]:
    def method(self: Value, other: Any) -> Any:
        if not isinstance(other, Value) and not floats.is_real(other):
            return NotImplemented
        if watching := observer.get():
            return watching.compare(relation, self, other)
        return relation(self._data, number_in(other))

    return method


class Value:
    """A float that records the operations done to it, so that `backward()` can differentiate them.

    >>> x = Value(3.0, label="x")
    >>> (x * x + 1).backward()
    >>> x
    Value(data=3.0, grad=6.0, label='x')
    """

    # A node is one object. It holds its operands (None for a constant) and the numbers that they
    # had at the time. Where there can be more than two, each of those slots holds a tuple.
    __slots__ = (
        "_data", "grad", "label", "op",
        "_first", "_first_data", "_second", "_second_data", "_born", "_walk",
    )  # fmt: skip
    _first: Any
    _first_data: Any
    _second: Any
    _second_data: Any
    _walk: object

    def __init__(self, data: float, label: str | None = None) -> None:
        if isinstance(data, Value):
            raise TypeError("this is already a Value: use it as it is, or copy it with .detach()")
        self._data = data if type(data) is float else floats.to_float(data)
        self.grad = UNREACHED
        self.label = label
        self.op: Op | None = None
        self._first = self._first_data = self._second = self._second_data = self._walk = None
        self._born = _now

    @property
    def data(self) -> float:
        if watching := observer.get():
            watching.refuse("reading .data")
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        if watching := observer.get():
            watching.refuse("setting .data")
        self._data = number if type(number) is float else floats.to_float(number)

    @property
    def operands(self) -> tuple[Value | float, ...]:
        """What this was computed from, in the order written. Constants appear as floats."""
        pairs = zip(*graph.inputs(self), strict=True)
        return tuple([number if operand is None else operand for operand, number in pairs])

    def backward(self) -> None:
        """Add d self / d leaf to every leaf's `.grad`, and set `.grad` on the nodes between."""
        if watching := observer.get():
            watching.refuse("backward()")
        graph.sweep(graph.topological_order([self]), self)

    def named(self, label: str) -> Value:
        """Label this Value for pictures, and return it."""
        self.label = label
        return self

    def detach(self) -> Value:
        """The same number as a new leaf, through which no gradient flows back."""
        watching = observer.get()
        return watching.detach(self) if watching else Value(self._data, self.label)

    __add__, __radd__ = _binary(ops.add), _binary(ops.add, True)
    __mul__, __rmul__ = _binary(ops.multiply), _binary(ops.multiply, True)
    __sub__, __rsub__ = _binary(ops.subtract), _binary(ops.subtract, True)
    __truediv__, __rtruediv__ = _binary(ops.divide), _binary(ops.divide, True)
    __pow__, __rpow__ = _binary(ops.power), _binary(ops.power, True)
    __neg__, __abs__ = _unary(ops.negate), _unary(ops.absolute)
    exp, expm1, sqrt = _unary(ops.exp), _unary(ops.expm1), _unary(ops.sqrt)
    log, log1p, erf = _unary(ops.log), _unary(ops.log1p), _unary(ops.erf)
    sin, cos, tan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan)
    asin, acos, atan = _unary(ops.asin), _unary(ops.acos), _unary(ops.atan)
    sinh, cosh, tanh = _unary(ops.sinh), _unary(ops.cosh), _unary(ops.tanh)
    asinh, sigmoid, softplus = _unary(ops.asinh), _unary(ops.sigmoid), _unary(ops.softplus)
    relu, step = _unary(ops.relu), _unary(ops.step)
    # NumPy applies np.arcsin and the like to an object by calling the method of that name.
    arcsin, arccos, arctan, arcsinh, fabs = asin, acos, atan, asinh, __abs__
    arctan2, hypot = _binary(ops.atan2), _binary(ops.hypot)

    def leaky_relu(self, leak: Value | float = 0.01) -> Value:
        return ops.leaky_relu(self, leak)

    def __pos__(self) -> Value:
        return self

    conjugate = __pos__

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        if watching := observer.get():
            watching.branch(self)
        return self._data != 0

    def __float__(self) -> float:
        raise TypeError(
            "turning a Value into a float would cut it out of the graph. Use ag.exp(v), ag.sin(v) "
            "and so on in place of the math module, or v.data for the bare number."
        )

    def __int__(self) -> int:
        raise TypeError("int() would cut a Value out of the graph: use v.data, or nn.Embedding")

    def __format__(self, specification: str) -> str:
        return format(self._data, specification) if specification else repr(self)

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        op = "" if self.op is None else f", op={self.op}"
        return f"Value(data={self._data!r}, grad={self.grad!r}{label}{op})"

    def _record(self, op: Op, operands: Sequence[Value | float]) -> Value:
        """Apply `op` to operands that include this Value."""
        count = len(op.partials) if type(op.partials) is tuple else None
        if count == 1:
            return node(op, op.evaluate((self._data,)), self, self._data, None, None)
        nodes, numbers = split(operands)
        data = op.evaluate(numbers)
        if count == 2:
            return node(op, data, nodes[0], numbers[0], nodes[1], numbers[1])
        half = len(nodes) // 2
        return node(op, data, nodes[:half], numbers[:half], nodes[half:], numbers[half:])


def node(op: Op, data: float, first: Any, first_data: Any, second: Any, second_data: Any) -> Value:
    """Record that `op` gave `data`."""
    result = _new(Value)
    result._data = data
    result._first = first
    result._first_data = first_data
    result._second = second
    result._second_data = second_data
    result.op = op
    result.grad = UNREACHED
    result.label = result._walk = None
    result._born = _now
    return result


def number_in(operand: Any) -> float:
    return operand._data if isinstance(operand, Value) else floats.to_float(operand)


def split(operands: Sequence[Any]) -> tuple[tuple[Value | None, ...], tuple[float, ...]]:
    """Operands in the form that a node keeps: the Values (None for constants), and the numbers."""
    nodes: list[Value | None] = []
    numbers = []
    for x in operands:
        if isinstance(x, Value):
            nodes.append(x)
            numbers.append(x._data)
        else:
            nodes.append(None)
            numbers.append(x if type(x) is float else floats.to_float(x))
    return tuple(nodes), tuple(numbers)
