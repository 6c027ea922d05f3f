"""Float arithmetic that `math` lacks: IEEE 754 results where it raises, and no lost digits.

There is no calculus here, and nothing that is needed to understand backpropagation.
"""

import math
import numbers
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from math import copysign, inf, isfinite, isnan, nan
from typing import Any

_held: ContextVar[Any] = ContextVar("held", default=None)  # where warnings go instead, by topic
_OURS = "autograd_mini.", "contextlib"
_ADVICE = {
    "str": " Convert text with float().",
    "Value": " A Value's number is its .data, as in: w.data = w.data - 0.1 * w.grad",
    **dict.fromkeys(["list", "tuple", "ndarray"], " Handle its numbers one at a time."),
}


def is_real(number: Any) -> bool:
    # NumPy's booleans and zero-dimensional arrays are not registered as numbers.Real.
    return isinstance(number, (float, int, numbers.Real)) or (
        getattr(number, "shape", None) == ()
        and hasattr(number, "dtype")
        and isinstance(number.item(), numbers.Real)
    )


def is_array(item: Any) -> bool:
    numpy = sys.modules.get("numpy")  # no array can exist until the user has imported it
    return numpy is not None and isinstance(item, numpy.ndarray)


def elementwise(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """Broadcast a function of scalars over NumPy arrays or pandas tables, of numbers or Values."""
    numpy = sys.modules["numpy"]
    with without_numpy_s_warnings():
        result = numpy.frompyfunc(function, len(operands), 1)(*operands)
    for item in numpy.asarray(result).flat:
        if hasattr(item, "_apply"):  # `like` a Value asks for an array that handles Values
            return numpy.asarray(result, like=item) if type(result) is numpy.ndarray else result
    return result if type(result) is float else result.astype(float)


def without_numpy_s_warnings() -> Any:
    """For rows that run in a loop of NumPy's, and give their own. "ignore" would stop those too."""
    return sys.modules["numpy"].errstate(all="call", call=lambda *_: None)


def has_axes(item: Any) -> bool:
    return hasattr(item, "__array_ufunc__") and hasattr(item, "__len__")


def call_on_floats(op: Any, operands: Sequence[Any]) -> Any:
    """Call a row with its other numbers made floats, and once for each item of any arrays."""
    if type(op.partials) is tuple and any(map(has_axes, operands)):
        return elementwise(op, operands)
    return op(*[x if hasattr(x, "_apply") else to_float(x) for x in operands])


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
        settings = numpy.geterr() if (numpy := sys.modules.get("numpy")) else {}
        cause = "invalid" if isnan(result) else "divide" if 0 in operands else "over"
        if settings.get(cause) == "ignore":  # by np.errstate
            return
        shown = ", ".join(map(repr, operands[:8])) + (", ..." if len(operands) > 8 else "")
        warn(f"{name}({shown}) gave {result}", topic=f"{name} {cause}")


@contextmanager
def quietly(unless: Iterable[Any] = ()) -> Iterator[None]:
    """Hold warnings back. Unlike `warnings.catch_warnings`, this leaves other threads alone.

    They are given after all if, at the end, an inf or NaN is among the numbers or Values in
    `unless`. So an infinite slope that a flat relu cuts off is no cause for alarm.
    """
    held: dict[str, Any] = {}
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
    _give_if_harmed(held, unless)


def quiet_if_harmless(sweep: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """The same for the backward pass, whose results are its leaves' gradients, and quicker."""

    @wraps(sweep)
    def quiet_sweep(order: Any, root: Any) -> None:
        held: dict[str, Any] = {}
        context = copy_context()
        context.run(_held.set, held)
        context.run(sweep, order, root)
        if held:
            _give_if_harmed(held, [node._grad for node in order if node.op is None])

    return quiet_sweep


def _give_if_harmed(held: dict[str, Any], results: Iterable[Any]) -> None:
    if held and not all(isfinite(getattr(x, "_data", x)) for x in results):
        for warning in held.values():
            warn(*warning)


def warn(message: str, category: type[Warning] = RuntimeWarning, topic: str = "") -> None:
    """Issue a RuntimeWarning against the user's line, however deep in the package we are."""
    if (held := _held.get()) is not None:
        held.setdefault(topic, (message, category, topic))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    # By default Python shows a text once for each line. Some hold numbers, so we go by the topic.
    shown, line = frame.f_globals.setdefault("__warningregistry__", {}), frame.f_lineno
    filters, as_they_were = shown.get((topic, line), (None, None))
    # Free-threaded Python keeps the filters of `catch_warnings` apart from the module's.
    current = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    if filters is not current or filters != as_they_were:
        warnings.warn(message, category, stacklevel=level)
        if topic and (message, category, line) in shown:
            shown[topic, line] = current, list(current)


def divide(a: float, b: float) -> float:
    try:
        return a / b
    except ZeroDivisionError:
        return a * copysign(inf, b)


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and not b.is_integer():
            return nan
        return copysign(inf, a) if b % 2 == 1 else inf


def log(x: float) -> float:
    return math.log(x) if x else -inf


def log2(x: float) -> float:
    return math.log2(x) if x else -inf


def log10(x: float) -> float:
    return math.log10(x) if x else -inf


def log1p(x: float) -> float:
    return math.log1p(x) if x != -1 else -inf


def acosh(x: float) -> float:
    return math.acosh(max(x, 0.0))  # musl gives a number for some large negative x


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


def pick(test: Any, a: Any, b: Any) -> Any:
    """`a if test else b`, in a form that the compiler can run on its registers too."""
    return a if test is True else b if test is False else test.select(a, b)


def step(x: Any) -> Any:
    return pick(x > 0, 1.0, pick(x <= 0, 0.0, x))  # NaN stays NaN


def relu(x: Any) -> Any:
    return pick(x <= 0, 0.0, x)
