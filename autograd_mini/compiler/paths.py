"""A path: one way through a function's branches, traced for one shape of arguments."""

import enum
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..derivatives import trees
from ..engine import floats
from ..engine.value import Value
from .integers import Condition, Whole
from .tracing import read, trace

PATH_LIMIT = 16  # for each shape of arguments; calls that fit none of them run uncompiled


def is_setting(leaf: Any) -> bool:
    """Whether an argument is fixed in the trace, with a new trace for each one that is passed."""
    return leaf is None or isinstance(leaf, (str, bytes, bool, enum.Enum)) or callable(leaf)


def plain(tree: Any) -> Any:
    """The same tree with numbers in place of Values."""
    leaves, structure = trees.flatten(tree)
    return trees.unflatten(structure, [x._data if isinstance(x, Value) else x for x in leaves])


class Path:
    """The trace of `function(*args, **kwargs)`, whose inputs are the numbers in its arguments."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Any) -> None:
        leaves, structure = trees.flatten((args, kwargs))
        names = [
            name
            for key, tree in [*((f"args[{i}]", x) for i, x in enumerate(args)), *kwargs.items()]
            for name in trees.paths(trees.flatten(tree)[1], key)
        ]
        nodes = [
            leaf if is_setting(leaf) else _input(leaf, name)
            for leaf, name in zip(leaves, names, strict=True)
        ]
        self._settings = list(filter(is_setting, leaves))
        traced_args, traced_kwargs = trees.unflatten(structure, nodes)
        returned: list[Any] = []

        def run() -> list[Any]:
            results, self.structure = trees.flatten(function(*traced_args, **traced_kwargs))
            after, structure_after = trees.flatten((traced_args, traced_kwargs))
            if structure_after != structure or any(map(operator.is_not, after, nodes)):
                raise TypeError(
                    "a compiled function cannot change its arguments in place. Return new ones."
                )
            returned.extend(results)
            return [_output(result) for result in results]

        arguments = [node for node in nodes if isinstance(node, Value)]
        self.program, self.captured, outputs = trace(run, arguments)
        self.traced_numbers = [y._data if isinstance(y, Value) else y for y in outputs]
        # The results that are not floats: the answers to comparisons, counts, None.
        self.others: dict[int, Callable[[float], Any]] = {
            place: bool if isinstance(y, Condition) else (lambda _, y=y: y)  # type: ignore[misc]
            for place, y in enumerate(returned)
            if isinstance(y, Condition) or not isinstance(y, (Value, float))
        }
        self.result = self._converted if self.others else _picker(self.structure, len(outputs))

    def same_as(self, other: "Path") -> bool:
        same_captured = list(map(id, self.captured)) == list(map(id, other.captured))
        return same_captured and self.program == other.program

    def captured_numbers(self) -> list[float]:
        return list(map(read, self.captured))

    def _converted(self, numbers: list[Any]) -> Any:
        for place, convert in self.others.items():
            numbers[place] = convert(numbers[place])
        return trees.unflatten(self.structure, numbers)


def _picker(structure: trees.Structure, count: int) -> Callable[[list[float]], Any]:
    """`unflatten` for one structure. The usual ones, such as (value, gradient), take one call."""
    places = trees.unflatten(structure, range(count))
    parts = places if type(places) is tuple and len(places) > 1 else [places]
    picks: list[Any] = []
    for part in parts:
        if type(part) is list and set(map(type, part)) == {int}:
            picks.append(slice(part[0], part[-1] + 1))
        elif type(part) is int:
            picks.append(part)
        else:
            return partial(trees.unflatten, structure)
    return operator.itemgetter(*picks)


def _input(leaf: Any, name: str) -> Value:
    if not floats.is_real(leaf):
        raise TypeError(
            f"jit takes numbers, and lists, tuples, dicts and arrays of them, but {name} is a "
            f"{type(leaf).__name__}. Bind it with a lambda or functools.partial."
        )
    return (Whole if hasattr(leaf, "__index__") else Value)(leaf, name)


def _output(result: Any) -> Value | float:
    if isinstance(result, Value):
        return result
    if result is not None and not floats.is_real(result):
        raise TypeError(
            "a compiled function returns numbers, and lists, tuples, dicts and arrays of them; "
            f"got {type(result).__name__}"
        )
    return floats.to_float(0 if result is None else result)
