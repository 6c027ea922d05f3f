"""The state around a function: saved and put back, guarded, or made inputs of compiled code."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..derivatives import trees
from ..engine.value import Value
from .places import MISSING, Cells, Draws, Items, Keys, Place, Slot
from .reach import Reach
from .standins import is_whole


class Saved:
    """All the state within reach, as it is now."""

    def __init__(self, reach: Reach) -> None:
        self.readings = {place: place.read() for place in reach.places}
        self.values = [(value, value._data, value._grad) for value in reach.values.values()]

    def changes(self) -> list[Place]:
        return [place for place, reading in self.readings.items() if place.differs(reading)]

    def restore(self) -> None:
        for place in self.changes():
            place.write(self.readings[place])
        for value, data, grad in self.values:
            value._data, value._grad = data, grad


# `==` on two lists is quick, since it skips the items that are the same object. But it would take
# a new weight for an old one of equal number, so a Guard needs to hear when Values are compared.
_compared = [0]


def _counted(self: Value, other: Any, equal: Any = Value.__eq__) -> Any:
    _compared[0] += 1
    return equal(self, other)


Value.__eq__ = _counted  # type: ignore[method-assign, assignment]


class Guard:
    """`holds()` says whether some places are as they were. It is called often, so it is quick."""

    def __init__(self, readings: Iterable[tuple[Place, Any]]) -> None:
        self._readings = [pair for pair in readings if not isinstance(pair[0], Draws)]
        self._slots, self._others = list[Any](), list[Callable[[], bool]]()
        self._live, self._copies = list[Any](), list[Any]()
        for place, reading in self._readings:
            if isinstance(place, Slot):
                self._slots.append((place.get, place.source, place.key, reading))
            elif isinstance(place, Keys):
                self._live.append(place.holder.keys())
                self._copies.append(set(reading))
            elif isinstance(place, Items) and isinstance(place.holder, list):
                self._live.append(place.holder)
                self._copies.append(reading)
            elif isinstance(place, Cells):
                self._others.append(partial(_bytes_differ, place.holder, reading.tobytes()))
            else:
                self._others.append(partial(place.differs, reading))

    def holds(self) -> bool:
        try:
            for get, source, key, reading in self._slots:
                if get(source, key, MISSING) is not reading:
                    return False
            if self._live:
                count = _compared[0]
                if self._live != self._copies or (_compared[0] != count and self.changes()):
                    return False
        except Exception:  # an empty cell, or == between two arrays
            return not self.changes()
        return not (self._others and any(map(operator.call, self._others)))

    def changes(self) -> list[Place]:
        return [place for place, reading in self._readings if place.differs(reading)]


def _bytes_differ(array: Any, old: bytes) -> bool:
    return bool(array.tobytes() != old)


def holds_numbers(tree: Any) -> bool:
    """Whether this is a number or a container of numbers, and so could be an input."""
    try:
        kinds = set(map(type, trees.flatten(tree)[0]))
    except RecursionError:  # it contains itself
        return False
    numbers = (float, int, np.floating, np.integer)
    return bool(kinds) and all(issubclass(kind, numbers) and kind is not bool for kind in kinds)


class Variable:
    """A slot whose numbers change, so that compiled code reads them, and perhaps writes them."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.leaves, self.structure = trees.flatten(tree := slot.read())
        self._is_array = isinstance(spine(tree)[-1] if self.structure else None, np.ndarray)
        self.depth = 0  # how many levels of containers are changed in place, not replaced
        self._is_list = type(tree) is list and type(self.structure[2]) is int  # type: ignore[index]
        # Rows of one length, such as an optimiser's state, need no search either.
        is_rows = type(tree) is list and set(map(type, tree)) == {list}
        is_rows = is_rows and {child[2] for child in self.structure[2]} == {len(tree[0])}  # type: ignore[index]
        self._width = len(tree[0]) if is_rows else 0

    def read(self) -> Sequence[Any]:
        """Its numbers now, or a TypeError if they are no longer in the same shape."""
        tree = self.slot.read()
        if self._is_list and type(tree) is list and len(tree) == len(self.leaves):
            return tree
        if self._width and type(tree) is list and set(map(len, tree)) == {self._width}:
            leaves: Any = reduce(operator.iadd, tree, [])
        else:
            leaves, structure = trees.flatten(tree)
            leaves = leaves if structure == self.structure else ()
        if len(leaves) != len(self.leaves):
            raise TypeError
        return leaves  # type: ignore[no-any-return]

    def would_truncate(self, stored: list[Any]) -> bool:
        """A traced array keeps a float as it is, where an array of ints would cut it short."""
        is_of_ints = self._is_array and is_whole(self.leaves[0])
        return bool(self.depth) and is_of_ints and not all(map(is_whole, stored))

    def write(self, numbers: list[Any]) -> None:
        if self._width:
            new: Any = list(map(list, zip(*[iter(numbers)] * self._width, strict=True)))
        else:
            new = numbers if self._is_list else trees.unflatten(self.structure, numbers)
        if self.depth:
            _fill(self.slot.read(), new, self.depth)
        else:
            self.slot.write(new)


def spine(tree: Any) -> list[Any]:
    """A container, its first item, that one's first item and so on, for as long as they nest."""
    if isinstance(tree, (list, tuple)) and tree:
        return [tree, *spine(tree[0])]
    return [] if trees.flatten(tree)[1] is None else [tree]


def _fill(old: Any, new: Any, depth: int) -> None:
    if depth > 1:
        for pair in zip(old, new, strict=True):
            _fill(*pair, depth - 1)
    elif isinstance(old, dict):
        old.update(new)
    else:
        old[:] = new
