"""Plain data as JSON, and back with the same types: numbers, text, containers and arrays."""

import math
import re
from typing import Any

OTHER = object()  # what `encode` gives for anything else
MOST_NESTING = 20
_MAKERS: dict[str, Any] = {kind.__name__: kind for kind in (float, tuple, dict, set, frozenset)}
_MAKERS["range"] = lambda bounds: range(*bounds)


def is_constant(item: Any) -> bool:
    return encode(item) is not OTHER


def encode(item: Any, depth: int = 0) -> Any:
    kind = type(item)
    if kind.__module__ == "numpy" and getattr(item, "dtype", None) is not None:
        if item.dtype.kind not in "biuf":
            return OTHER
        listed = encode(item.tolist())
        return listed if kind.__name__ != "ndarray" else {f"array of {item.dtype.name}": listed}
    if isinstance(item, float):
        return float(item) if math.isfinite(item) else {"float": repr(item)}
    if kind in (int, bool, str, type(None)):
        return item
    if kind is range:
        return {"range": [item.start, item.stop, item.step]}
    if (
        kind not in (list, tuple, dict, set, frozenset) or depth > MOST_NESTING
    ):  # which also ends a cycle
        return OTHER
    entries = []
    for entry in map(list, item.items()) if kind is dict else item:
        entries.append(encode(entry, depth + 1))
        if entries[-1] is OTHER:
            return OTHER
    if kind in (set, frozenset):
        entries.sort(key=repr)
    return entries if kind is list else {kind.__name__: entries}


def decode(saved: Any, name: str) -> Any:
    try:
        return _decode(saved)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ValueError(f"{name!r:.80} is {saved!r:.60}, which is not plain data") from None


def _decode(saved: Any) -> Any:
    if isinstance(saved, list):
        return list(map(_decode, saved))
    if not isinstance(saved, dict):
        return saved
    [(kind, entries)] = saved.items()
    if kind in _MAKERS:
        return _MAKERS[kind](_decode(entries))
    if not (array := re.fullmatch(r"array of (bool|(u?int|float)\d+)", kind)):
        raise ValueError(kind)
    import numpy as np

    return np.array(_decode(entries), array[1])
