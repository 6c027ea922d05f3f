"""Values that lose no digits, for the rows of careful.py.

Each is stated once. It takes floats, and the compiler gets it by running it on registers. So it
chooses with `pick`, never with `if`, and works out both sides, with functions that never raise.
"""

import math
import operator
import sys
from collections.abc import Callable
from functools import reduce
from math import inf
from typing import Any

from . import floats
from .floats import divide, pick

Number = Any  # a float or a register

# The compiler's form of each basic function. On registers, % is C's fmod.
on_registers: dict[str, Callable[..., Any]] = {"fmod": operator.mod}


def _basic(on_floats: Callable[..., float]) -> Callable[..., Number]:
    def function(x: Number, *others: Number) -> Number:
        if type(x) is not float:
            return on_registers[on_floats.__name__](x, *others)
        try:
            return on_floats(x, *others)
        except (OverflowError, ValueError) as error:
            return inf if isinstance(error, OverflowError) else math.nan

    return function


exp, sqrt, copysign = _basic(math.exp), _basic(math.sqrt), _basic(math.copysign)
log, log1p, power = _basic(floats.log), _basic(floats.log1p), _basic(floats.power)
fmod = _basic(math.fmod)


def maximum(a: Number, b: Number) -> Number:
    return pick((a >= b) | (a != a), a, b)  # a NaN on either side wins


def minimum(a: Number, b: Number) -> Number:
    return pick((a <= b) | (a != a), a, b)


def clamp(x: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(x, low), high)


def softplus(x: Number) -> Number:
    return floats.relu(x) + log1p(exp(-abs(x)))


def rint(x: Number) -> Number:
    """The nearest whole number, or the even one of two. From 2⁵² up, every float is whole."""
    return pick(abs(x) < 2.0**52, copysign((abs(x) + 2.0**52) - 2.0**52, x), x)


def floor(x: Number) -> Number:
    nearest = rint(x)
    return pick(nearest > x, nearest - 1, nearest)


def _opposed(a: Number, b: Number) -> Number:
    return ((a < 0) & (b > 0)) | ((a > 0) & (b < 0))


def mod(a: Number, b: Number) -> Number:
    """Python's a % b, which has the sign of b, where fmod's has that of a."""
    rest = fmod(a, b)
    return pick(rest == 0, copysign(rest, b), pick(_opposed(rest, b), rest + b, rest))


def floor_divide(a: Number, b: Number) -> Number:
    """Python's a // b. It is not floor(a / b): 1 / 0.1 rounds up to 10, and 1 // 0.1 is 9."""
    rest = fmod(a, b)
    whole = rint(divide(a - rest, b)) - pick(_opposed(rest, b), 1.0, 0.0)
    return pick(b == 0, divide(a, b), copysign(whole, divide(a, b)))


def cbrt(x: Number) -> Number:
    """The real cube root. 1 / 3 is rounded, so a step of Newton's method corrects the power."""
    root = copysign(power(abs(x), 1 / 3), x)
    return pick((x == 0) | (abs(x) == inf), x, root - (root - divide(x, root * root)) / 3)


def atanh(x: Number) -> Number:
    return copysign(log1p(divide(2 * abs(x), 1 - abs(x))) / 2, x)


def asin_slope(x: Number) -> Number:
    return divide(1.0, sqrt((1 - x) * (1 + x)))


def _rounded_away(a: Number, b: Number) -> Number:
    """What the float a - b lacks of the true difference, by Knuth's two-sum."""
    difference = a - b
    b_as_taken = a - difference
    return (a - (difference + b_as_taken)) + (b_as_taken - b)


def gaussian(x: Number) -> Number:
    """exp(-x²). Rounding x² would cost hundreds of ulps, so x is split at a short head."""
    rounder = 1.5 * 2.0**32  # adding this rounds x to 20 binary places
    head = (x + rounder) - rounder
    return pick(abs(x) > 28, 0.0, exp(-head * head) * exp((head - x) * (x + head)))


def exp_difference(a: Number, b: Number) -> Number:
    """exp(a - b), restoring what the subtraction rounds away. Equal infinities give 1."""
    result = exp(pick(a == b, 0.0, a - b))
    ordinary = (a != b) & (result > 0) & (result < inf)
    return pick(ordinary, result + result * _rounded_away(a, b), result)


def logsumexp(*xs: Number) -> Number:
    largest = reduce(maximum, xs)
    # The largest's term is exp(0). Leaving that 1 to log1p keeps every digit of the others.
    ties = reduce(operator.add, [pick(x == largest, 1.0, 0.0) for x in xs]) - 1
    others = [pick(x == largest, 0.0, exp_difference(x, largest)) for x in xs]
    return largest + log1p(reduce(operator.add, others) + ties)


def scaled_power(scale: Number, a: Number, b: Number, shift: Number) -> Number:
    """scale × a^(b - shift), even where the power alone would overflow. A zero scale gives 0."""
    whole, root = power(a, b - shift), power(abs(a), (b - shift) / 2)
    ordinary = (a != 0) & (abs(a) < inf) & (abs(b) < inf)
    factor = scale * power(a, pick(ordinary, _rounded_away(b, shift), 0.0))
    in_halves = ordinary & ((abs(whole) == inf) | (abs(whole) < sys.float_info.min))
    result = pick(in_halves, factor * root * copysign(root, whole), factor * whole)
    # An infinite scale is b or log(a), and the power falls faster than either grows.
    return pick((scale == 0) | ((whole == 0) & (abs(scale) == inf)), 0.0, result)


def _scaled_down(a: Number, b: Number) -> tuple[Number, Number]:
    """The larger size of the two, and (a² + b²) over its square, which cannot overflow."""
    larger = maximum(abs(a), abs(b))
    x, y = divide(a, larger), divide(b, larger)
    return larger, x * x + y * y


def over_length(a: Number, b: Number) -> Number:
    """a / √(a² + b²), and 0 at the origin."""
    larger, squares = _scaled_down(a, b)
    result = pick(abs(a) == inf, pick(a > 0, 1.0, -1.0), divide(a, larger) / sqrt(squares))
    return pick(larger == 0, 0.0, pick(abs(b) < inf, result, divide(a, abs(b))))


def over_squares(a: Number, b: Number) -> Number:
    """a / (a² + b²), and 0 at the origin."""
    larger, squares = _scaled_down(a, b)
    small = (larger > 1e-20) & (larger < 1)  # where a / larger can underflow, but the result not
    in_steps = divide(divide(a, larger) / squares, larger)
    result = pick(small, divide(a, larger * larger * squares), in_steps)
    return pick((larger == 0) | (larger == inf), 0.0, result)


def over_squares_slope(a: Number, b: Number) -> Number:
    """(b² - a²) / (a² + b²)², and 0 at the origin."""
    larger, squares = _scaled_down(a, b)
    scaled = divide(b - a, larger) * divide(b + a, larger) / (squares * squares)
    return pick((larger == 0) | (larger > 1e200), 0.0, divide(divide(scaled, larger), larger))
