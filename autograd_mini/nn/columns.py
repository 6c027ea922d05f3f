"""Matching the columns of a frame, or of one of its rows, to those that a model was fitted on."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..engine.arguments import is_sequence, require_names

Names = Sequence[str] | None


def is_frame(item: Any) -> bool:
    return hasattr(item, "columns") and hasattr(item, "dtypes")


def names_in(row: Any) -> Names:
    """The names of a frame's columns, or of the entries of a pandas row, dict or NumPy record."""
    if isinstance(row, Mapping):
        return tuple(map(str, row))
    if is_frame(row) or hasattr(row, "iloc"):
        return tuple(map(str, row.columns if is_frame(row) else row.index))
    return _record_names(row)


def _record_names(row: Any) -> Names:
    return getattr(getattr(row, "dtype", None), "names", None)


def places(given: Names, expected: Names, what: str) -> list[int] | None:
    """Where each expected column is among those given, or None if they go by position."""
    if not given or not expected or list(given) == list(expected):
        return None
    found = {name: place for place, name in enumerate(given)}
    try:
        require_names(f"columns of {what}", found, dict.fromkeys(expected))
    except ValueError as error:
        advice = "Select the columns that the model was fitted on, or pass .to_numpy()"
        raise ValueError(f"{error}. {advice} to go by position.") from None
    if not len(found) == len(given) == len(expected):
        raise ValueError(f"the columns of {what} cannot be matched, since two have one name")
    return [found[name] for name in expected]


def in_order(row: Any, names: Names) -> Any:
    """One case, with its entries in the order of `names` if it has names of its own."""
    if not names or type(row) is list:
        return row
    given = names_in(row)
    if fields := getattr(row, "_fields", None):
        # itertuples writes _0, _1 ... for names that Python would not take. Those go by position.
        pairs = zip(fields, (*names, *fields), strict=False)
        given = [name if field.startswith("_") else field for field, name in pairs]
    order = places(given, names, "this row")
    if order is None and not isinstance(row, Mapping):
        return row
    numbers = list(row.values()) if isinstance(row, Mapping) else entries(row)
    return [numbers[place] for place in order or range(len(numbers))]


def entries(case: Any) -> list[Any]:
    """What one case holds. A plain loop over a frame would give its column names instead."""
    if not is_frame(case):
        return list(case) if is_sequence(case) or _record_names(case) else [case]
    if len(case) != 1:
        raise ValueError(
            f"expected one case, got a frame of {len(case)} rows. Take them one at a time, "
            "or use model.predict(frame)."
        )
    return list(case.iloc[0] if hasattr(case, "iloc") else case.row(0))
