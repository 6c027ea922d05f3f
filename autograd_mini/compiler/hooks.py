"""What is replaced while a function is being traced, so that the trace can see what it does.

The replacements are shared by all threads. In any that is not tracing, they do as the originals do.
"""

import builtins
import io
import logging
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..engine import floats
from ..engine.modes import tracing
from ..engine.value import Value
from .program import RELATIONS

# Called with the reason, when the function does something that compiled code would not repeat.
noticing: ContextVar[Callable[[str], None] | None] = ContextVar("noticing", default=None)

_PRINTS = "it prints. Return the numbers, and print them outside"
PASS_THEM = "Do that outside, and pass the numbers in"
_FILE = f"it uses a file. {PASS_THEM}"
_OUTSIDE = [
    (builtins, "print", _PRINTS),
    (logging.Logger, "handle", _PRINTS),
    *[(module, "open", _FILE) for module in (builtins, io)],
    (os.path, "exists", _FILE),  # which is how np.loadtxt begins
    (builtins, "input", f"it asks for input. {PASS_THEM}"),
    (random, "_urandom", f"it draws random numbers. {PASS_THEM}"),  # seeds NumPy's generators too
    *[(time, name, f"it reads the clock. {PASS_THEM}") for name in ("time", "perf_counter")],
]

_lock = threading.Lock()
_users: list[tuple[int, list[Value]]] = []  # a trace's thread, and the Values that others look at
_originals: list[tuple[Any, str, Any]] = []


@contextmanager
def installed(strays: list[Value]) -> Iterator[None]:
    """The hooks are in place only while they are needed, so uncompiled code loses no speed."""
    try:
        with _lock:
            _users.append((threading.get_ident(), strays))
            for owner, name, hook in [] if _originals else list(_hooks()):
                _originals.append((owner, name, vars(owner)[name]))
                setattr(owner, name, hook)
        yield
    finally:
        with _lock:
            _users[:] = [user for user in _users if user[1] is not strays]
            while _originals and not _users:
                setattr(*_originals[-1])
                _originals.pop()


def _hooks() -> Iterator[tuple[Any, str, Any]]:
    for owner, name, reason in _OUTSIDE:
        yield owner, name, _noticed(getattr(owner, name), reason)
    for name in ("max", "min"):
        yield builtins, name, _extreme(getattr(builtins, name), name == "max")
    for relation in RELATIONS:
        name = f"__{relation.__name__}__"
        yield Value, name, _comparison(getattr(Value, name), relation)
    for name in ("data", "grad"):
        plain = vars(Value)[name]
        yield Value, name, property(_to(f"get_{name}", plain.fget), _to(f"set_{name}", plain.fset))
    for name, method in [("__bool__", "branch"), ("backward", "backward"), ("detach", "detach")]:
        yield Value, name, _to(method, getattr(Value, name))
    yield Value, "__reduce_ex__", _to("copy", Value.__reduce_ex__)
    yield Value, "__init__", _constructor(Value.__init__)


def _to(method: str, plain: Callable[..., Any]) -> Callable[..., Any]:
    def hook(self: Value, *others: Any) -> Any:
        if trace := tracing.get():
            return getattr(trace, method)(self, *others)
        _stray(self)
        return plain(self, *others)

    return hook


def _comparison(plain: Callable[..., Any], relation: Any) -> Callable[..., Any]:
    def hook(self: Value, other: Any) -> Any:
        if (trace := tracing.get()) and (isinstance(other, Value) or floats.is_real(other)):
            return trace.compare(RELATIONS[relation], self, other)
        _stray(self)
        return plain(self, other)

    return hook


def _stray(value: Value) -> None:
    for thread, strays in _users[:]:
        if thread != threading.get_ident():
            strays.append(value)


def _constructor(plain: Callable[..., None]) -> Callable[..., None]:
    def hook(self: Value, data: Any, label: str | None = None) -> None:
        if isinstance(data, Value) and (trace := tracing.get()):
            trace.construct(self, data, label)
        else:
            plain(self, data, label)

    return hook


def _extreme(plain: Callable[..., Any], is_max: bool) -> Callable[..., Any]:
    def hook(*items: Any, **options: Any) -> Any:
        if not items or not (trace := tracing.get()):
            return plain(*items, **options)
        listed = list(items[0] if len(items) == 1 else items)
        return trace.extreme(plain, is_max, listed, options.pop("key", None), options)

    return hook


def _noticed(plain: Callable[..., Any], reason: str) -> Callable[..., Any]:
    def hook(*args: Any, **kwargs: Any) -> Any:
        if notice := noticing.get():
            notice(reason)
        return plain(*args, **kwargs)

    return hook
