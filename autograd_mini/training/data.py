"""Reading data as users hold it into a rectangular table of finite floats."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from numbers import Real
from typing import Any

from ..engine.arguments import is_sequence, number
from ..nn.losses import Rule

# A list of lists of floats or, if NumPy or pandas held the data, a C-ordered 2-D float64 array.
# It may be the user's own object, so nothing may write to it.
Table = Any


_NUMERIC_KINDS = ("b", "i", "u", "f")


def read(source: Any, name: str) -> Table:
    """One row per case, where a flat sequence is one column. Bad data raises a ValueError."""
    if hasattr(source, "toarray"):
        raise ValueError(f"{name} is a sparse matrix: pass {name}.toarray()")
    if hasattr(source, "__array__"):
        return _read_array(source, name)
    if not is_sequence(source):
        raise ValueError(f"{name} must be a list, array or frame of cases, got {source!r:.60}")
    return _read_rows(list(source), name)


def read_cases(rows: Any, targets: Any, prefix: str = "") -> tuple[Table, Table]:
    rows, targets = read(rows, f"{prefix}rows"), read(targets, f"{prefix}targets")
    if len(rows) != len(targets):
        raise ValueError(
            f"there are {len(rows)} {prefix}rows but {len(targets)} {prefix}targets, "
            f"so row {min(len(rows), len(targets))} has no partner"
        )
    return rows, targets


def pick(table: Table, indices: Iterable[int]) -> Iterator[list[float]]:
    """The given rows, one at a time, as new lists that a model is free to change."""
    return map(list if type(table) is list else type(table).tolist, map(table.__getitem__, indices))


def all_finite(rows: list[list[float]]) -> bool:
    # A finite sum settles it several times faster than a look at each entry.
    return math.isfinite(sum(chain.from_iterable(rows))) or all(
        map(math.isfinite, chain.from_iterable(rows))
    )


def copied(table: Table) -> Table:
    return [row[:] for row in table] if type(table) is list else table.copy()


def row_sums(table: Table) -> Table:
    return [[sum(row)] for row in table] if type(table) is list else table.sum(1, keepdims=True)


def require(table: Table, name: str, rule: Rule, columns: Sequence[Any] = ()) -> None:
    """Raise a ValueError at the first entry that fails the rule."""
    if fault := first_fault(table, name, rule[0], columns):
        raise ValueError(f"{fault}, but must be {rule[1]}")


def first_fault(
    table: Table, name: str, test: Callable[[Any], Any], columns: Sequence[Any] = ()
) -> str | None:
    """Where the first entry to fail the test is, and what it is."""
    if type(table) is list:
        if all(map(test, set(chain.from_iterable(table)))):
            return None
        place = [*map(test, chain.from_iterable(table))].index(False)
    elif (passed := test(table)).all():
        return None
    else:
        place = int(passed.argmin())
    row, column = divmod(place, len(table[0]))
    return f"{_place(name, row, column, columns)} is {table[row][column]}"


def _read_array(source: Any, name: str) -> Table:
    import numpy as np

    columns = list(getattr(source, "columns", ()))
    if hasattr(source, "iloc"):
        types = source.dtypes if source.ndim == 2 else [source.dtype]
        if all(dtype.kind in _NUMERIC_KINDS for dtype in types):
            source = source.to_numpy(float, na_value=math.nan)  # mixed columns, without boxing
    array = np.asarray(source)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one flat row per case, but has shape {array.shape}")
    if array.dtype.kind not in _NUMERIC_KINDS or not array.size:
        # tolist() would turn dates and durations into whole numbers.
        entries = (array.astype(str) if array.dtype.kind in "mM" else array).tolist()
        return np.array(_read_rows(entries, name, columns))
    if hasattr(source, "filled"):  # masked entries are missing, whatever lies beneath
        array = np.asarray(source.astype(float).filled(math.nan))
    array = np.require(array.reshape(len(array), -1), float, ["C", "ALIGNED"])
    require(array, name, (np.isfinite, "a finite number"), columns)
    return array


def _read_rows(rows: list[Any], name: str, columns: Sequence[Any] = ()) -> Table:
    if not rows:
        raise ValueError(f"{name} is empty: there is no row 0")
    kinds = set(map(type, rows))
    if kinds <= {float, int, bool}:
        rows = [[entry] for entry in rows]
    elif kinds <= {list, tuple}:
        rows = rows if kinds == {list} else list(map(list, rows))
    else:
        rows = [list(row) if is_sequence(row) else [row] for row in rows]
    if not (width := len(rows[0])):
        raise ValueError(f"{name}: row 0 is empty: there is no column 0")
    if set(map(len, rows)) != {width}:
        index, length = next((i, len(row)) for i, row in enumerate(rows) if len(row) != width)
        raise ValueError(
            f"{name}: row {index} has {length} column(s) but row 0 has {width}, "
            f"so column {min(length, width)} is {'missing' if length < width else 'extra'}"
        )
    # Whole-table passes clear ordinary data quickly. Anything else is read an entry at a time.
    kinds = set(map(type, chain.from_iterable(rows)))
    if all(issubclass(kind, Real) for kind in kinds):
        try:
            table = rows if kinds == {float} else [[*map(float, row)] for row in rows]
            if all_finite(table):
                return table
        except OverflowError:
            pass
    return [
        [number(x, _place(name, index, column, columns), True) for column, x in enumerate(row)]
        for index, row in enumerate(rows)
    ]


def _place(name: str, row: int, column: int, columns: Sequence[Any]) -> str:
    title = f" ({columns[column]!r})" if columns and columns[column] != column else ""
    return f"{name}: row {row}, column {column}{title}"
