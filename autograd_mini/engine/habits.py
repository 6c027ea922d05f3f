"""Value as a Python object: how it prints, its rarer methods, and advice on common slips."""

import dis
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any, Self

from ..console import printable
from . import careful, floats, graph
from .labels import Part
from .ops import Op


def _method(op: Op) -> Callable[..., Any]:
    def method(self: Any, *others: Any) -> Any:
        return op(self, *others)

    return method


def _operators(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The methods for `self % other` and `other % self`, say."""

    def method(a: Any, b: Any) -> Any:
        is_number = all(isinstance(x, Habits) or floats.is_real(x) for x in (a, b))
        return function(a, b) if is_number else NotImplemented

    return method, lambda self, other: method(other, self)


class Habits:
    """The part of Value that backpropagation does not need."""

    __slots__ = ()
    _data: float
    _grad: float
    data: Any
    label: str | None
    op: Op | None

    __abs__, softplus, erf = map(_method, [careful.absolute, careful.softplus, careful.erf])
    expm1, log1p, hypot = map(_method, [careful.expm1, careful.log1p, careful.hypot])
    tan, sinh, cosh = map(_method, [careful.tan, careful.sinh, careful.cosh])
    asin, acos, atan, asinh = map(
        _method, [careful.asin, careful.acos, careful.atan, careful.asinh]
    )
    acosh, atanh, erfc = map(_method, [careful.acosh, careful.atanh, careful.erfc])
    log2, log10, floor = map(_method, [careful.log2, careful.log10, careful.floor])
    lgamma, digamma = map(_method, [careful.lgamma, careful.digamma])
    __floor__, __ceil__, __trunc__ = floor, careful.ceil, careful.trunc
    __mod__, __rmod__ = _operators(careful.mod)
    __floordiv__, __rfloordiv__ = _operators(careful.floor_divide)
    __divmod__, __rdivmod__ = _operators(lambda a, b: (a // b, a % b))

    def leaky_relu(self, leak: Any = 0.01) -> Any:
        return careful.leaky_relu(self, leak)

    def __pos__(self) -> Self:
        return self

    def named(self: Any, label: str) -> Any:
        """Label this Value for pictures, and return it."""
        self.label = label
        return self

    @property
    def operands(self: Any) -> tuple[Any, ...]:
        """What this was computed from, in the order written. Constants appear as floats."""
        pairs = zip(*graph.inputs(self), strict=True)
        return tuple([number if operand is None else operand for operand, number in pairs])

    @property
    def _prev(self) -> set[Any]:
        """micrograd's name for the operands, which its graph-drawing code reads with `_op`."""
        return {operand for operand in self.operands if isinstance(operand, Habits)}

    @property
    def _op(self) -> str:
        return "" if self.op is None else self.op.name

    def item(self) -> Any:
        """PyTorch's name for `.data`."""
        return self.data

    def __round__(self, digits: int | None = None) -> Any:
        raise TypeError(
            "round() would cut a Value out of the graph. Write round(v.data, 2) for the bare "
            'number, or f"{v:.2f}" to print it.'
        )

    def __float__(self) -> float:
        caller = sys._getframe(1)
        if dis.opname[caller.f_code.co_code[caller.f_lasti]] in ("STORE_SUBSCR", "STORE_SLICE"):
            raise TypeError(
                "an array of floats cannot hold a Value. Make it with dtype=object, as in "
                "np.zeros(n, dtype=object), or with np.zeros_like(v) from an array of Values."
            )
        raise TypeError(
            "turning a Value into a float would cut it out of the graph. Use ag.exp(v), ag.sin(v) "
            "and so on in place of the math module, or v.data for the bare number."
        )

    def __int__(self) -> int:
        raise TypeError("int() would cut a Value out of the graph: use v.data, or ag.take")

    def __xor__(self, other: Any) -> Any:
        raise TypeError("in Python, ^ is exclusive or. Write x ** 2 for a power.")

    __rxor__ = __xor__

    def __format__(self, specification: str) -> str:
        return format(self._data, specification) if specification else repr(self)

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        op = "" if self.op is None else f", op={self.op}"
        return printable(f"Value(data={self._data!r}, grad={self._grad!r}{label}{op})")


def refuse_lost_update(leaf: Habits) -> None:
    """Called for arithmetic between a leaf and a number, which may be a misspelt update."""
    if isinstance(leaf.label, Part):
        frame = sys._getframe(2)
        # A forward pass may well start a sum from a bias, but it has no gradients to read.
        if "grad" in frame.f_code.co_names and _is_update(frame.f_code, frame.f_lasti):
            raise TypeError(
                f"this would make a new Value from the weight {leaf.label}, and leave the model's "
                "own as it is. To move it, write p.data -= 0.1 * p.grad."
            )


@lru_cache(256)
def _is_update(code: CodeType, offset: int) -> bool:
    """Whether the operation here is `p -= step`, or `p = p - step` and p is not used again."""
    here, store, *rest = [step for step in dis.get_instructions(code) if step.offset >= offset]
    if here.argrepr not in ("+", "-") or not store.opname.startswith("STORE_"):
        return here.argrepr in ("+=", "-=")
    name = store.argrepr.partition(",")[0]
    if store.opname[6:10] not in ("FAST", "NAME") or "LOAD" in store.opname:
        return False
    for step, following in pairwise(rest):
        if step.opname.startswith("JUMP_BACKWARD"):  # the end of the loop over the weights
            return any(_starts_loop(name, *pair) for pair in pairwise(dis.get_instructions(code)))
        if name in step.argrepr.split(", ") and following.opname != "STORE_ATTR":
            break
    return False


def _starts_loop(name: str, step: dis.Instruction, store: dis.Instruction) -> bool:
    return step.opname in ("FOR_ITER", "UNPACK_SEQUENCE") and name in store.argrepr.split(", ")


def unless_searching(equal: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """`==` compares numbers, but `in`, `index` and `remove` look for a weight itself.

    Every bias starts at 0, so otherwise each would be "in" every layer.
    """

    def method(self: Any, other: Any) -> bool:
        if not (result := equal(self, other)) or result is NotImplemented or self is other:
            return result
        if isinstance(other, Habits) and any(isinstance(x.label, Part) for x in (self, other)):
            frame: Any = sys._getframe(1)
            while frame.f_globals.get("__package__") == "autograd_mini.compiler":  # its hooks
                frame = frame.f_back
            step = dis.opname[frame.f_code.co_code[frame.f_lasti]]
            is_method = "CALL" in step and {"count", "index", "remove"} & {*frame.f_code.co_names}
            return not (self.op is other.op is None and (step == "CONTAINS_OP" or is_method))
        return True

    return method
