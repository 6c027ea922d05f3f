"""Checks on the arguments that networks, optimisers and pictures share."""

import math
import operator
from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from typing import Any

from . import floats
from .value import Value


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


def number(item: Any, where: str, flags: bool = False) -> float:
    """One entry as a finite float. True and False count only where `flags` are expected."""
    item = item.data if isinstance(item, Value) else item
    numeric = flags if type(item) is bool else floats.is_real(item) or isinstance(item, Decimal)
    try:
        if numeric and math.isfinite(item):
            return float(item)
    except (OverflowError, TypeError):  # too large for a float; a NumPy date or duration
        pass
    raise ValueError(f"{where} is {item!r:.60}, but must be a finite number")


def require_names(what: str, given: Any, expected: Collection[str]) -> None:
    """Raise a ValueError unless `given` is a mapping with exactly the expected keys."""
    if not isinstance(given, Mapping):
        raise ValueError(f"the {what} must be listed by name, got {given!r:.60}")
    missing = [name for name in expected if name not in given]
    extra = [name for name in given if name not in expected]
    faults = [
        f"{len(names)} {fault}, starting with {names[0]!r:.80}"
        for fault, names in [("missing", missing), ("unexpected", extra)]
        if names
    ]
    if faults:
        raise ValueError(f"the {what} do not fit: {'; '.join(faults)}")


def is_sequence(item: Any) -> bool:
    """Whether iterating gives entries in order: not keys, characters or a lone number's error."""
    return (
        hasattr(item, "__iter__")
        and getattr(item, "ndim", 1) > 0
        and not isinstance(item, (dict, Mapping, Set, str, bytes))
    )
