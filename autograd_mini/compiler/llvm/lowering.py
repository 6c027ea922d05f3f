"""Each row of the table as machine instructions, for one lane or for many."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from ...engine import careful, formulas, ops
from ...engine.ops import Op
from ..program import ALL, ANY, REDUCTIONS, RELATIONS
from .ir import TRUTH, Register, subroutine
from .vector_math import exp, log, log1p, sigmoid_rows, tanh_rows


def lower(op: Op, *operands: Register) -> Any:
    """The instructions for one of our own rows. Most come from running its value on registers."""
    if op in (ALL, ANY):
        return reduce(operator.and_ if op is ALL else operator.or_, map(_truth, operands))
    if op is careful.where:
        return _truth(operands[0]).select(*map(as_number, operands[1:]))
    numbers = list(map(as_number, operands))
    if op in REDUCTIONS and op.chooses:
        total = numbers[0].constant(0)
        for pair in zip(numbers, numbers[len(numbers) // 2 :], strict=False):
            total = REDUCTIONS[op](total, *pair)
        return total
    if op in _OWN_INSTRUCTIONS:
        return _OWN_INSTRUCTIONS[op](*numbers)
    return _library(op.name, *numbers) if _from_library(op) else op.value(*numbers)


def _from_library(op: Op) -> bool:
    """Whether the row is a function of `math`, which the C library has under the same name."""
    is_builtin = hasattr(math, op.name) and op.value.__module__ != formulas.__name__
    return is_builtin and op not in _OWN_INSTRUCTIONS


def _truth(x: Register) -> Register:
    return x if x.kind == TRUTH else x != 0


def as_number(x: Register) -> Register:
    return x.select(1, 0) if x.kind == TRUTH else x


def _library(name: str, *arguments: Register) -> Register:
    """The C library's function, on each lane in turn."""

    def each_lane(*vectors: Register) -> list[Register]:
        result = vectors[0]
        for lane in range(result.lanes):
            first, *others = (vector.lane(lane) for vector in vectors)
            result = result.with_lane(lane, first.external(name, *others))
        return [result]

    if arguments[0].lanes == 1:
        return arguments[0].external(name, *arguments[1:])
    each_lane.__name__ = name
    return subroutine(each_lane)(*arguments)[0]


def _power(a: Register, b: Register) -> Register:
    b = a.constant(b)
    if b.literal in (3, 4, -1, -2):
        return reduce(operator.mul, [a if b.literal > 0 else 1 / a] * int(abs(b.literal)))
    if b.literal in (0.5, -0.5):
        root = (a == -math.inf).select(math.inf, abs(a.intrinsic("sqrt")))
        return root if b.literal > 0 else 1 / root
    return _library("pow", a, b)


def _scaled_power(scale: Register, a: Register, b: Register, shift: Register) -> Any:
    if (scale.literal, b.literal, shift.literal) == (-0.5, -0.5, 1):  # the slope of a normalisation
        return scale * _power(a, b) / abs(a)
    return formulas.scaled_power(scale, a, b, shift)


formulas.on_registers.update(
    exp=exp,
    log=log,
    log1p=log1p,
    power=_power,
    sqrt=lambda x: x.intrinsic("sqrt"),
    copysign=lambda x, sign: x.intrinsic("copysign", sign),
)

# The rows that the processor, or a vector, can do better than the C library or the row's formula.
_OWN_INSTRUCTIONS: dict[Op, Callable[..., Any]] = {
    **{op: relation for relation, op in RELATIONS.items()},
    **{ops.TABLE[name]: f for name, f in formulas.on_registers.items() if name in ops.TABLE},
    ops.identity: lambda x: x,
    careful.scaled_power: _scaled_power,
    ops.sigmoid: lambda x: sigmoid_rows(x)[0],
    ops.sigmoid_slope: lambda x: sigmoid_rows(x)[1],
    ops.tanh: lambda x: tanh_rows(x)[0],
    ops.tanh_slope: lambda x: tanh_rows(x)[1],
}

LANE_BY_LANE = {careful.power, careful.scaled_power, *filter(_from_library, ops.TABLE.values())}
