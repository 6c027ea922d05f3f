"""What NumPy looks for on a Value. Only NumPy's calls load the code behind it, in arrays/."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from ..engine.value import Value


@cache
def arrays() -> Any:
    return importlib.import_module(".arrays", __package__)


def with_numpy(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call f, which is being differentiated or traced, so that np.array([a, b]) works in it."""
    return arrays().run(f, *args, **kwargs) if sys.modules.get("numpy") else f(*args, **kwargs)


def is_table(item: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(item, (pandas.Series, pandas.DataFrame))


def _ufunc(name: str) -> Callable[..., Any]:
    return lambda self, *others: arrays().RULES[name](self, *others)


def _array_method(name: str) -> Callable[..., Any]:
    def method(self: Value, *args: Any, **kwargs: Any) -> Any:
        numpy = importlib.import_module("numpy")
        result = getattr(numpy.asarray(self, like=self), name)(*args, **kwargs)
        return result[()] if isinstance(result, numpy.ndarray) else result

    return method


_TRIGONOMETRY = "sin cos tan sinh cosh tanh"
_UFUNCS = "arctan2 cbrt conjugate deg2rad degrees exp2 fabs fmod rad2deg radians rint"
_METHODS = "astype clip copy flatten max mean min ravel reshape squeeze sum"
_ATTRIBUTES = {
    "__array_ufunc__": lambda *args, **kwargs: arrays().call_ufunc(*args, **kwargs),
    "__array_function__": lambda *args: arrays().call_function(*args),
    # A bare object array, such as np.array([a, b]), calls each item's method of the ufunc's name.
    **{f"arc{name}": getattr(Value, f"a{name}") for name in _TRIGONOMETRY.split()},
    **{name: _ufunc(name) for name in _UFUNCS.split()},
    # An item of a float array, or its sum, can be used as an array with no axes. So can ours.
    "shape": (),
    "ndim": 0,
    "size": 1,
    **dict.fromkeys(["T", "real"], property(lambda self: self)),
    **{name: _array_method(name) for name in _METHODS.split()},
}
for _name, _attribute in _ATTRIBUTES.items():
    setattr(Value, _name, _attribute)
