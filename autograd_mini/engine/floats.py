"""Float arithmetic that `math` lacks: IEEE 754 results where it raises, and no lost digits.

There is no calculus here, and nothing that is needed to understand backpropagation.
"""

import math
import numbers
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import copysign, inf, isfinite, isinf, isnan, nan
from typing import Any

_quiet = ContextVar("quiet", default=False)
_ADVICE = {
    "str": " Convert text with float().",
    "Value": " A Value's number is its .data, as in: w.data = w.data - 0.1 * w.grad",
    **dict.fromkeys(["list", "tuple", "ndarray"], " Handle its numbers one at a time."),
}


def is_real(number: Any) -> bool:
    # NumPy's booleans and zero-dimensional arrays are not registered as numbers.Real.
    return isinstance(number, (float, int, numbers.Real)) or (
        getattr(number, "shape", None) == () and isinstance(number.item(), numbers.Real)
    )


def is_array(item: Any) -> bool:
    numpy = sys.modules.get("numpy")  # no array can exist until the user has imported it
    return numpy is not None and isinstance(item, numpy.ndarray)


def elementwise(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """Broadcast a function of scalars over NumPy arrays, of numbers or of Values."""
    numpy = sys.modules["numpy"]
    arrays = numpy.broadcast_arrays(*operands)
    cases = zip(*[array.ravel().tolist() for array in arrays], strict=True)
    return numpy.array([function(*case) for case in cases]).reshape(arrays[0].shape)[()]


def to_float(number: Any) -> float:
    if type(number) is not int and not is_real(number):
        kind = type(number).__name__
        advice = _ADVICE.get(kind, "")
        raise TypeError(f"expected a real number, got {kind} {reprlib.repr(number)}.{advice}")
    try:
        return float(number)
    except OverflowError:
        warn(f"overflow: this {type(number).__name__} is too large for a float")
        return inf if number > 0 else -inf


def report(name: str, operands: Sequence[float], result: float) -> None:
    """Warn about an inf or a NaN where it first arises, not each time it is passed on."""
    if not any(map(isnan, operands)) and (isnan(result) or all(map(isfinite, operands))):
        shown = ", ".join(map(repr, operands[:8])) + (", ..." if len(operands) > 8 else "")
        warn(f"{name}({shown}) gave {result}")


@contextmanager
def quietly() -> Iterator[None]:
    """Give no warnings. Unlike `warnings.catch_warnings`, this leaves other threads alone."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str) -> None:
    """Issue a RuntimeWarning against the user's line, however deep in the package we are."""
    if _quiet.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("autograd_mini."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def divide(a: float, b: float) -> float:
    return a / b if b else a * copysign(inf, b)


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and not b.is_integer():
            return nan
        return copysign(inf, a) if b % 2 == 1 else inf


def log(x: float) -> float:
    return math.log(x) if x else -inf


def log1p(x: float) -> float:
    return math.log1p(x) if x != -1 else -inf


def sinh(x: float) -> float:
    try:
        return math.sinh(x)
    except OverflowError:
        return copysign(inf, x)


def sigmoid(x: float) -> float:
    small = math.exp(-abs(x))
    return (1 if x >= 0 else small) / (1 + small)


def sigmoid_slope(x: float) -> float:
    """The textbook's y(1 - y), which is 0 as soon as y rounds to 1."""
    small = math.exp(-abs(x))
    return small / (1 + small) ** 2


def softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


def step(x: float) -> float:
    return 1.0 if x > 0 else 0.0 if x <= 0 else nan


def maximum(a: float, b: float) -> float:
    return a if a >= b or isnan(a) else b


def minimum(a: float, b: float) -> float:
    return a if a <= b or isnan(a) else b


def gaussian(x: float) -> float:
    """exp(-x²), with x split so that the large part of its square is not rounded."""
    if abs(x) > 28:
        return 0.0
    tail = math.fmod(x, 2.0**-20)
    head = x - tail
    return math.exp(-head * head) * math.exp(-tail * (x + head))


def exp_difference(a: float, b: float) -> float:
    """exp(a - b), restoring what the subtraction rounds away. Equal infinities give 1."""
    if a == b:
        return 1.0
    result = math.exp(a - b)
    return result + result * math.fsum((a, -b, b - a)) if 0 < result < inf else result


def scaled_power(scale: float, a: float, b: float, shift: float) -> float:
    """scale × a^(b - shift), even where the power alone would overflow. A zero scale gives 0."""
    if scale == 0:
        return 0.0
    exponent = b - shift
    result = power(a, exponent)
    if result == 0 and isinf(scale):  # the scale is b or log(a), and the power falls faster
        return 0.0
    if 0 < abs(a) < inf and isfinite(b):
        scale *= power(a, math.fsum((b, -shift, -exponent)))
        if isinf(result) or abs(result) < sys.float_info.min:
            root = power(abs(a), exponent / 2)
            return scale * root * copysign(root, result)
    return scale * result


def over_length(a: float, b: float) -> float:
    """a / √(a² + b²), and 0 at the origin."""
    if a == b == 0:
        return 0.0
    if isinf(a) and isfinite(b):
        return copysign(1.0, a)
    if isinf(b):
        return a / abs(b)
    larger = maximum(abs(a), abs(b))
    return a / larger / math.hypot(a / larger, b / larger)


def over_squares(a: float, b: float) -> float:
    """a / (a² + b²), and 0 at the origin."""
    larger = maximum(abs(a), abs(b))
    if larger in (0, inf):
        return 0.0
    squares = (a / larger) ** 2 + (b / larger) ** 2
    if 1e-20 < larger < 1:  # where a / larger could underflow though the result does not
        return a / (larger * larger * squares)
    return a / larger / squares / larger


def over_squares_slope(a: float, b: float) -> float:
    """(b² - a²) / (a² + b²)², and 0 at the origin."""
    larger = maximum(abs(a), abs(b))
    if larger == 0 or larger > 1e200:
        return 0.0
    squares = (a / larger) ** 2 + (b / larger) ** 2
    return (b - a) / larger * ((b + a) / larger) / squares**2 / larger / larger
