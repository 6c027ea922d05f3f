"""All that decides what a model computes, besides its weights and the code of its `forward`."""

import contextlib
import functools
import hashlib
import random
import sys
from collections.abc import Callable
from enum import Enum
from numbers import Number
from typing import Any

from ..engine.arguments import is_sequence
from ..engine.floats import is_real, quietly
from ..engine.ops import Op
from ..engine.value import Value, number_in
from ..nn.activations import ACTIVATIONS
from ..nn.embedding import Embedding
from ..nn.layers import MLP, Layer, Neuron
from ..nn.module import Module, contents_of, has_attributes, name_in
from . import constants

_OURS = Neuron, Layer, MLP, Embedding  # whose forward reads no helper of a user's
_WEIGHT_HOLDERS = {"w": Neuron, "b": Neuron, "table": Embedding}


class Description:
    """A model's parts, ties and fixed numbers, each by the Python that reaches it."""

    def __init__(self, model: Module) -> None:
        self.ties: dict[str, str] = {}  # each later place of a weight or Module, and its first
        self.fixed: dict[str, Any] = {}
        self.places: dict[str, tuple[Any, Any]] = {}  # the holder and key of each fixed entry
        self.weights: set[str] = set()  # the fixed entries that are weights of our own classes
        self.holders: dict[str, Any] = {}  # everything that has attributes
        self._code: dict[str, Any] = {}
        self._first: dict[int, str] = {}
        self._visit(model, "", None, None, ())

    def parts(self) -> dict[str, dict[str, Any]]:
        """The type and shape of each Module, and each function that one of them holds."""
        known = {id(function): name for name, function in ACTIVATIONS.items()}

        def activation(function: Any) -> Any:
            if id(function) not in known:
                known[id(function)] = _own_activation(function)
            return known[id(function)]

        return {path: _part(item, activation) for path, item in self._code.items()}

    def _visit(self, item: Any, path: str, holder: Any, key: Any, above: tuple[int, ...]) -> None:
        is_weight = isinstance(item, Value) and item.op is None
        if is_weight or isinstance(item, Module):
            if (first := self._first.setdefault(id(item), path)) != path:
                self.ties[path] = first
            elif not is_weight:
                self._code[path] = item
                self._enter(item, path, above)
        elif (encoded := constants.encode(item)) is not constants.OTHER:
            self.fixed[path], self.places[path] = encoded, (holder, key)
        elif contents_of(item) is not None or (_is_helper(item) and type(holder) not in _OURS):
            if id(item) not in above:
                self._enter(item, path, (*above, id(item)))
        elif callable(item) or hasattr(item, "iloc") or isinstance(item, (Enum, Number)):
            self._code[path] = item

    def _enter(self, holder: Any, path: str, above: tuple[int, ...]) -> None:
        contents = contents_of(holder)
        if contents is None or has_attributes(holder):
            self.holders[path], path, contents = holder, path + ".", vars(holder).items()
        if callable(holder):
            self._code.setdefault(path.removesuffix("."), holder)
        for key, item in contents:
            if isinstance(holder, _WEIGHT_HOLDERS.get(key, ())):
                self._visit_weights(item, name_in(path, key), holder, key)
            elif not (isinstance(holder, Module) and _is_incidental(key, item)):
                self._visit(item, name_in(path, key), holder, key, above)

    def _visit_weights(self, item: Any, path: str, holder: Any, key: Any) -> None:
        """Each has an entry of its own, even in a row that is all fixed."""
        if is_sequence(item):
            for index, inner in enumerate(item):
                self._visit_weights(inner, name_in(path, index), item, index)
        elif item.op is None if isinstance(item, Value) else not is_real(item):
            self._visit(item, path, holder, key, ())
        else:  # a computed Value acts as a plain number here
            self.weights.add(path)
            self._visit(number_in(item), path, holder, key, ())


def difference(saved: dict[str, Any], ours: dict[str, Any]) -> str | None:
    """In words, the first way in which two sets of `parts()` would compute different things."""
    for path in saved | ours:
        theirs, mine = saved.get(path, {"type": "absent"}), ours.get(path, {"type": "absent"})
        for field in mine | theirs:
            if not _agree(theirs.get(field), mine.get(field)):
                return (
                    f"the {field} of {path or 'the model'!s:.80} is {theirs.get(field)!r:.80} "
                    f"in the file, but {mine.get(field)!r} here"
                )
    return None


def _agree(saved: Any, ours: Any) -> bool:
    if isinstance(saved, dict) and isinstance(ours, dict):  # what a function does beats its name
        field = "digest" if saved.get("digest") and ours["digest"] else "function"
        saved, ours = saved.get(field), ours[field]
    return bool(saved == ours)


def _is_helper(item: Any) -> bool:
    """An object of the user's own class, or a scikit-learn one such as a fitted scaler."""
    if type(item).__module__.startswith("sklearn."):
        return hasattr(item, "get_params")
    kinds = type(item).__mro__[:-1]
    return hasattr(item, "__dict__") and not any(_is_library(kind.__module__) for kind in kinds)


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    package = module.partition(".")[0]
    return package in (*sys.stdlib_module_names, "autograd_mini") or "-packages" in file


def _is_incidental(attribute: str, item: Any) -> bool:
    """What Module itself keeps, an activation (which is in its unit's part), and a mode switch."""
    if type(item) is bool:
        return "train" in attribute or "eval" in attribute
    if attribute == "_activation":
        return not isinstance(item, Module)
    return attribute in Module._unwatched


def _part(item: Any, activation: Callable[[Any], Any]) -> dict[str, Any]:
    if hasattr(item, "iloc"):  # a pandas object, such as the means that a model subtracts
        return {"type": type(item).__name__, "digest": _digest(item.to_csv(float_format="%.9g"))}
    if isinstance(item, (Enum, Number)):
        return {"type": repr(item)}
    if not isinstance(item, Module):
        return {"type": f"function {_name(item)}"}
    kind = type(item)
    is_ours = kind.__module__.startswith("autograd_mini.")
    part: dict[str, Any] = {"type": kind.__name__ if is_ours else f"class {kind.__name__}"}
    if isinstance(item, Neuron) and "_activation" in vars(item):
        part |= {"inputs": len(item.w), "activation": activation(item.activation)}
    elif isinstance(item, Layer) and is_ours:
        part["units"] = len(item.neurons)
    elif isinstance(item, MLP) and is_ours:
        part["layers"] = len(item.layers)
    elif isinstance(item, Embedding) and is_ours:
        part |= {"tokens": len(item.table), "size": len(item.table[0])}
    return part


def _own_activation(function: Any) -> Any:
    """A name says little (all lambdas have one), so try it on some numbers, unless it is random."""
    state, digests = random.getstate(), set()
    with quietly(), contextlib.suppress(Exception):  # it may refuse these numbers
        for _ in range(2):
            outputs = [number_in(function(Value((step / 7.3) ** 3))) for step in range(-20, 21)]
            digests.add(_digest(" ".join(f"{output:z.6g}" for output in outputs)))
    random.setstate(state)
    return {"function": _name(function), "digest": digests.pop() if len(digests) == 1 else None}


def _name(function: Any) -> str:
    if isinstance(function, functools.partial):
        given = [*function.args, *sorted(function.keywords.items())]
        return f"{_name(function.func)}{[x for x in given if constants.is_constant(x)]}"
    if isinstance(function, Op):
        return function.name
    return getattr(function, "__name__", type(function).__name__)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
