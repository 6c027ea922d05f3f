"""The places where Python keeps state. Each can be read, compared with a reading, and put back."""

import gc
import operator
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

MISSING: Any = object()


class Place:
    """`owner` is the slot to blame for a change: this place itself, or the slot that holds it."""

    def __init__(self, name: str, holder: Any, owner: "Slot | None" = None) -> None:
        self.name, self.holder, self.owner = name, holder, owner

    def read(self) -> Any:
        raise NotImplementedError

    def write(self, reading: Any) -> None:
        raise NotImplementedError

    def differs(self, reading: Any) -> bool:
        return bool(self.read() != reading)


class Slot(Place):
    """A name for one object: a global, an entry of a dict, or an attribute."""

    def __init__(self, name: str, holder: Any, key: Any) -> None:
        super().__init__(name, holder, self)
        self.key, self.identity = key, (id(holder), key)
        self._is_entry = isinstance(holder, dict)
        # get(source, key, default) is one call into C, since a Guard makes many.
        self.get: Callable[[Any, Any, Any], Any] = dict.get if self._is_entry else getattr
        self.source = holder
        if isinstance(holder, type):  # getattr would bind methods, and look in the bases
            self.get, self.source = type(vars(holder)).get, vars(holder)

    def read(self) -> Any:
        try:
            return self.get(self.source, self.key, MISSING)
        except ValueError:  # an empty closure cell
            return MISSING

    def write(self, reading: Any) -> None:
        if not self._is_entry:
            kind: Any = type if isinstance(self.holder, type) else object  # not a user's setter
            if reading is MISSING:
                kind.__delattr__(self.holder, self.key)
            else:
                kind.__setattr__(self.holder, self.key, reading)
        elif reading is MISSING:
            del self.holder[self.key]
        else:
            self.holder[self.key] = reading

    def differs(self, reading: Any) -> bool:
        return self.read() is not reading


class Items(Place):
    """What a list, deque or set holds."""

    def read(self) -> Any:
        return list(self.holder)

    def write(self, reading: Any) -> None:
        self.holder.clear()
        (self.holder.update if isinstance(self.holder, set) else self.holder.extend)(reading)

    def differs(self, reading: Any) -> bool:
        return len(self.holder) != len(reading) or any(map(operator.is_not, self.holder, reading))


class Keys(Place):
    """Which entries a dict or an object has. Their contents are slots of their own."""

    def read(self) -> Any:
        return list(self.holder)

    def write(self, reading: Any) -> None:
        if isinstance(self.holder, dict):
            for key in self.holder.keys() - reading:
                del self.holder[key]


class Extras(Keys):
    """Which attributes a function or a module has. Only code that looks for one needs a guard."""


class Cells(Place):
    """What an array holds."""

    def read(self) -> Any:
        return self.holder.copy()

    def write(self, reading: Any) -> None:
        self.holder[...] = reading

    def differs(self, reading: Any) -> bool:
        return (self.holder.shape, self.holder.tobytes()) != (reading.shape, reading.tobytes())


class Sealed(Place):
    """State that a library keeps, as in a frame. Its holder is a function that describes it."""

    def read(self) -> Any:
        with suppress(Exception):  # what does not pickle, such as a lock, holds no numbers
            return self.holder()

    def write(self, reading: Any) -> None:
        pass  # it cannot be put back, so a function that changes it is never traced


class Remembered(Sealed):
    """What a function under `functools.cache` has stored."""

    def read(self) -> Any:
        parts = gc.get_referents(self.holder)
        return [x for part in parts for x in (part.values() if type(part) is dict else [part])]

    def differs(self, reading: Any) -> bool:
        return len(now := self.read()) != len(reading) or any(map(operator.is_not, now, reading))


class Draws(Place):
    """How far a generator of random numbers has got."""

    def read(self) -> Any:
        if isinstance(self.holder, np.random.Generator):
            return pickle.dumps(self.holder.bit_generator.state)
        is_legacy = isinstance(self.holder, np.random.RandomState)
        return pickle.dumps(self.holder.get_state() if is_legacy else self.holder.getstate())

    def write(self, reading: Any) -> None:
        if isinstance(self.holder, np.random.Generator):
            self.holder.bit_generator.state = pickle.loads(reading)
        elif isinstance(self.holder, np.random.RandomState):
            self.holder.set_state(pickle.loads(reading))
        else:
            self.holder.setstate(pickle.loads(reading))
