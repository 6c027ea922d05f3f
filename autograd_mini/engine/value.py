"""Value: a number that remembers how it was computed."""

import operator
from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any

from . import careful, floats, graph, habits, ops
from .graph import UNREACHED
from .ops import Op


def _unary(op: Op) -> Callable[["Value"], "Value"]:
    def method(self: "Value") -> "Value":
        numbers = (self._data,)
        return record(op, op.evaluate(numbers), (self,), numbers)

    method.__qualname__ = f"Value.{op}"  # for error messages and help()
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[..., "Value"]:
    """The method for `self + other` or, if reflected, for `other + self`."""
    compute = op.value

    def method(self: Any, other: Any) -> Any:
        if isinstance(other, Value):
            b = other._data
        elif type(other) is float or floats.is_real(other):  # a constant, which gets no node
            if self.op is None:
                habits.refuse_lost_update(self)  # catches p -= step, meant as p.data -= step
            other, b = None, other if type(other) is float else floats.to_float(other)
        else:
            return NotImplemented
        a = self._data
        if reflected:
            self, other, a, b = other, self, b, a
        data = compute(a, b)
        if not isfinite(data):
            floats.report(op.name, (a, b), data)
        return record(op, data, self, a, other, b)

    return method


def _comparison(relation: Callable[[float, float], bool]) -> Callable[["Value", object], bool]:
    def method(self: "Value", other: Any) -> Any:
        if not isinstance(other, Value) and not floats.is_real(other):
            return NotImplemented
        return relation(self._data, number_in(other))

    return method


class Value(graph.Node, habits.Habits):
    """A float that records the operations done to it, so that `backward()` can differentiate them.

    >>> x = Value(3.0, label="x")
    >>> (x * x + 1).backward()
    >>> x
    Value(data=3.0, grad=6.0, label='x')
    """

    __slots__ = ()

    def __init__(self, data: float, label: str | None = None) -> None:
        if isinstance(data, Value):
            raise TypeError("this is already a Value: use it as it is, or copy it with .detach()")
        graph.Node.__init__(self, data if type(data) is float else floats.to_float(data), label)

    def backward(self) -> None:
        """Add d self / d leaf to each leaf's `.grad`, and overwrite that of each inner node."""
        graph.sweep(graph.topological_order([self]), self)

    __add__, __radd__ = _binary(ops.add), _binary(ops.add, reflected=True)
    __mul__, __rmul__ = _binary(ops.multiply), _binary(ops.multiply, reflected=True)
    __sub__, __rsub__ = _binary(ops.subtract), _binary(ops.subtract, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.divide), _binary(ops.divide, reflected=True)
    __pow__, __rpow__ = _binary(careful.power), _binary(careful.power, reflected=True)
    __neg__, exp, log = _unary(ops.negate), _unary(ops.exp), _unary(ops.log)
    sqrt, sin, cos = _unary(ops.sqrt), _unary(ops.sin), _unary(ops.cos)
    sigmoid, tanh = _unary(ops.sigmoid), _unary(ops.tanh)
    relu, step = _unary(ops.relu), _unary(ops.step)

    def _apply(self, op: Op, operands: Sequence[Any]) -> "Value":
        """Record an Op that is called on Values, as in ag.sin(x)."""
        nodes, numbers = split(operands)
        return record(op, op.evaluate(numbers), nodes, numbers)

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = habits.unless_searching(_comparison(operator.eq)), _comparison(operator.ne)
    __hash__ = object.__hash__  # so a set keeps two nodes apart, even if their numbers are equal

    def __bool__(self) -> bool:
        return self._data != 0

    @property
    def data(self) -> float:
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else floats.to_float(number)

    @property
    def grad(self) -> float:
        return self._grad

    @grad.setter
    def grad(self, number: float | None) -> None:
        number = UNREACHED if number is None else number
        self._grad = number if type(number) is float else floats.to_float(number)

    def detach(self) -> "Value":
        """The same number as a new leaf, through which no gradient flows back."""
        return Value(self._data, self.label)


record = Value._record


def number_in(operand: Any) -> float:
    return operand._data if isinstance(operand, Value) else floats.to_float(operand)


def split(operands: Sequence[Any]) -> tuple[tuple[Value | None, ...], tuple[float, ...]]:
    """The Values, with None for each constant, and the numbers: the form that `record` takes."""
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
