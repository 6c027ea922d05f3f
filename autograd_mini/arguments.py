"""Checks on the arguments that networks, optimisers and pictures share."""

import math
import operator
from typing import Any

from . import floats


def whole(name: str, number: Any, least: int | None = None) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be a whole number, got {number!r:.60}")
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    return operator.index(number)


def finite(name: str, number: Any, least: float = -math.inf) -> float:
    if not floats.is_real(number):
        raise TypeError(f"{name} must be a number, got {number!r:.60}")
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {number}")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}, got {number}")
    return float(number)


def one_of(name: str, choice: Any, *choices: Any) -> None:
    if choice not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {choice!r}")
