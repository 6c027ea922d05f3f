"""The Values that stand in for ints and bools while tracing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.ops import Op
from ..engine.value import Value
from .program import ALL, ANY, UNEQUAL


def _keeps_whole(name: str) -> Callable[..., Any]:
    def method(self: Value, *others: Any) -> Any:
        result = getattr(Value, name)(self, *others)
        if all(isinstance(other, (int, Whole)) for other in others):
            result.__class__ = Whole
        return result

    return method


def _as_int(name: str) -> Callable[..., Any]:
    def method(self: "Whole", other: Any) -> Any:
        return getattr(int(self), name)(int(other) if isinstance(other, Whole) else other)

    return method


class Whole(Value):
    """An int argument. Using it to count or to index makes the trace hold for that int only."""

    __slots__ = ()

    def __index__(self) -> int:
        if abs(self._data) >= 2**53:
            raise ValueError("compiled code holds numbers as floats, so ints must be below 2**53")
        bool(self == self._data)  # records the guard
        return int(self._data)

    __int__ = __index__
    __add__, __sub__, __mul__ = map(_keeps_whole, ["__add__", "__sub__", "__mul__"])
    __radd__, __rsub__, __rmul__ = map(_keeps_whole, ["__radd__", "__rsub__", "__rmul__"])
    __neg__ = _keeps_whole("__neg__")
    __floordiv__, __rfloordiv__, __mod__, __rmod__ = map(
        _as_int, ["__floordiv__", "__rfloordiv__", "__mod__", "__rmod__"]
    )


class Condition(Whole):
    """What a comparison gives while tracing: 1 or 0, to be worked out again on every call."""

    __slots__ = ()

    def __and__(self, other: Any) -> Any:
        return self._joined(ALL, other)

    def __or__(self, other: Any) -> Any:
        return self._joined(ANY, other)

    def __xor__(self, other: Any) -> Any:
        return self._joined(UNEQUAL, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def _joined(self, op: Op, other: Any) -> Any:
        is_truth = isinstance(other, (Condition, bool, np.bool_))
        return condition(op, self, other) if is_truth else NotImplemented


def condition(op: Op, *operands: Any) -> Any:
    result = op(*operands)
    result.__class__ = Condition
    return result
