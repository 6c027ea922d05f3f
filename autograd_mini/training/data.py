"""Reading data as users hold it into a table of finite floats."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from numbers import Real
from typing import Any

from ..engine.arguments import is_sequence, number
from ..nn.columns import Names, entries, in_order, is_frame, names_in, places
from ..nn.layers import MLP, Layer, Neuron
from ..nn.losses import Rule

# A list of lists of floats or, if NumPy or pandas held the data, a C-ordered 2-D float64 array.
# Lists may differ in length where the model allows it.
# It may be the user's own object, so nothing may write to it.
Table = Any


_NUMERIC_KINDS = ("b", "i", "u", "f")


def read(source: Any, name: str, names: Names = None, ragged: bool = False) -> Table:
    """One row per case, where a flat sequence is one column. Bad data raises a ValueError.

    Columns that have names are put in the order of `names`.
    """
    if hasattr(source, "toarray"):
        raise ValueError(f"{name} is a sparse matrix: pass {name}.toarray()")
    if hasattr(source, "__array__"):
        order = places(names_of(source), names, name)
        table = _read_array(source, name, ragged)
        return table if order is None else table.take(order, axis=1)
    if not is_sequence(source):
        raise ValueError(f"{name} must be a list, array or frame of cases, got {source!r:.60}")
    rows = list(source)
    if names := names or names_of(rows):
        rows = [in_order(row, names) for row in rows]
    return _read_rows(rows, name, ragged=ragged)


def names_of(source: Any) -> Names:
    """The names of a table's columns, if it has any."""
    if isinstance(source, (list, tuple)):
        return names_in(source[0]) if source else None
    return None if hasattr(source, "iloc") and source.ndim == 1 else names_in(source)


def takes_any_length(model: Any) -> bool:
    return type(model) not in (Neuron, Layer, MLP)


def read_cases(
    rows: Any,
    targets: Any,
    prefix: str = "",
    names: tuple[Names, Names] = (None, None),
    ragged: bool = False,
) -> tuple[Table, Table]:
    given = rows, targets
    rows = read(rows, f"{prefix}rows", names[0], ragged)
    targets = read(targets, f"{prefix}targets", names[1], ragged)
    if len(rows) != len(targets):
        raise ValueError(
            f"there are {len(rows)} {prefix}rows but {len(targets)} {prefix}targets, "
            f"so row {min(len(rows), len(targets))} has no partner"
        )
    require_one_index(*given, prefix)
    return rows, targets


def require_one_index(rows: Any, targets: Any, prefix: str = "") -> None:
    """Cases pair up by position, which is a mistake where pandas would pair them otherwise."""
    if not (hasattr(rows, "iloc") and hasattr(targets, "iloc")) or len(rows) != len(targets):
        return
    if not rows.index.equals(targets.index) and rows.index.tolist() != targets.index.tolist():
        raise ValueError(
            f"the indexes of the {prefix}rows and the {prefix}targets disagree. To pair them by "
            "label, pass targets.loc[rows.index]; by position, targets.to_numpy()."
        )


def is_ragged(table: Table) -> bool:
    return type(table) is list and len(set(map(len, table))) > 1


def by_shape(*tables: Table) -> dict[tuple[int, ...], Sequence[int]]:
    """The numbers of the cases with each set of lengths, shortest first."""
    if not any(map(is_ragged, tables)):
        return {tuple(len(table[0]) for table in tables): range(len(tables[0]))}
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, shape in enumerate(zip(*[map(len, table) for table in tables], strict=True)):
        groups.setdefault(shape, []).append(index)
    return dict(sorted(groups.items()))


def only(table: Table, indices: Sequence[int]) -> Table:
    """One of the groups from `by_shape`."""
    return table if len(indices) == len(table) else [table[index] for index in indices]


def largest(table: Table) -> float:
    """The largest size of any entry."""
    if type(table) is list:
        return max(map(abs, chain.from_iterable(table)))  # type: ignore[no-any-return]
    return float(abs(table).max())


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
    table: Table,
    name: str,
    test: Callable[[Any], Any],
    columns: Sequence[Any] = (),
    only: Sequence[int] = (),
) -> str | None:
    """Where the first entry to fail the test is, and what it is. `only` lists columns to test."""
    only = only or range(len(table[0]))
    if type(table) is list:
        if all(map(test, set(chain.from_iterable(table)))):
            return None
        passed = [test(row[column]) for row in table for column in only]
        if all(passed):
            return None
        place = passed.index(False)
    elif (grid := test(table)[:, only]).all():
        return None
    else:
        place = int(grid.argmin())
    row, column = place // len(only), only[place % len(only)]
    return f"{_place(name, row, column, columns)} is {table[row][column]}"


def _read_array(source: Any, name: str, ragged: bool) -> Table:
    import numpy as np

    columns = list(getattr(source, "columns", ()))
    kinds: Any = source.dtypes if is_frame(source) else [getattr(source, "dtype", None)]
    # NumPy would get numbers for polars' dates, and text for the numbers beside its text.
    if any(hasattr(kind, "is_numeric") and not _is_polars_number(kind) for kind in kinds):
        source = source.rows() if is_frame(source) else source.to_list()
        return _as_array(_read_rows(source, name, columns, ragged))
    if hasattr(source, "iloc") and all(kind.kind in _NUMERIC_KINDS for kind in kinds):
        source = source.to_numpy(float, na_value=math.nan)  # mixed columns, without boxing
    array = np.asarray(source)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one flat row per case, but has shape {array.shape}")
    if array.dtype.kind not in _NUMERIC_KINDS or not array.size:
        # tolist() would turn dates and durations into whole numbers.
        listed = (array.astype(str) if array.dtype.kind in "mM" else array).tolist()
        return _as_array(_read_rows(listed, name, columns, ragged))
    if hasattr(source, "filled"):  # masked entries are missing, whatever lies beneath
        array = np.asarray(source.astype(float).filled(math.nan))
    array = np.require(array.reshape(len(array), -1), float, ["C", "ALIGNED"])
    require(array, name, (np.isfinite, "a finite number"), columns)
    return array


def _is_polars_number(kind: Any) -> bool:
    return bool(kind.is_numeric()) or str(kind) == "Boolean"


def _as_array(rows: list[list[float]]) -> Table:
    import numpy as np

    return rows if is_ragged(rows) else np.array(rows)


def _read_rows(
    rows: list[Any], name: str, columns: Sequence[Any] = (), ragged: bool = False
) -> Table:
    if not rows:
        raise ValueError(f"{name} is empty: there is no row 0")
    kinds = set(map(type, rows))
    if kinds <= {float, int, bool}:
        rows = [[entry] for entry in rows]
    elif kinds <= {list, tuple}:
        rows = rows if kinds == {list} else list(map(list, rows))
    else:
        rows = list(map(entries, rows))
    lengths, width = list(map(len, rows)), len(rows[0])
    if 0 in lengths:
        raise ValueError(f"{name}: row {lengths.index(0)} is empty: there is no column 0")
    if not ragged and is_ragged(rows):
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
    if name == "targets" and isinstance(label := rows[0][0], str):
        raise ValueError(
            f"{_place(name, 0, 0, columns)} is {str(label)!r:.60}, but must be a finite number. "
            "For text labels, use autograd_mini.estimators.Classifier."
        )
    return [
        [number(x, _place(name, index, column, columns), True) for column, x in enumerate(row)]
        for index, row in enumerate(rows)
    ]


def _place(name: str, row: int, column: int, columns: Sequence[Any]) -> str:
    title = f" ({columns[column]!r})" if columns and columns[column] != column else ""
    return f"{name}: row {row}, column {column}{title}"
