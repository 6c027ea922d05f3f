"""Find the state that a function can reach, by following the names in its code."""

import argparse
import dis
import functools
import os
import pickle
import random
import sys
import types
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from enum import Enum
from typing import Any

import numpy as np

from ..engine.ops import TABLE, Op
from ..engine.value import Value
from .places import Cells, Draws, Extras, Items, Keys, Place, Remembered, Sealed, Slot

LIMIT = 5_000_000  # numbers and other objects

# Their code is trusted to depend only on what it is given, so its globals are not followed.
_LIBRARIES = sys.stdlib_module_names | {
    "autograd_mini", "IPython", "jax", "matplotlib", "mpmath", "numpy", "pandas", "polars",
    "scipy", "sklearn", "sympy", "torch", "tqdm",
}  # fmt: skip
_SCALARS = frozenset([float, int, bool, complex, str, bytes, type(None), np.float64, np.int64])
_CONSTANTS: Any = (
    *_SCALARS, Enum, range, slice, np.generic, np.dtype, np.ufunc, random.SystemRandom,
    types.MemberDescriptorType,
)  # fmt: skip
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
# Code that uses one of these can read an attribute or a global without naming it.
_INTROSPECTION = {"__dict__", "asdict", "astuple", "attrgetter", "getattr", "vars"}
_WRAPPERS: list[tuple[Any, list[str]]] = [
    (functools.partial, ["func", "args", "keywords"]),
    (types.MethodType, ["__func__", "__self__"]),
    ((types.BuiltinMethodType, types.MethodWrapperType), ["__self__"]),
    ((staticmethod, classmethod), ["__func__"]),
    (property, ["fget", "fset"]),
    (Op, ["value", "partials"]),
]


class Reach:
    """The `places` and `values` that some objects lead to. `obstacle` says what cannot be watched.

    An attribute is followed only once some code names it. So a trainer's `step` does not depend on
    the `history` that is kept beside it.
    """

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.values: dict[int, Value] = {}
        self.names: set[str] = set()  # that the user's code holds
        self.obstacle = ""
        self._named: set[str] = set()  # those, and the names in our own classes' methods
        self._unnamed: dict[str, list[Slot]] = defaultdict(list)
        self._slots: set[Any] = set()
        self.seen: dict[Any, Any] = {}
        self._waiting: list[tuple[Any, str, Slot | None]] = []
        self._size = 0
        self.follow("random", random.random.__self__)  # type: ignore[attr-defined]
        self.follow("np.random", np.random.mtrand._rand)

    def follow(self, name: str, root: Any) -> None:
        self._waiting.append((root, name, None))
        while self._waiting and self._size <= LIMIT:
            item, name, owner = self._waiting.pop()
            # A list is visited once for each slot that holds it, as each may become an input.
            key = (id(item), id(owner)) if isinstance(item, (list, tuple, np.ndarray)) else id(item)
            if isinstance(item, Value):
                self.values[id(item)] = item
            if (
                type(item) is not Value
                and not isinstance(item, _CONSTANTS)
                and key not in self.seen
            ):
                self.seen[key] = item
                self._visit(item, name, owner)
        if "label" in self.names:
            for value in self.values.values():
                self._add(Slot("a label", value, "label"))
        if self._size > LIMIT:
            self.obstacle = f"it reaches over {LIMIT:,} numbers, in {name}. Pass it those it needs"

    def _visit(self, item: Any, name: str, owner: Slot | None) -> None:
        for kind, parts in _WRAPPERS:
            if isinstance(item, kind):
                if kind is not Op or TABLE.get(item.name) is not item:
                    self._waiting += [(getattr(item, part), name, None) for part in parts]
                return
        if isinstance(item, (list, tuple, deque, set, frozenset, np.ndarray)):
            self._container(item, name, owner)
        elif isinstance(item, dict):
            self.places.append(Keys(name, item, owner))
            for key in list(item):
                self._add(Slot(f"{name}[{key!r}]", item, key))
            self._waiting += [(key, name, None) for key in item if type(key) not in _SCALARS]
        elif isinstance(item, types.FunctionType):
            self._function(item, name)
        elif isinstance(item, types.ModuleType):
            if not _is_library(item.__name__):
                self._namespace(item, name)
        elif isinstance(item, type):
            self._class(item)
        elif isinstance(item, _GENERATORS):
            self.places.append(Draws(name, item))
        elif isinstance(item, ContextVar):
            self.places.append(Sealed(name, item.get))
        elif isinstance(item, Iterator):
            self.obstacle = f"it uses the iterator or file `{name}`. Pass the numbers in"
        else:
            self._instance(item, name, owner)

    def _container(self, item: Any, name: str, owner: Slot | None) -> None:
        is_array = isinstance(item, np.ndarray)
        self._size += item.size if is_array else len(item)
        if self._size <= LIMIT and not isinstance(item, (tuple, frozenset)):
            self.places.append((Cells if is_array else Items)(name, item, owner))
        if is_array:
            item = list(item.flat) if item.dtype == object else []
        if (kinds := set(map(type, item))) == {Value}:
            self.values.update(zip(map(id, item), item, strict=True))
        elif not kinds <= _SCALARS:
            self._waiting += [(x, f"{name}[{index}]", owner) for index, x in enumerate(item)]

    def _function(self, function: types.FunctionType, name: str) -> None:
        code, space = function.__code__, function.__globals__
        is_library = _is_library(space.get("__name__"))
        for label, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            slot = Slot(label, cell, "cell_contents")
            if not is_library:
                self._add(slot)
            elif label != "__class__":  # a library's decorator may hold the user's function
                self._waiting.append((slot.read(), name, None))
        if is_library:
            return
        self.places.append(Slot(f"the code of {name}", function, "__code__"))
        for key in ("__defaults__", "__kwdefaults__"):
            if getattr(function, key):
                self._add(Slot(f"the defaults of {name}", function, key))
        names, globals_, imports = _names_in(code)
        self.names |= names
        self._name(names)
        if names & {"environ", "getenv"}:
            self.places.append(Sealed("the environment", os.environ.copy))
        if globals_ & {"eval", "exec"} - space.keys():
            self.obstacle = "it runs text as code. Make a function of the text outside"
        for key in globals_ | (names & space.keys() if "globals" in names else set()):
            self._add(Slot(key, space, key))
        self._waiting += [(sys.modules.get(key), key, None) for key in imports]
        self._namespace(function, name)
        if self.names & _INTROSPECTION:
            self._name([key for key in self._unnamed if not key.startswith("__")], in_objects=True)

    def _class(self, kind: type) -> None:
        package = str(kind.__module__).partition(".")[0]
        if kind in Value.__mro__ or (package != "autograd_mini" and _is_library(package)):
            return
        self._waiting += [(base, "", None) for base in kind.__bases__]
        self.places.append(Keys(kind.__name__, vars(kind)))
        for key, item in list(vars(kind).items()):
            is_method = isinstance(item, types.FunctionType) and not key.startswith("__annotate")
            if package == "autograd_mini" and is_method:
                self._name(_names_in(item.__code__)[0])
            if is_method and key.startswith("__") and not key.endswith("init__"):
                self._add(Slot(f"{kind.__name__}.{key}", kind, key))  # Python calls it unnamed
            elif not key.startswith("__"):
                self._attributes(kind, [key], kind.__name__)

    def _instance(self, item: Any, name: str, owner: Slot | None) -> None:
        kind = type(item)
        packages = [str(base.__module__).partition(".")[0] for base in kind.__mro__[:-1]]
        is_users = kind in (types.SimpleNamespace, argparse.Namespace) or not any(
            _is_library(package) and package not in ("abc", "typing") for package in packages
        )
        is_ours = "autograd_mini" in packages
        has_dict = isinstance(getattr(item, "__dict__", None), dict)  # list[int] lends its class's
        if not (is_users or is_ours) and (hasattr(kind, "__array__") or not has_dict):
            self.places.append(Sealed(name, functools.partial(pickle.dumps, item), owner))
            return
        if hasattr(kind, "cache_info"):
            self.places.append(Remembered(f"the cache of {name}", item))
        if packages[:1] == ["logging"]:  # what is logged is noticed as it happens
            return
        self._waiting.append((kind, "", None))
        bases = [
            base
            for base in kind.__mro__
            if base not in Value.__mro__ and hasattr(base, "__slots__")
        ]
        members = [pair for base in bases for pair in vars(base).items()]
        slots = [key for key, x in members if isinstance(x, types.MemberDescriptorType)]
        self._attributes(item, [key for key in slots if not key.startswith("__")], name)
        if has_dict:
            keys = [key for key in vars(item) if key not in getattr(kind, "_unwatched", ())]
            self.places.append(Keys(name, vars(item)))
            self._attributes(vars(item), keys, name)
            for key in () if is_users else keys:
                # A library's code is not read, so it might use anything. Ours would not use a log.
                content = vars(item)[key]
                is_log = type(content) is list and _SCALARS.issuperset(map(type, content))
                if not is_log or not is_ours:
                    self._add(Slot(f"{name}.{key}", vars(item), key))

    def _namespace(self, item: Any, name: str) -> None:
        self.places.append(Extras(name, vars(item)))
        self._attributes(vars(item), list(vars(item)), name)

    def _attributes(self, holder: Any, keys: Iterable[str], name: str) -> None:
        for key in keys:
            slot = Slot(f"{name}.{key}", holder, key)
            if key in self._named or (self.names & _INTROSPECTION and _is_in_object(slot)):
                self._add(slot)
            else:
                self._unnamed[key].append(slot)

    def _name(self, names: Iterable[str], in_objects: bool = False) -> None:
        for name in names:
            if not in_objects:
                self._named.add(name)
            for slot in self._unnamed.get(name, ()):
                if not in_objects or _is_in_object(slot):
                    self._add(slot)

    def _add(self, slot: Slot) -> None:
        if slot.identity not in self._slots:
            self._slots.add(slot.identity)
            self._size += 10  # a slot takes that much longer to check than an item
            self.places.append(slot)
            self._waiting.append((slot.read(), slot.name, slot))


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_in_object(slot: Slot) -> bool:
    """Not in a module, nor a method, either of which would lead to nearly everything."""
    if isinstance(slot.holder, dict):
        return "__spec__" not in slot.holder
    return not isinstance(slot.holder, type) or not callable(slot.read())


@functools.lru_cache(4096)
def _names_in(code: types.CodeType) -> tuple[set[str], set[str], set[str]]:
    """Every name and word in some code, and those of them that are globals, and imports."""
    names = {*code.co_names, *[x for x in code.co_consts if type(x) is str and x.isidentifier()]}
    steps = list(dis.get_instructions(code))
    globals_ = {x.argval for x in steps if x.opname.endswith(("_GLOBAL", "LOAD_NAME"))}
    imports = {x.argval for x in steps if x.opname == "IMPORT_NAME"}
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            for found, more in zip((names, globals_, imports), _names_in(inner), strict=True):
                found |= more
    return names, globals_, imports
