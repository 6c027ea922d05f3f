"""Run a user's model without leaving a trace on it, or on the random numbers that it draws."""

import copy
import inspect
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...engine.arguments import is_sequence
from ...engine.floats import quietly
from ...engine.value import Value


def stunt_double(model: Any, parameters: Sequence[Any]) -> Any:
    """A copy with the same weights. It takes any other change, such as to a running mean."""
    return _copied(model, {id(weight): weight for weight in parameters})


def _copied(model: Any, memo: dict[int, Any]) -> Any:
    """What Python cannot copy, such as a log file or the module `random`, is shared."""
    try:
        return copy.deepcopy(model, dict(memo))
    except TypeError:
        for item in _surroundings(model):
            try:
                copy.copy(item)
            except TypeError:
                memo[id(item)] = item
        return copy.deepcopy(model, memo)


class Twin:
    """A model as it is now, from which copies can be made later with any numbers as weights."""

    def __init__(self, model: Any, parameters: Sequence[Any]) -> None:
        self.parameters = parameters
        # The weights are most of a model and the slowest part to copy, so they are shared for now.
        self._shell = stunt_double(model, parameters)

    def build(self, numbers: Sequence[float]) -> tuple[Any, list[Any]]:
        """A new model, and its parameters."""
        weights = list(map(copy.copy, self.parameters))
        for weight, number in zip(weights, numbers, strict=True):
            weight.data = number
        memo = dict(zip(map(id, self.parameters), weights, strict=True))
        return _copied(self._shell, memo), weights


@contextmanager
def unnoticed(model: Any) -> Iterator[None]:
    """Give no warning of an inf or a NaN, and afterwards rewind the generators that it can see."""
    numpy = sys.modules.get("numpy.random")
    saved: list[tuple[Any, Any]] = [(random.setstate, random.getstate())]
    saved += [(numpy.set_state, numpy.get_state())] if numpy else []
    for item in _surroundings(model):
        if isinstance(item, random.Random) and not isinstance(item, random.SystemRandom):
            saved.append((item.setstate, item.getstate()))
        elif numpy and isinstance(item, numpy.RandomState):
            saved.append((item.set_state, item.get_state()))
        elif numpy and isinstance(item, numpy.Generator):
            saved.append((item.bit_generator.__setstate__, item.bit_generator.__getstate__()))
    try:
        with quietly():
            yield
    finally:
        for restore, state in saved:
            restore(state)


def _surroundings(model: Any) -> list[Any]:
    """What a model holds, and the variables that its functions use, as far as that leads."""
    found, seen = [model], {id(model)}
    for item in found:  # the list grows as we go
        inside: Any = ()
        if inspect.isfunction(item):
            if item.__module__ and item.__module__.startswith("autograd_mini."):
                continue
            used = inspect.getclosurevars(item)
            inside = [x for x in item.__globals__.values() if not callable(x)]
            inside += [*used.nonlocals.values(), *used.globals.values()]
        elif inspect.ismethod(item):
            inside = item.__self__, item.__func__
        elif isinstance(item, list | tuple):
            inside = item if item and callable(item[0]) else ()
        elif callable(item) and not inspect.isclass(item):
            methods = [getattr(type(item), name, None) for name in ("forward", "__call__")]
            inside = [*getattr(item, "__dict__", {}).values(), *methods]
        for other in inside:
            if id(other) not in seen:
                seen.add(id(other))
                found.append(other)
    return found


def run_on_values(model: Any, row: Sequence[float]) -> tuple[list[Value], Any]:
    """A row as Values, which show where each input goes, and the model's result."""
    inputs = list(map(Value, row))
    try:
        return inputs, model(inputs[:])
    except TypeError:  # `fit` passes floats, so a model may use math.sin(x) or table[int(x)]
        return inputs, model(list(row))


def listed(outputs: Any) -> list[Any]:
    return list(outputs) if is_sequence(outputs) else [outputs]


def column_order(model: Any) -> tuple[Any, Any]:
    """The names of the inputs and of the targets that `fit` has left on a model, or None."""
    return getattr(model, "column_names", None), getattr(model, "target_names", None)
