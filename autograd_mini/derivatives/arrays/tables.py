"""pandas Series and frames that hold Values.

pandas does arithmetic on objects as it does on floats. But its mean, for one, insists on floats.
So these stand behind the methods that its reductions, its casts and NumPy's ufuncs go through,
and those that look for missing entries, which would not know a Value of NaN for one.
"""

import math
import sys
from typing import Any

import numpy as np

from ...engine.value import Value
from ..protocols import is_table as is_table
from .methods import WAITING, holds_values, pin

_LIKE: Any = Value(0.0)  # np.asarray(x, like=a Value) gives an array of ours
_REDUCTIONS = {"sum", "prod", "mean", "median", "var", "std", "min", "max"}


def call_ufunc(ufunc: Any, method: str, inputs: Any, options: Any) -> Any:
    """A ufunc of tables and Values, with the labels that pandas would give its result."""
    first, *others = filter(is_table, inputs)
    if ufunc is np.matmul:
        left, right = inputs
        return left @ right if is_table(left) else right.__rmatmul__(np.asarray(left))
    if others:
        inputs = first.align(others[0], axis=None if first.ndim == others[0].ndim else "columns")
        first = max(inputs, key=lambda table: table.ndim)
    arrays = [np.asarray(x, like=_LIKE) if is_table(x) else x for x in inputs]
    result = getattr(ufunc, method)(*arrays, **options)
    if method != "__call__":
        return result
    if ufunc.nout > 1:
        return tuple([_labelled(part, first) for part in result])
    return _labelled(result, first)


def _ufunc(table: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    return call_ufunc(ufunc, method, inputs, options)


def _reduce(table: Any, _: Any, name: str, *, axis: Any = 0, **options: Any) -> Any:
    if options.get("numeric_only") and table.ndim == 2:
        table = table._get_numeric_data()
    is_text = any(isinstance(x, str) for x in np.asarray(table).flat)
    if name not in _REDUCTIONS or options.get("min_count") or is_text:
        return NotImplemented
    function = getattr(np, "nan" * options.get("skipna", True) + name)
    axis = {"index": 0, "rows": 0, "columns": 1}.get(axis, axis)
    ddof = {"ddof": options["ddof"]} if "ddof" in options else {}
    result = function(np.asarray(table, like=_LIKE), axis=axis, **ddof)
    if not np.ndim(result):
        return result
    return sys.modules["pandas"].Series(np.asarray(result), table.axes[1 - axis])


def _astype(table: Any, dtype: Any, **_: Any) -> Any:
    """Values are floats already."""
    return table.copy() if dtype in (float, "float", "float64", np.float64) else NotImplemented


def _covariance(function: Any) -> Any:
    def method(series: Any, other: Any, **options: Any) -> Any:
        if options.pop("method", "pearson") != "pearson" or options.keys() - {"ddof"}:
            return NotImplemented
        pairs = sys.modules["pandas"].concat([series, other], axis=1, join="inner").dropna()
        return function(np.asarray(pairs, like=_LIKE).T, **options)[0, 1]

    return method


def _is_missing(item: Any, **_: Any) -> Any:
    if not isinstance(item, (Value, np.ndarray)):
        return NotImplemented
    if isinstance(item, Value):
        return bool(item != item)
    return np.fromiter(map(sys.modules["pandas"].isna, item.flat), bool).reshape(item.shape)


def _by_group(operation: Any, *, values: Any, **options: Any) -> Any:
    """This is compiled code, so it must be given a real NaN for each one that a Value holds."""
    cleared = np.where(_is_missing(values), math.nan, np.asarray(values))
    return operation.cython_operation.__wrapped__(operation, values=cleared, **options)


def _on_numbers(name: str) -> Any:
    """For a method whose result has no slope, and which would tell equal Values apart."""
    return lambda table, *args, **options: getattr(table.map(pin), name)(*args, **options)


def _by_type(name: str) -> Any:
    """For a method that picks columns by type, where a column of Values is one of floats."""

    def method(frame: Any, *args: Any, **options: Any) -> Any:
        numbered = frame.set_axis(range(frame.shape[1]), axis=1)
        for place in [place for place, column in numbered.items() if holds_values(column)]:
            numbered[place] = 0.0
        return frame.iloc[:, getattr(numbered, name)(*args, **options).columns]

    return method


def _grouped_numbers(groups: Any, *, numeric_only: bool = False, **_: Any) -> Any:
    return groups._obj_with_exclusions._get_numeric_data()._mgr if numeric_only else NotImplemented


def _labelled(array: Any, model: Any) -> Any:
    labels = {"name": model.name} if model.ndim == 1 else {"columns": model.columns}
    return type(model)(np.asarray(array), index=model.index, **labels)


_OF_BOTH = {"_reduce": _reduce, "__array_ufunc__": _ufunc, "astype": _astype}
_OF_BOTH |= {name: _on_numbers(name) for name in ["rank", "nunique", "duplicated"]}
WAITING["pandas"] = [
    *[(owner, *pair) for owner in ["Series", "DataFrame"] for pair in _OF_BOTH.items()],
    *[("DataFrame", name, _by_type(name)) for name in ["select_dtypes", "_get_numeric_data"]],
    ("Series", "_duplicated", _on_numbers("_duplicated")),
    ("Series", "corr", _covariance(np.corrcoef)),
    ("Series", "cov", _covariance(np.cov)),
    ("_libs.lib", "maybe_convert_numeric", lambda values, *_, **__: (values, None)),  # to_numeric
    ("core.dtypes.missing", "_isna", _is_missing),
    ("core.dtypes.missing", "_isna_array", _is_missing),
    ("core.groupby.ops.WrappedCythonOp", "cython_operation", _by_group),
    ("core.groupby.DataFrameGroupBy", "_get_data_to_aggregate", _grouped_numbers),
]
