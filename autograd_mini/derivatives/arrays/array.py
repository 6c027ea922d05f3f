"""The array that holds Values, and how a call of NumPy's finds its way to our rules."""

import functools
import math
import sys
from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...engine.floats import without_numpy_s_warnings
from ...engine.value import Value
from . import tables
from .methods import pin, wrap_methods

Function = Callable[..., Any]

# The other files of this folder fill these in.
RULES: dict[str, Function] = {}  # for a ufunc's name, its rule on scalars
ON_MASKS: dict[str, Function] = {}  # the same where all the operands are booleans, if that differs
FOLDS: dict[str, Function] = {}  # its reduction of a list, if that beats going pair by pair
FUNCTIONS: dict[Any, Function] = {}  # for any other function of NumPy's, ours on whole arrays
# SciPy's functions are there too, under their full names, for adopting.py.

MAKERS: set[Any] = {np.array, np.asarray, np.asanyarray, np.ascontiguousarray}
MAKERS |= {np.empty, np.eye, np.full, np.identity, np.ones, np.zeros}

# What NumPy says when its compiled code is given objects.
OBJECT_TROUBLE = ["dtype('O')", "not supported for the input types", "loop of ufunc"]

_SCALARS = frozenset([Value, float, int, np.float64])

# These take positions or counts, which they need as real ints.
_INDEXING = {
    np.bincount, np.choose, np.delete, np.insert, np.isin, np.ix_, np.put, np.put_along_axis,
    np.repeat, np.take, np.take_along_axis, np.unique,
}  # fmt: skip


def replaces(*functions: Any) -> Callable[[Function], Function]:
    """Run the decorated function in place of these, whenever they are given Values."""

    def register(ours: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, ours))
        return ours

    return register


def call_function(_: Any, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`__array_function__`: our version if there is one. Most of NumPy's own serve as they are."""
    if function in FUNCTIONS:
        out = kwargs.pop("out", None)
        return _stored(FUNCTIONS[function](*args, **kwargs), out)
    if function not in _INDEXING:
        args = [x.array if type(x) is Discrete and x.dtype != bool else x for x in args]
    if _is_float(kwargs.get("dtype")):
        kwargs["dtype"] = object
    try:
        return as_numpy_does(function, *args, **kwargs)
    except TypeError as error:
        if function.__module__ == "numpy.linalg" or any(x in str(error) for x in OBJECT_TROUBLE):
            raise refusal(f"{function.__module__}.{function.__name__}") from error
        raise


def as_numpy_does(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run NumPy's own code for a function, without its asking us again."""
    return wrap(np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs))


def call_ufunc(_: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`__array_ufunc__`: apply the ufunc's rule on scalars in the way that `method` asks."""
    name, rule = ufunc.__name__, _rule(ufunc)
    if method == "__call__" and rule and not options and _SCALARS.issuperset(map(type, inputs)):
        # The usual call in a loop written by hand, such as np.sin(x) or row[0] * w.
        scalars = [float(x) if type(x) is np.float64 else x for x in inputs]
        return _typed(rule(*scalars), ufunc)
    wrap_methods()  # outside a transformation, this is how Values first get into a table
    if any(map(tables.is_table, inputs)):
        return tables.call_ufunc(ufunc, method, inputs, options)
    outs = options.pop("out", (None,) * ufunc.nout)
    if name in ON_MASKS and method != "reduce" and all(map(_is_mask, inputs)):
        rule = ON_MASKS[name] if method == "__call__" else rule
    if rule is None:
        result = _without_rule(ufunc, method, inputs, options)
    elif ufunc.signature:
        result = rule(*inputs, **options)
    elif method == "__call__":
        result = _call(rule, ufunc, inputs, outs, **options)
    elif method == "reduce":
        result = _reduce(rule, ufunc, inputs[0], **options)
    else:  # accumulate, outer, at and reduceat; the last two take positions in second place
        indexed = method in ("at", "reduceat")
        arrays = [x if indexed and place == 1 else plain(x) for place, x in enumerate(inputs)]
        if method == "at":
            _require_room(arrays[0])
        options.pop("dtype", None)
        with without_numpy_s_warnings():
            result = wrap(getattr(np.frompyfunc(rule, ufunc.nin, 1), method)(*arrays, **options))
    return _stored(result, outs[0]) if ufunc.nout == 1 else tuple(map(_stored, result, outs))


def _method(function: Any) -> Function:
    """A method that ndarray would run in C, out of reach of the protocols."""
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


class Array(np.ndarray[Any, Any]):
    """An object array of Values, and perhaps floats, that NumPy treats as it does a float array."""

    __array_ufunc__: Any = call_ufunc
    __array_function__: Any = call_function
    argmax, argmin, argsort = _method(np.argmax), _method(np.argmin), _method(np.argsort)
    clip, dot, round = _method(np.clip), _method(np.dot), _method(np.round)
    searchsorted, std = _method(np.searchsorted), _method(np.std)

    real, imag = property(lambda self: self), property(lambda self: np.zeros_like(self))

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self[...] = np.sort(self, *args, **kwargs)

    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        """Values are floats already. An int or a bool has no gradient to lose."""
        kind = np.dtype(dtype).kind
        if kind in "iu":
            return pinned(np.trunc(self)).astype(dtype)
        if kind == "b":
            return self != 0
        if kind == "f":
            return each(lambda x: 1.0 * x if hasattr(x, "__index__") else x, self)
        return super().astype(dtype, *args, **kwargs)

    def __setitem__(self, key: Any, item: Any) -> None:
        if (
            type(key) is Discrete
            and _is_mask(key)
            and key.shape == self.shape
            and not np.ndim(item)
        ):
            key, item = ..., np.where(key, item, self)  # one path, whatever the mask
        super().__setitem__(key, plain(item) if type(item) is Discrete else item)


class Discrete(NDArrayOperatorsMixin):
    """An array of ints or bools while the compiler traces, when each is really a Value.

    In arithmetic and in `np.where` it stays one, so that one path serves every outcome. It is no
    ndarray, so that NumPy must ask for real ints or bools to index with, as in `data[v > 0]`.
    """

    __array_ufunc__: Any = call_ufunc
    __array_function__: Any = call_function
    stands_for_array = True

    def __init__(self, array: Any) -> None:
        self.array = array

    @property
    def dtype(self) -> Any:
        return np.dtype(bool if all(map(_is_mask, self.array.flat)) else int)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return pinned(self.array).astype(dtype or self.dtype)

    def astype(self, dtype: Any) -> Any:
        return self + 0 if np.dtype(dtype).kind in "iu" else self.array.astype(dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.array, name)
        return (lambda *a, **k: wrap(found(*a, **k))) if callable(found) else wrap(found)

    def __getitem__(self, key: Any) -> Any:
        return wrap(self.array[key])

    def __setitem__(self, key: Any, item: Any) -> None:
        self.array[key] = item

    def __len__(self) -> int:
        return len(self.array)

    def __bool__(self) -> bool:
        return bool(self.array)


def wrap(result: Any) -> Any:
    """A result as the user should get it: any object array in it becomes one of ours."""
    if type(result) in (list, tuple):
        return type(result)(map(wrap, result))
    if not isinstance(result, np.ndarray):
        return result
    if result.dtype != object:
        return np.asarray(result)
    if result.size and all(map(hasattr, result.flat, repeat("__index__"))):
        if any(isinstance(x, Value) for x in result.flat):
            return Discrete(result.view(Array))
        if all(type(x) is bool for x in result.flat):
            return np.array(result, bool)
    return result.view(Array)


def is_variable(item: Any) -> bool:
    """Whether this is a Value, other than one that stands for an int or a bool in a trace."""
    return isinstance(item, Value) and not hasattr(item, "__index__")


def as_array(operand: Any) -> Any:
    """Any operand as an array of ours, even if it holds no Value yet."""
    return plain(operand).astype(object).view(Array)


def plain(operand: Any) -> Any:
    """Any operand as a bare ndarray, on which NumPy calls none of our code."""
    if isinstance(operand, np.ma.MaskedArray):
        raise TypeError("Values cannot be masked. Use the array's .filled(), or np.where.")
    array = np.asarray(operand.array if type(operand) is Discrete else operand)
    if array.dtype.kind not in "Obiuf":
        raise TypeError(f"Values combine only with real numbers, got {array.dtype}")
    return array


def pinned(operand: Any) -> Any:
    """The bare numbers. Compiled code that uses them holds for these numbers only."""
    array = plain(operand)
    return np.array(list(map(pin, array.flat)), float).reshape(array.shape)


def objects(items: list[Any], shape: tuple[int, ...]) -> Any:
    """An array of ours with these scalars. Unlike np.array, this does not look inside each."""
    return wrap(np.fromiter(items, object, len(items)).reshape(shape))


def filled(items: list[Any], shape: tuple[int, ...]) -> Any:
    """The same, but as NumPy's functions give it: with no axes, it is the scalar itself."""
    return objects(items, shape) if shape else items[0]


def each(rule: Function, *operands: Any) -> Any:
    """A rule on scalars, broadcast over arrays."""
    arrays = list(map(plain, operands))
    shape = np.broadcast(*arrays).shape
    columns = [
        repeat(array.item(), math.prod(shape))
        if array.size == 1
        else (array if array.shape == shape else np.broadcast_to(array, shape)).ravel().tolist()
        for array in arrays
    ]
    return filled(list(map(rule, *columns)), shape)


def along(fold: Function, operand: Any, axis: Any = None, keepdims: Any = False) -> Any:
    """Reduce an array over these axes, with a function from a list of scalars to one."""
    array = plain(operand)
    axes = range(array.ndim) if axis is None or not array.ndim else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    shape = moved.shape[: array.ndim - len(axes)]
    rows = moved.reshape(math.prod(shape), math.prod(moved.shape[len(shape) :])).tolist()
    if keepdims:
        shape = np.expand_dims(np.empty(shape), tuple(axes)).shape
    return filled(list(map(fold, rows)), shape)


def refusal(name: str) -> TypeError:
    return TypeError(
        f"{name} cannot take Values: it is compiled code, and we have no derivative for it. Write "
        "it with arithmetic and other NumPy functions, or give its slope with ag.primitive."
    )


def _call(rule: Function, ufunc: Any, inputs: Any, outs: Any, where: Any = True, **_: Any) -> Any:
    if ufunc.nout > 1:
        return [each(lambda *xs, k=k: rule(*xs)[k], *inputs) for k in range(ufunc.nout)]
    if where is not True:  # the rule must not warn about the entries that are left out
        kept = 0.0 if outs[0] is None else outs[0]
        return np.where(where, each(rule, *[np.where(where, x, 1.0) for x in inputs]), kept)
    return _typed(each(rule, *inputs), ufunc)


def _reduce(
    rule: Function, ufunc: Any, array: Any, axis: Any = 0, keepdims: Any = False, **options: Any
) -> Any:
    initial, where = options.get("initial"), options.get("where", True)
    start = [] if initial is None or initial is getattr(np, "_NoValue", None) else [initial]
    neutral = start[0] if start else ufunc.identity
    if where is not True:
        if neutral is None:
            raise ValueError(f"{ufunc.__name__} needs an `initial` to go with `where`")
        array = np.where(where, array, neutral if ufunc.identity is None else ufunc.identity)

    def fold(items: list[Any]) -> Any:
        if not items and neutral is None:
            raise ValueError(f"zero-size array to reduction operation {ufunc.__name__}")
        items = [*start, *items] or [neutral]
        return FOLDS.get(ufunc.__name__, functools.partial(functools.reduce, rule))(items)

    return _typed(along(fold, array, axis, keepdims), ufunc)


def _typed(result: Any, ufunc: Any) -> Any:
    """A test's answer as NumPy's own bool, which ~ negates, even when there is one or none."""
    if type(result) is bool:
        return np.bool_(result)
    is_empty = type(result) is Array and not result.size
    return np.empty(result.shape, bool) if is_empty and ufunc.types[0][-1] == "?" else result


def _without_rule(ufunc: Any, method: str, inputs: Any, options: Any) -> Any:
    if ufunc.types and ufunc.types[0].startswith("O"):  # np.frompyfunc's, which calls Python
        return wrap(getattr(ufunc, method)(*map(plain, inputs), **options))
    if not any(type(x) is Array or is_variable(x) for x in inputs):
        arrays = [int(x) if isinstance(x, Value) else np.asarray(x) for x in inputs]
        return getattr(ufunc, method)(*arrays, **options)
    if not any("d" in types.split("-")[0] for types in ufunc.types):
        raise TypeError(
            f"{ufunc.__name__} does not take floats, or Values. Use .astype(int) first."
        )
    raise refusal(ufunc.__name__)


def _stored(result: Any, out: Any) -> Any:
    if out is None:
        return result
    target = plain(out)
    if target.dtype != object and type(result) is Discrete:
        result = np.asarray(result)
    elif plain(result).dtype == object:
        _require_room(target)
    target[...] = plain(result)
    return wrap(out) if type(out) is np.ndarray else out


def _require_room(target: Any) -> None:
    if target.dtype != object:
        raise TypeError(
            f"an array of {target.dtype} cannot hold Values. Make it with dtype=object, or write "
            "total = total + v in place of total += v."
        )


@functools.lru_cache(256)
def _rule(ufunc: Any) -> Function | None:
    """Our rule, if this is NumPy's or SciPy's ufunc of that name, and not somebody's own."""
    homes = np, sys.modules.get("scipy.special")
    is_known = any(getattr(home, ufunc.__name__, None) is ufunc for home in homes)
    return FUNCTIONS.get(ufunc, RULES.get(ufunc.__name__)) if is_known else None


def _is_mask(operand: Any) -> bool:
    if isinstance(operand, Value):
        return getattr(operand, "kind", None) is bool  # a traced comparison
    return isinstance(operand, bool) or bool(getattr(operand, "dtype", None) == np.bool_)


def _is_float(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).kind == "f"
