"""Methods of pandas and SciPy that insist on floats, and have no protocol to say otherwise.

Each is wrapped, once its library is loaded. The wrapper steps in only if it is given Values.
"""

import functools
import math
import operator
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from ...engine.value import Value
from ..protocols import is_table

# For a module's name, what is still to be wrapped: the path to a class, its method, and ours.
WAITING: dict[str, list[tuple[str, str, Any]]] = {}


def wrap_methods() -> None:
    for name in [name for name in WAITING if name in sys.modules]:
        for owner, method, ours in WAITING.pop(name, ()):
            with suppress(AttributeError):  # some are private, so another version may lack them
                home = operator.attrgetter(owner)(sys.modules[name])
                setattr(home, method, _given_values(getattr(home, method), ours))


def _given_values(theirs: Any, ours: Any) -> Any:
    @functools.wraps(theirs)
    def method(*args: Any, **kwargs: Any) -> Any:
        found = any(map(holds_values, (*args, *kwargs.values())))
        result = ours(*args, **kwargs) if found else NotImplemented
        return theirs(*args, **kwargs) if result is NotImplemented else result

    return method


def holds_values(item: Any) -> bool:
    if isinstance(item, (list, tuple)):
        return any(map(holds_values, item))
    if isinstance(item, np.ndarray):
        # Text ends the search, or every long column of it would be slow in pandas.
        found = (x for x in item.flat if isinstance(x, (Value, str)))
        return item.dtype == object and isinstance(next(found, None), Value)
    if type(item).__name__ == "DataFrameGroupBy":
        return holds_values(item.obj)
    if is_table(item):
        if item.ndim == 1:
            return item.dtype == object and holds_values(item.to_numpy())
        return any(holds_values(item.iloc[:, k]) for k in np.flatnonzero(item.dtypes == "O"))
    return isinstance(item, Value) or hasattr(type(item), "stands_for_array")


def pin(x: Any) -> Any:
    """A Value's number. The compiler sees the tests, so its code holds for this number only."""
    if not isinstance(x, Value):
        return x
    return x._data if x == x._data or x != x else math.nan
