"""The Values that stand in for floats, ints and bools while tracing.

To the user's code, each behaves as the plain number would. Where that needs the number itself, as
`range(n)` or `k in {1, 2}` does, the trace gains a guard, and holds for that number only.
"""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.modes import tracing
from ..engine.ops import Op
from ..engine.value import Value
from .program import ALL, ANY, UNEQUAL

set_class = vars(object)["__class__"].__set__


def _asked_by_us() -> bool:
    """Whether our caller was called by this package, to which a stand-in is just a node."""
    frame: Any = sys._getframe(2)
    while frame.f_code.co_name == "__instancecheck__":
        frame = frame.f_back
    return is_ours(frame)


def is_ours(frame: Any) -> bool:
    return str(frame.f_globals.get("__package__")).startswith("autograd_mini")


def _pinning(name: str) -> Callable[..., Any]:
    def method(self: "Number", *others: Any) -> Any:
        pinned = [other.pinned() if type(other) in KINDS else other for other in others]
        return getattr(self.pinned(), name)(*pinned)

    return method


def _dividing(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: "Number", other: Any) -> Any:
        is_plain = type(other) in KINDS or type(other) in (int, float)
        if is_plain and not _asked_by_us() and not (self if reflected else other):
            raise ZeroDivisionError("division by zero")
        return getattr(Value, name)(self, other)

    return method


def _keeping_whole(name: str) -> Callable[..., Any]:
    def method(self: "Whole", *others: Any) -> Any:
        result = getattr(Value, name)(self, *others)
        if result is NotImplemented or not all(map(is_whole, others)):
            return result
        if name.endswith(("mod__", "div__")):
            self.require_exact()
        return stand_in(Whole, result)

    return method


def _rounding(name: str) -> Callable[..., Any]:
    return lambda self: stand_in(Whole, getattr(Value, name)(self))


class Number(Value):
    """A float: an argument, a `.data` or a `.grad`, or what is computed from those alone."""

    __slots__ = ()
    kind: type = float

    def pinned(self) -> Any:
        bool(self == self._data)  # records the guard
        return self.kind(self._data)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # isinstance asks for this
        if _asked_by_us() or not (trace := tracing.get()):
            return type(self)
        trace.saw_types = True
        return self.kind

    def __hash__(self) -> int:
        return object.__hash__(self) if _asked_by_us() else hash(self.pinned())

    def __int__(self) -> int:
        return operator.index(math.trunc(self))

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return stand_in(Whole, _ROUND(self, 0.0))
        return stand_in(type(self), _ROUND(self, digits))

    def __format__(self, specification: str = "") -> str:
        if trace := tracing.get():
            trace.give_up("it puts a number into text. Return the number, and format it outside")
        return Value.__format__(self, specification) if specification else Value.__repr__(self)

    def __float__(self) -> float:
        message = (
            "compiled code cannot turn this number into a plain float, which would keep its value "
            "from the first call. Leave out float(), keep it in a list and not an array of floats, "
            "and use ag.exp, ag.cos, np.isnan and so on in place of the math module."
        )
        if trace := tracing.get():
            trace.refusal = message
        raise TypeError(message)

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) in (int, float) and exponent < 0 and not _asked_by_us() and not self:
            raise ZeroDivisionError("0 cannot be raised to a negative power")
        return Value.__pow__(self, exponent)

    def __copy__(self, *memo: Any) -> "Number":
        return self

    def is_integer(self) -> Any:
        return self % 1.0 == 0

    __repr__, __deepcopy__ = __format__, __copy__
    __truediv__, __rtruediv__ = _dividing("__truediv__"), _dividing("__rtruediv__", True)
    __floor__, __ceil__, __trunc__ = map(_rounding, ["__floor__", "__ceil__", "__trunc__"])


class Whole(Number):
    """An int."""

    __slots__ = ()
    kind: type = int

    def require_exact(self) -> None:
        if not abs(self) < 2.0**53:
            tracing.get().give_up("it needs every digit of an int above 2**53")

    def pinned(self) -> Any:
        self.require_exact()
        return super().pinned()

    def __index__(self) -> int:
        return int(self.pinned())

    def __round__(self, digits: int | None = None) -> Any:
        return self if digits is None else super().__round__(digits)

    __int__ = __index__


for _name in ("add", "sub", "mul", "mod", "floordiv", "pow"):
    for _method in (f"__{_name}__", f"__r{_name}__"):
        setattr(Whole, _method, _keeping_whole(_method))
for _name in ("neg", "abs"):
    setattr(Whole, f"__{_name}__", _keeping_whole(f"__{_name}__"))
for _name in ("and", "rand", "or", "ror", "xor", "rxor", "lshift", "rlshift", "rshift", "format"):
    setattr(Whole, f"__{_name}__", _pinning(f"__{_name}__"))
Whole.__repr__ = _pinning("__repr__")  # type: ignore[method-assign]


class Condition(Whole):
    """A bool, which is what a comparison gives: 1 or 0, to be worked out again on every call."""

    __slots__ = ()
    kind = bool

    def pinned(self) -> Any:
        return bool(self)

    def __and__(self, other: Any) -> Any:
        return self._joined(ALL, other)

    def __or__(self, other: Any) -> Any:
        return self._joined(ANY, other)

    def __xor__(self, other: Any) -> Any:
        return self._joined(UNEQUAL, other)

    def __invert__(self) -> Any:
        return self == 0  # as for NumPy's bools

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def _joined(self, op: Op, other: Any) -> Any:
        is_truth = type(other) in (Condition, bool, np.bool_)
        return stand_in(Condition, op(self, other)) if is_truth else NotImplemented


KINDS = frozenset([Number, Whole, Condition])
# Rounding to decimal places has no short formula, so compiled code calls back for it.
_ROUND = Op("round", lambda x, digits: round(x, int(digits)), lambda *_: [0.0, 0.0], chooses=True)


def is_whole(item: Any) -> bool:
    return hasattr(type(item), "__index__") and not hasattr(type(item), "__len__")


def stand_in(kind: type, node: Any) -> Any:
    """Make a node of the running trace stand for a plain number of that kind."""
    if trace := tracing.get():
        trace.stand_ins.append(node)
        set_class(node, kind)
    return node
