"""Hooks on Value, through which a trace hears when a number is about to leave the graph."""

from collections.abc import Callable
from typing import Any

from ..engine import floats
from ..engine.modes import tracing
from ..engine.value import Value
from .program import RELATIONS


def _refusing(plain: Callable[..., Any], action: str) -> Callable[..., Any]:
    def method(self: Value, *others: Any) -> Any:
        if trace := tracing.get():
            trace.refuse(action)
        return plain(self, *others)

    return method


def _comparison(relation: Any) -> Callable[..., Any]:
    plain = getattr(Value, f"__{relation.__name__}__")

    def method(self: Value, other: Any) -> Any:
        if (trace := tracing.get()) and (isinstance(other, Value) or floats.is_real(other)):
            return trace.compare(relation, self, other)
        return plain(self, other)

    return method


def _truth(self: Value) -> bool:
    if trace := tracing.get():
        trace.branch(self)
    return self._data != 0


_plain = dict(vars(Value))
_hooks = {
    **{f"__{relation.__name__}__": _comparison(relation) for relation in RELATIONS},
    "__bool__": _truth,
    "data": property(
        _refusing(_plain["data"].fget, "reading .data"),
        _refusing(_plain["data"].fset, "setting .data"),
    ),
    "backward": _refusing(Value.backward, "backward()"),
    "__reduce_ex__": _refusing(Value.__reduce_ex__, "copying a Value"),
    "detach": lambda self: (t.detach if (t := tracing.get()) else _plain["detach"])(self),
}
for _name, _hook in _hooks.items():
    setattr(Value, _name, _hook)
