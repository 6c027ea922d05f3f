"""exp, log, sigmoid and tanh on every lane at once. For one lane, the C library's are used."""

import math
from collections.abc import Sequence
from functools import partial

from .ir import INTEGER, REAL, Register, subroutine

# log 2 in two parts. The first has so few bits that a multiple of it is exact.
LOG2_HIGH, LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2**52  # adding this leaves the nearest integer in a float's low bits
HEADROOM = 64  # 2^k is built as 2^(k ± 64), to stay a normal float where 2^k is not


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    """Estrin's scheme: pair up the terms, which keeps the chain of dependent steps short."""
    terms = [x.constant(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        odd_one = terms[-1:] * (len(terms) % 2)
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [high.multiply_add(x, low) for low, high in pairs] + odd_one
        x = x * x
    return terms[0]


def _reduce(x: Register, shift: Register | int) -> tuple[Register, Register]:
    """With x = k log 2 + r: 2^(k + shift), and exp(r) - 1."""
    rounded = x.multiply_add(1 / math.log(2), ROUNDER)
    k = rounded - ROUNDER
    r = k.multiply_add(-LOG2_LOW, k.multiply_add(-LOG2_HIGH, x))
    series = _polynomial(r, [1 / math.factorial(n) for n in range(2, 14)])
    scale = (rounded.cast("bitcast", INTEGER) + (shift + 1023)) << 52
    return scale.cast("bitcast", REAL), series.multiply_add(r * r, r)


def _decay(x: Register) -> tuple[Register, Register]:
    """exp(x) and exp(x) - 1, for x <= 0."""
    scale, small = _reduce((x < -746).select(-746, x), HEADROOM)
    power = scale * 2.0**-HEADROOM
    return scale.multiply_add(small, scale) * 2.0**-HEADROOM, power.multiply_add(small, power - 1)


@subroutine
def _exp(x: Register) -> list[Register]:
    x = (x < -746).select(-746, (x > 710).select(710, x))
    up = x.function.constant(HEADROOM, INTEGER, x.lanes)
    scale, small = _reduce(x, (x < 0).select(up, -HEADROOM))
    return [scale.multiply_add(small, scale) * (x < 0).select(2.0**-HEADROOM, 2.0**HEADROOM)]


@subroutine
def _log(x: Register) -> list[Register]:
    subnormal = x < 2.0**-1022
    bits = subnormal.select(x * 2.0**HEADROOM, x).cast("bitcast", INTEGER)
    # x = 2^k (1 + f), with 1 + f between √½ and √2.
    root_half = 0x3FE6A09E667F3BCD
    bits = bits + ((1023 << 52) - root_half)
    k = ((bits >> 52) | (0x433 << 52)).cast("bitcast", REAL) - (2.0**52 + 1023)
    k = k - subnormal.select(HEADROOM, 0)
    f = ((bits & (2**52 - 1)) + root_half).cast("bitcast", REAL) - 1
    # log(1 + f) = 2 atanh(s), arranged so that the leading term, f, is exact.
    s = f / (2 + f)
    tail = s * s * _polynomial(s * s, [2 / n for n in range(3, 23, 2)])
    result = k.multiply_add(LOG2_HIGH, f - (s * (f - tail) - k * LOG2_LOW))
    special = (x == 0).select(-math.inf, (x < 0).select(math.nan, x))
    return [((x > 0) & (x < math.inf)).select(result, special)]


def exp(x: Register) -> Register:
    return x.external("exp") if x.lanes == 1 else _exp(x)[0]


def log(x: Register) -> Register:
    return x.external("log") if x.lanes == 1 else _log(x)[0]


def log1p(x: Register) -> Register:
    if x.lanes == 1:
        return x.external("log1p")
    total = 1 + x
    rounded_away = ((total > 0) & (total < math.inf)).select((x - (total - 1)) / total, 0)
    return (x == 0).select(x, log(total) + rounded_away)


# The rows sigmoid and sigmoid_slope need the same exponential, as do tanh and tanh_slope. So each
# pair is one subroutine, and the second call of it on the same number is dropped as a repeat.
@partial(subroutine, results=2)
def sigmoid_rows(x: Register) -> list[Register]:
    small = exp(-abs(x)) if x.lanes == 1 else _decay(-abs(x))[0]
    y = (x >= 0).select(1, small) / (1 + small)
    larger = (x >= 0).select(y, 1 - y)
    return [y, small * larger * larger]


@partial(subroutine, results=2)
def tanh_rows(x: Register) -> list[Register]:
    if x.lanes == 1:
        small, y = exp(-2 * abs(x)), abs(x.external("tanh"))
    else:
        small, less_one = _decay(-2 * abs(x))
        y = less_one / (-2 - less_one)
    return [y.intrinsic("copysign", x), small * ((1 + y) * (1 + y))]
