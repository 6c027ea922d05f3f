"""Module: anything with weights. It finds and names them by looking through its attributes."""

from __future__ import annotations

import functools
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import is_dataclass
from itertools import product
from types import FunctionType, SimpleNamespace
from typing import Any, ClassVar

from ..engine import arguments
from ..engine.graph import UNREACHED
from ..engine.labels import Part
from ..engine.ops import Op
from ..engine.value import Value
from .columns import Names, in_order

# True while a Layer or MLP builds its parts, whose own labels it would only replace.
labelled_later: ContextVar[bool] = ContextVar("labelled_later", default=False)


class Parameters(list[Value]):
    """A list that knows its model, so that an optimiser can notice when that is rewired."""

    def __init__(self, weights: list[Value], owner: Module) -> None:
        super().__init__(weights)
        self.owner = owner


class Module:
    """Subclass this, keep Values and other Modules in attributes, and define `forward`.

    Lists, tuples, dicts, dataclasses and object arrays are searched too. Every leaf Value found
    is a parameter.
    """

    predict: ClassVar[Callable[..., list[Any]]]  # reads tables and compiles, so is in training/

    # What `fit` remembers: the columns of the frames that it was given, and its own optimiser.
    column_names: Names = None
    target_names: Names = None
    _default_optimizer: Any = None
    _compiled: Any = None  # and its traces
    _unwatched = ("column_names", "target_names", "_default_optimizer", "_compiled")  # by guards

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if build := vars(cls).get("__init__"):
            # Only when __init__ has finished are all the parts there to be labelled.
            @functools.wraps(build)
            def build_and_label(self: Module, *given: Any, **keywords: Any) -> None:
                build(self, *given, **keywords)
                if not labelled_later.get():
                    self.relabel()

            cls.__init__ = build_and_label  # type: ignore[method-assign, assignment]
        if not cls.__module__.startswith("autograd_mini."):  # ours do these themselves, faster
            for name, wrap in _WRAPPERS.items():
                if isinstance(method := vars(cls).get(name), FunctionType):
                    setattr(cls, name, wrap(method))

    def __post_init__(self) -> None:  # a dataclass writes its own __init__, which calls this
        self.relabel()

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, inputs) method")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if self.column_names and inputs:
            inputs = (in_order(inputs[0], self.column_names), *inputs[1:])
        return self.forward(*inputs, **options)

    def parameters(self) -> list[Value]:
        """Every weight, once, in the order of the attributes that hold them."""
        found: list[Value] = []
        for _, _, item in _find(self, set(), deep=True, whole_rows=True):
            found += item if type(item) is list else [item]
        return Parameters([item for item in dict.fromkeys(found) if item.op is None], self)

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each weight with the Python that reaches it, such as "layers[0].neurons[1].w[2]"."""
        names = {item: name_in(path, key) for path, key, item in _find(self, set(), deep=True)}
        # A subclass may list its own parameters(), as in micrograd, and keep some out of sight.
        for index, parameter in enumerate(self.parameters()):
            names.setdefault(parameter, f"parameters()[{index}]")
        return [(name, parameter) for parameter, name in names.items()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = UNREACHED

    def state_dict(self) -> dict[str, float]:
        return {name: parameter.data for name, parameter in self.named_parameters()}

    def load_state_dict(self, weights: Mapping[str, float]) -> None:
        """Set every weight from a `state_dict()`, or raise a ValueError and set none."""
        parameters = dict(self.named_parameters())
        arguments.require_names("weights", weights, parameters)
        numbers = [arguments.number(weights[name], name) for name in parameters]
        for parameter, number in zip(parameters.values(), numbers, strict=True):
            parameter.data = number
        vars(self).pop("_default_optimizer", None)  # its momentum was for the old weights

    def relabel(self) -> None:
        """Label the parts for pictures. Construction does this; call it after adding more."""
        self._label("", {id(self)})

    def _label(self, name: str, seen: set[int]) -> None:
        computed = []
        for path, key, item in _find(self, seen, deep=False):
            inner = f"{name}.{name_in(path, key)}" if name else name_in(path, key)
            if isinstance(item, Module):
                item._label(inner, seen)
            elif item.op is None:
                label_parameter(item, inner)
            else:
                computed.append(inner)
        if computed:
            warnings.warn(
                f"{type(self).__name__} holds a computed Value, {computed[0]}, which is not a "
                "parameter and will not be trained or kept up to date. Write Value(a * b) for a "
                "starting weight, not Value(a) * b, and compute anything else in forward().",
                stacklevel=4,
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.parameters())} parameters)"


def _matching_columns(call: Callable[..., Any]) -> Any:
    @functools.wraps(call)
    def matched(self: Module, *inputs: Any, **options: Any) -> Any:
        if self.column_names and inputs:
            inputs = (in_order(inputs[0], self.column_names), *inputs[1:])
        return call(self, *inputs, **options)

    return matched


def _naming_the_owner(lister: Callable[..., Any]) -> Any:
    @functools.wraps(lister)
    def parameters(self: Module, *given: Any, **options: Any) -> Any:
        weights = lister(self, *given, **options)
        return Parameters(weights, self) if type(weights) is list else weights

    return parameters


# A subclass may define any of these, as in micrograd.
_WRAPPERS = {
    "__call__": _matching_columns,
    "forward": _matching_columns,
    "parameters": _naming_the_owner,
}


class _Chosen(Part):
    """A label whose text the user chose, and which relabelling therefore keeps."""


def label_parameter(parameter: Value, text: str, unit: str = "", layer: str = "") -> None:
    if parameter.label is None or type(parameter.label) is Part:
        parameter.label = Part(text, "parameter", unit, layer)
    else:
        parameter.label = _Chosen(parameter.label, "parameter", unit, layer)


def _find(
    root: Module, seen: set[int], deep: bool, whole_rows: bool = False
) -> list[tuple[str, Any, Any]]:
    """(path to its holder, key, item) for each new leaf; unless `deep`, any Value or Module.

    With `whole_rows`, a list of Values is one item, which is much quicker.
    """
    found: list[tuple[str, Any, Any]] = []
    seen.add(id(root))
    stack = [(".", iter(vars(root).items()))]
    while stack:
        path, contents = stack[-1]
        for key, item in contents:
            if isinstance(item, Value):
                if (item.op is None or not deep) and id(item) not in seen:
                    seen.add(id(item))
                    found.append((path, key, item))
            elif whole_rows and type(item) is list and set(map(type, item)) == {Value}:
                found.append((path, key, item))
            elif (inside := contents_of(item)) is not None and id(item) not in seen:
                seen.add(id(item))
                if deep or not isinstance(item, Module):
                    dot = "." if has_attributes(item) else ""
                    stack.append((name_in(path, key) + dot, iter(inside)))
                    break
                found.append((path, key, item))
        else:
            stack.pop()
    return found


def contents_of(item: Any) -> Any:
    if isinstance(item, (list, tuple, deque)):
        return enumerate(item)
    if type(item) is Part or type(item) is Op:  # every neuron holds these, so rule them out early
        return None
    if has_attributes(item):
        return vars(item).items()
    if isinstance(item, dict):
        return item.items()
    if hasattr(item, "flat") and getattr(item, "dtype", None) == "object":
        return zip(product(*map(range, item.shape)), item.flat, strict=True)
    return None


def has_attributes(item: Any) -> bool:
    return isinstance(item, (Module, SimpleNamespace)) or (
        is_dataclass(type(item)) and hasattr(item, "__dict__")
    )


def name_in(path: str, key: Any) -> str:
    """The path one step on. A path that ends in a dot is waiting for an attribute's name."""
    return f"{path}{key}".lstrip(".") if path.endswith(".") else f"{path}[{key!r}]"
