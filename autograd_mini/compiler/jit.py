"""jit: find the compiled path that fits a call, or trace a new one."""

import functools
import types
from collections.abc import Callable
from typing import Any

from ..derivatives import trees
from ..engine import floats
from ..engine.modes import differentiating, tracing
from ..engine.value import Value
from .mapping import Mapping
from .paths import PATH_LIMIT, Path, is_setting, plain
from .program import Program
from .scalar import Scalar

SHAPE_LIMIT = 64  # shapes of arguments whose code is kept

_only_floats = frozenset([float]).issuperset


def jit(f: Callable[..., Any]) -> "Compiled":
    """f as machine code. It gives f's answers, to rounding, as plain numbers.

    >>> from autograd_mini import grad
    >>> slope = jit(grad(lambda x: x**3))
    >>> slope(2.0), slope(3.0)
    (12.0, 27.0)
    """
    if not callable(f):
        raise TypeError(f"jit takes a function, as in jit(f)(x), got {type(f).__name__}")
    return Compiled(f)


class Compiled:
    __qualname__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        # Not any function with the attribute: functools.wraps copies it to wrappers of a vmap.
        self._mapped = isinstance(function, functools.partial) and vars(function).get("mapped")
        self._shapes: dict[object, Any] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if tracing.get() or differentiating.get():
            return self._function(*args, **kwargs)
        if self._mapped:
            return self._map(args, kwargs)
        numbers = args[0] if len(args) == 1 and type(args[0]) is list else args
        if not kwargs and _only_floats(map(type, numbers)):  # the usual call: nothing to search
            paths = self._shapes.get(shape := _flat_shape(len(numbers), numbers is args), ())
        else:
            numbers, shape = trees.flatten((args, kwargs) if kwargs else args)
            settings: tuple[Any, ...] = ()
            if not _only_floats(map(type, numbers)):
                if any(isinstance(leaf, Value) for leaf in numbers):
                    return self._function(*args, **kwargs)
                numbers, settings = _separate(numbers)
            shape = (shape, settings, bool(kwargs), None) if settings or kwargs else shape
            paths = self._shapes.get(shape, ())
        for path, code in paths:
            outputs = code.run([*numbers, *path.captured_numbers()] if path.captured else numbers)
            if outputs is not None:
                return path.result(outputs)
        if len(paths) >= PATH_LIMIT:
            return plain(self._function(*args, **kwargs))
        path = Path(self._function, args, kwargs)
        # Rounding can fail a guard that tracing passes, and that is no reason to compile again.
        if not any(path.same_as(known) for known, _ in paths):
            self._keep(shape, (*paths, (path, Scalar(path.program))))
        return path.result(path.traced_numbers[:])

    def _map(self, args: Any, kwargs: Any) -> Any:
        mapping = Mapping(args)
        options, structure = trees.flatten(kwargs)
        if mapping.rows is None or any(isinstance(leaf, Value) for leaf in options):
            result = self._function(*args, **kwargs)
            given_value = any(isinstance(x, Value) for x in trees.flatten((args, kwargs))[0])
            return result if given_value else plain(result)
        numbers, settings = _separate(options)
        shape = (mapping.structure, structure, settings)
        if (paths := self._shapes.get(shape)) is None:
            self._keep(shape, paths := [])
        return mapping.run(self._mapped, paths, kwargs, numbers)

    def _keep(self, shape: object, paths: Any) -> None:
        # A new dict each time, so that other threads never see one in mid-change.
        self._shapes = dict([*self._shapes.items(), (shape, paths)][-SHAPE_LIMIT:])

    def program(self, /, *args: Any, **kwargs: Any) -> Program:
        """The simplified program for these arguments, to print. For vmap, the first case's."""
        if self._mapped:
            return Path(self._mapped, trees.cases(args)[0], kwargs).program
        return Path(self._function, args, kwargs).program

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        # Under @jit the function's name leads to this object, and the name is all there is to save.
        names = getattr(self._function, "__globals__", {})
        if names.get(getattr(self, "__qualname__", None)) is self:
            return self.__qualname__
        return jit, (self._function,)

    def __repr__(self) -> str:
        return f"jit({getattr(self._function, '__name__', self._function)})"


@functools.lru_cache(SHAPE_LIMIT)
def _flat_shape(count: int, separate: bool) -> Any:
    """The structure of so many numbers, passed as separate arguments or in one list."""
    return trees.flatten((0.0,) * count if separate else ([0.0] * count,))[1]


def _separate(leaves: list[Any]) -> tuple[list[float], tuple[Any, ...]]:
    """The numbers as floats, and everything else with its position."""
    numbers, settings = [], list[tuple[Any, ...]]()
    for position, leaf in enumerate(leaves):
        if is_setting(leaf):
            # Two models may compare equal. The path keeps each alive, so its id is not reused.
            by_value = isinstance(leaf, (str, bytes, types.MethodType))
            settings.append((position, type(leaf), leaf if by_value else id(leaf)))
        elif type(leaf) is int or floats.is_real(leaf):
            numbers.append(floats.to_float(leaf))
        else:
            settings.append((position, type(leaf)))  # no path has this, and tracing will say why
    return numbers, tuple(settings)
