"""NumPy calls that the protocols miss, while a function is differentiated or traced.

NumPy asks an argument how to handle it, but never the items of a list, and np.array([a, b]) gives
a bare object array, which has no rules. So for as long as the function runs, `np.name` in its code
gives a stand-in, which hands such arguments on as arrays of ours. No name in NumPy is rebound, and
other threads, imports and the libraries' own code get the real functions throughout.
"""

import dis
import sys
import threading
import traceback
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from ...engine.modes import run_with, tracing
from ...engine.value import Value
from .array import FUNCTIONS, MAKERS, OBJECT_TROUBLE, Array, Function, as_array, is_variable, wrap
from .methods import holds_values, wrap_methods

_MODULES = ["numpy", "numpy.linalg", "scipy.special", "scipy.linalg"]
_LIBRARIES = ("numpy.", "scipy.", "pandas.", "autograd_mini.derivatives.", "autograd_mini.engine.")
_AFTER_A_DOT = {code for name, code in dis.opmap.items() if name in ("LOAD_ATTR", "LOAD_METHOD")}

_SIZED = {np.arange, np.empty, np.eye, np.full, np.identity, np.ones, np.zeros}

_lock = threading.RLock()
_running: list[None] = []  # an item for each call in progress, in any thread
_depth = ContextVar("depth", default=0)  # how many of them the running code is inside


def run(f: Function, /, *args: Any, **kwargs: Any) -> Any:
    try:
        with _lock:
            _running.append(None)
            _become(_Watched)
            wrap_methods()
        return run_with(_depth, _depth.get() + 1, f, *args, **kwargs)
    except (TypeError, ValueError, AttributeError) as error:
        if (advice := _advice(error)) and advice not in getattr(error, "__notes__", ()):
            error.add_note(advice)
        raise
    finally:
        with _lock:
            _running.pop()
            if not _running:
                _become(ModuleType)


def _become(kind: type[ModuleType]) -> None:
    for name in _MODULES:
        if type(module := sys.modules.get(name)) in (ModuleType, _Watched):
            module.__class__ = kind


class _Watched(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        found = ModuleType.__getattribute__(self, name)
        caller = sys._getframe(1)
        if (
            not str(caller.f_globals.get("__name__")).startswith(_LIBRARIES)
            and callable(found)
            and not isinstance(found, type)
            and caller.f_code.co_code[caller.f_lasti] in _AFTER_A_DOT
            and _depth.get()
        ):
            return _stand_in(found, f"{vars(self)['__name__']}.{name}")
        return found


class _StandIn:
    def __init__(self, function: Any, name: str) -> None:
        self.__wrapped__, self._name = function, name
        self._ours = FUNCTIONS.get(function if function in MAKERS else name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self.__wrapped__
        if function is not np.block:  # whose lists are a layout
            args = tuple(map(_adopted, args))
        if function in _SIZED:
            args = tuple(map(_counted, args))
        if self._ours and holds_values((*args, *kwargs.values())):
            function = self._ours
        result = function(*args, **kwargs)
        # Outside any derivative, the function may fill this with floats. Traced, those are Values.
        is_blank = function in (np.zeros, np.empty) and result.dtype == float
        if is_blank and tracing.get() and _depth.get() == 1:
            return as_array(np.zeros_like(result))
        return wrap(result) if _is_bare(result) else result

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.__wrapped__, name)
        return _StandIn(found, name) if name in ("reduce", "accumulate", "outer", "at") else found

    def __eq__(self, other: object) -> Any:
        return self.__wrapped__ == (other.__wrapped__ if type(other) is _StandIn else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> Any:
        return next, (iter([self.__wrapped__]),)  # a copy is the real function


_stand_in = cache(_StandIn)


def _counted(item: Any) -> Any:
    """A real int in place of a traced one, as range(n) would ask for."""
    if type(item) in (list, tuple):
        return type(item)(map(_counted, item))
    return int(item) if isinstance(item, Value) and not is_variable(item) else item


def _adopted(item: Any) -> Any:
    """An array of ours in place of a bare one, or of a regular list that holds Values."""
    if type(item) in (list, tuple) and _has_variables(item):
        with suppress(ValueError):  # ragged, so it is a list of arrays
            return wrap(np.array(item))
    return wrap(item) if _is_bare(item) else item


def _has_variables(item: Any) -> bool:
    if type(item) in (list, tuple):
        return not set(map(type, item)) <= {float, int} and any(map(_has_variables, item))
    return is_variable(item) or type(item) is Array or _is_bare(item)


def _is_bare(item: Any) -> bool:
    """Whether this is an object array that is meant for numbers. np.empty's is full of None."""
    if type(item) is not np.ndarray or item.dtype != object:
        return False
    return all(x is None or isinstance(x, (Value, float, int, np.number)) for x in item.flat)


def _advice(error: Exception) -> str | None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    names = [str(frame.f_globals.get("__name__")) for frame in frames]
    if any(name.startswith("scipy.") for name in names) and names[-1].startswith(_LIBRARIES):
        known = ", ".join(name for name in FUNCTIONS if str(name).startswith("scipy"))
        return (
            "SciPy's code needs floats, and may have been given Values. These take them if you "
            f"call them through their module, not by an imported name: {known}. For the others, "
            "use NumPy, or give the slope with ag.primitive."
        )
    if any(sign in str(error) for sign in OBJECT_TROUBLE):
        return (
            "NumPy met Values in a list or in a bare object array. Make an array of them with "
            "np.array(...), written with the `np.`, and pass that."
        )
    return None
