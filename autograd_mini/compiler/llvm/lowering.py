"""Each row of the table as machine instructions, for one lane or for many."""

import math
import operator
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial, reduce
from typing import Any

from ...engine import ops
from ...engine.ops import Op
from ..program import ALL, ANY, RELATIONS, Program
from .ir import REAL, TRUTH, Function, Register, subroutine
from .vector_math import exp, log, log1p, sigmoid_rows, tanh_rows

# LLVM's time and the stack both grow faster than a function does, so long programs are cut up.
CHUNK = 400  # operands


def chunks(program: Program, indices: Iterable[int]) -> list[list[int]]:
    pieces: list[list[int]] = []
    room = 0
    for index in indices:
        if room <= 0:
            pieces.append([])
            room = CHUNK
        pieces[-1].append(index)
        room -= len(program.instructions[index].operands)
    return pieces


def needed_from_outside(program: Program, pieces: Iterable[list[int]]) -> list[int]:
    """The results that some piece reads but does not compute, and so must be kept in memory."""
    needed: dict[int, None] = {}
    for piece in pieces:
        inside = set(piece)
        for index in piece:
            for operand in program.instructions[index].operands:
                if operand not in inside and program.instructions[operand].constant is None:
                    needed[operand] = None
    return list(needed)


def straight_line(
    function: Function,
    program: Program,
    piece: list[int],
    lanes: int,
    load: Callable[[int], Register],
    kept: Container[int],
    place: Callable[[int], Register],
    call_back: Callable[[Op, Sequence[Register]], Register],
) -> None:
    """Write the instructions of one piece, storing the results that are `kept` at their `place`."""
    registers: dict[int, Register] = {}

    def fetch(index: int) -> Register:
        if index not in registers:
            number = program.instructions[index].constant
            registers[index] = (
                load(index) if number is None else function.constant(number, REAL, lanes)
            )
        return registers[index]

    for index in piece:
        op, operands, _ = program.instructions[index]
        assert op is not None
        arguments = map(fetch, operands)
        if op in (ALL, ANY):
            result = reduce(operator.and_ if op is ALL else operator.or_, map(_truth, arguments))
        elif op is ops.where:
            result = _truth(next(arguments)).select(*map(_number, arguments))
        elif op in LOWERED:
            result = LOWERED[op](*map(_number, arguments))
        else:
            result = call_back(op, list(map(_number, arguments)))
        registers[index] = result
        if index in kept:
            place(index).store(_number(result))


def _truth(x: Register) -> Register:
    return x if x.kind == TRUTH else x != 0


def _number(x: Register) -> Register:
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


def _sum(*xs: Register) -> Register:
    return reduce(operator.add, xs)


def _maximum(a: Register, b: Register) -> Register:
    return ((a >= b) | (a != a)).select(a, b)


def _minimum(a: Register, b: Register) -> Register:
    return ((a <= b) | (a != a)).select(a, b)


def _step(x: Register) -> Register:
    return (x > 0).select(1, (x <= 0).select(0, x))


def _power(a: Register, b: Register) -> Register:
    if b.literal in (3, 4, -1, -2):
        return reduce(operator.mul, [a if b.literal > 0 else 1 / a] * int(abs(b.literal)))
    if b.literal in (0.5, -0.5):
        root = (a == -math.inf).select(math.inf, abs(a.intrinsic("sqrt")))
        return root if b.literal > 0 else 1 / root
    return _library("pow", a, b)


def _scaled_power(scale: Register, a: Register, b: Register, shift: Register) -> Register:
    exponent = b - shift
    whole, root = _library("pow", a, exponent), _library("pow", abs(a), exponent / 2)
    ordinary = (a != 0) & (abs(a) < math.inf) & (abs(b) < math.inf)
    rounded_away = (abs(b) > shift).select((b - exponent) - shift, b - (exponent + shift))
    factor = scale * _library("pow", a, ordinary.select(rounded_away, 0))
    in_halves = ordinary & ((abs(whole) == math.inf) | (abs(whole) < 2.0**-1022))
    result = in_halves.select(factor * root * root.intrinsic("copysign", whole), factor * whole)
    return ((scale == 0) | ((whole == 0) & (abs(scale) == math.inf))).select(0, result)


def _exp_difference(a: Register, b: Register) -> Register:
    return exp((a == b).select(0, a - b))


def _logsumexp(*xs: Register) -> Register:
    largest = reduce(_maximum, xs)
    # As in the table, the 1 of the largest is left out of the sum, so that log1p keeps every digit.
    ties = _sum(*[_number(x == largest) for x in xs]) - 1
    rest = _sum(*[(x == largest).select(0, _exp_difference(x, largest)) for x in xs])
    return largest + log1p(rest + ties)


def _over_length(a: Register, b: Register) -> Register:
    larger = _maximum(abs(a), abs(b))
    x, y = a / larger, b / larger
    result = (abs(a) == math.inf).select(
        x.constant(1).intrinsic("copysign", a), x / (x * x + y * y).intrinsic("sqrt")
    )
    return (larger == 0).select(0, (abs(b) < math.inf).select(result, a / abs(b)))


def _over_squares(a: Register, b: Register) -> Register:
    larger = _maximum(abs(a), abs(b))
    x, y = a / larger, b / larger
    return ((larger == 0) | (larger == math.inf)).select(0, x / (x * x + y * y) / larger)


def _over_squares_slope(a: Register, b: Register) -> Register:
    larger = _maximum(abs(a), abs(b))
    squares = (a / larger) * (a / larger) + (b / larger) * (b / larger)
    result = (b - a) / larger * ((b + a) / larger) / (squares * squares) / larger / larger
    return ((larger == 0) | (larger > 1e200)).select(0, result)


_LIBRARY = "expm1 sin cos tan asin acos atan sinh cosh asinh erf atan2 hypot"
LANE_BY_LANE = {ops.power, ops.scaled_power, *[ops.TABLE[name] for name in _LIBRARY.split()]}

# A row that is missing here, such as a user's primitive, is computed by calling back into Python.
LOWERED: dict[Op, Callable[..., Any]] = {
    **{op: relation for relation, op in RELATIONS.items()},
    **{ops.TABLE[name]: partial(_library, name) for name in _LIBRARY.split()},
    ops.add: operator.add,
    ops.subtract: operator.sub,
    ops.multiply: operator.mul,
    ops.divide: operator.truediv,
    ops.identity: lambda x: x,
    ops.negate: operator.neg,
    ops.absolute: abs,
    ops.power: _power,
    ops.sqrt: lambda x: x.intrinsic("sqrt"),
    ops.exp: exp,
    ops.log: log,
    ops.log1p: log1p,
    ops.sigmoid: lambda x: sigmoid_rows(x)[0],
    ops.sigmoid_slope: lambda x: sigmoid_rows(x)[1],
    ops.tanh: lambda x: tanh_rows(x)[0],
    ops.tanh_slope: lambda x: tanh_rows(x)[1],
    ops.softplus: lambda x: (x <= 0).select(0, x) + log1p(exp(-abs(x))),
    ops.step: _step,
    ops.sign: lambda x: _step(x) - _step(-x),
    ops.relu: lambda x: (x <= 0).select(0, x),
    ops.leaky_relu: lambda x, leak: (x > 0).select(x, leak * x),
    ops.maximum: _maximum,
    ops.minimum: _minimum,
    ops.clamp: lambda x, low, high: _minimum(_maximum(x, low), high),
    ops.sum: lambda *xs: _sum(*xs) + 0,  # the row starts from 0, so it never gives −0
    ops.mean: lambda *xs: (_sum(*xs) + 0) / len(xs),
    ops.dot: lambda *xs: _sum(*map(operator.mul, xs, xs[len(xs) // 2 :])) + 0,
    ops.logsumexp: _logsumexp,
    ops.asin_slope: lambda x: 1 / ((1 - x) * (1 + x)).intrinsic("sqrt"),
    ops.gaussian: lambda x: exp(-x * x),
    ops.exp_difference: _exp_difference,
    ops.over_length: _over_length,
    ops.over_squares: _over_squares,
    ops.over_squares_slope: _over_squares_slope,
    ops.scaled_power: _scaled_power,
}
