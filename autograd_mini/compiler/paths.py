"""A path: one way through a function's branches, traced for one shape of arguments."""

import enum
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np

from ..derivatives import trees
from ..engine import floats
from ..engine.value import Value
from .places import Slot
from .standins import Condition, Number, Whole, is_whole, stand_in
from .state import Variable, spine
from .tracing import Tracer

PATH_LIMIT = 16  # for each shape of arguments; calls that fit none of them run uncompiled

_born = operator.attrgetter("_born")


def is_setting(leaf: Any) -> bool:
    """Whether an argument is fixed in the trace, with a new trace for each one that is passed."""
    if leaf is None or isinstance(leaf, (str, bytes, bool, np.bool_, range, enum.Enum)):
        return True
    is_object = callable(leaf) or hasattr(leaf, "__dict__") or hasattr(leaf, "__slots__")
    return is_object and not floats.is_real(leaf)


def plain(tree: Any, convert: Callable[[float], float] = float) -> Any:
    """The same tree with numbers in place of Values."""
    leaves, structure = trees.flatten(tree)
    if not any(isinstance(leaf, Value) for leaf in leaves):
        return tree
    numbers = [convert(x._data) if isinstance(x, Value) else x for x in leaves]
    return trees.unflatten(structure, numbers)


def names_of(args: Sequence[Any], kwargs: Any) -> list[str]:
    named = [*((f"args[{i}]", x) for i, x in enumerate(args)), *kwargs.items()]
    return [name for key, tree in named for name in trees.paths(trees.flatten(tree)[1], key)]


class Path:
    """The trace of `function(*args, **kwargs)`. Making it changes no Value and no variable.

    The program takes any `weights`, then `inputs`. It gives the numbers in the result, and then, if
    it `has_effects`, those that `apply` stores.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Any,
        slots: Iterable[Slot] = (),
        as_values: tuple[type, ...] = (),
        weights: Sequence[Value] = (),
    ) -> None:
        self.variables = list(map(Variable, slots))
        tracer, inputs = Tracer(), list[Value]()
        leaves, structure = trees.flatten((args, kwargs))
        self._settings = list(filter(is_setting, leaves))  # alive, so that their ids are not reused

        def traced(leaf: Any, name: str | None = None) -> Any:
            if is_setting(leaf):
                return leaf
            inputs.append(node := Value(leaf, name))
            kind = Whole if is_whole(leaf) else Number
            return node if isinstance(leaf, as_values) else stand_in(kind, node)

        def run() -> list[Any]:
            nodes = list(map(traced, leaves, names := names_of(args, kwargs)))
            given = trees.unflatten(structure, nodes)
            call = partial(function, *given[0], **given[1])
            result, stored = self._with_variables(call, traced)
            after, structure_after = trees.flatten(given)
            if structure_after != structure or any(map(operator.is_not, after, nodes)):
                changed = compress(names, map(operator.is_not, after, nodes))
                raise TypeError(
                    f"a compiled function cannot change {next(changed, 'its arguments')} in place. "
                    "Return the new numbers."
                )
            returned = self._note_result(result)
            outputs = [*returned, *stored, *self._note_assignments(tracer)]
            return [tracer.latest(y, y._data) if isinstance(y, Value) else y for y in outputs]

        outputs = tracer.run(run)
        self.program, self.captured = tracer.program([*weights, *inputs], outputs)
        self.traced_numbers = [y._data if isinstance(y, Value) else y for y in outputs]
        self.grads_read = list(tracer.old_grads)
        self.size, self.saw_types, self.strays = tracer.size, tracer.saw_types, tracer.strays
        # A first gradient is masked exactly. Later ones may have 0 × inf where Python has nothing.
        self.may_invent_nan = tracer.derivatives > 1
        self.reads_state = bool(self.variables or self.captured or self.grads_read)
        self.has_effects = bool(self._written or self.assigned)
        self.result = self.converted if self.others else _picker(self.structure, self.count)

    def _with_variables(self, call: Any, traced: Any) -> tuple[Any, list[Any]]:
        """Call with stand-ins in the variables. Give the result, and what was left in them."""
        originals = [(variable.slot, variable.slot.read()) for variable in self.variables]
        nodes = [list(map(traced, variable.leaves)) for variable in self.variables]
        self._written: list[tuple[Variable, dict[int, Any]]] = []
        stored, spines = list[Any](), list[Any]()
        try:
            for variable, given in zip(self.variables, nodes, strict=True):
                variable.slot.write(tree := trees.unflatten(variable.structure, given))
                spines.append(spine(tree))
            result = call()
            for variable, given, before in zip(self.variables, nodes, spines, strict=True):
                leaves, structure = trees.flatten(tree := variable.slot.read())
                if structure != variable.structure:
                    raise TypeError(f"it changes the shape of {variable.slot.name}")
                if any(map(operator.is_not, leaves, given)):
                    variable.depth = sum(map(operator.is_, before, spine(tree)))
                    if variable.would_truncate(leaves):
                        raise ValueError(f"{variable.slot.name} is an array of ints, given floats")
                    self._written.append((variable, _conversions(leaves)))
                    stored += map(output, leaves)
        finally:
            for slot, original in originals:
                slot.write(original)
        return result, stored

    def _note_result(self, result: Any) -> list[Any]:
        leaves, self.structure = trees.flatten(result)
        self.count, self.others = len(leaves), _conversions(leaves)
        self.graphs = [place for place, y in enumerate(leaves) if type(y) is Value]
        return list(map(output, leaves))

    def _note_assignments(self, tracer: Tracer) -> list[Any]:
        # In order of birth, as they are read.
        self._data = sorted([x for x in tracer.data if x._born < tracer.start], key=_born)
        old = sorted([x for x in tracer.grads if x._born < tracer.start], key=_born)
        grads = {x: tracer.grads[x] for x in old}
        self._grads = [x for x, y in grads.items() if type(y) is not float]
        self._fixed_grads = [(x, y) for x, y in grads.items() if type(y) is float]
        self.assigned = [*self._data, *grads]
        sizes: dict[Any, int] = {
            variable.slot.identity: len(variable.leaves) for variable, _ in self._written
        }
        sizes |= {"data": len(self._data), "grad": len(self._grads)}
        ends = pairwise(accumulate(sizes.values(), initial=self.count))
        # The name of each part of the state that is stored, and its place among the outputs.
        self.stored = [(name, slice(*pair)) for name, pair in zip(sizes, ends, strict=True)]
        return [*map(tracer.data.get, self._data), *map(grads.get, self._grads)]

    def same_as(self, other: "Path") -> bool:
        same_captured = list(map(id, self.captured)) == list(map(id, other.captured))
        return same_captured and self.program == other.program

    def state(self) -> list[tuple[Any, Sequence[float]]]:
        """The name of each part of the state that is read, and its numbers now."""
        parts: list[Any] = [
            (variable.slot.identity, variable.read()) for variable in self.variables
        ]
        parts.append(("data", [value._data for value in self.captured]))
        return [*parts, ("grad", [value._grad for value in self.grads_read])]

    def inputs(self, arguments: Sequence[float]) -> list[float]:
        """The numbers in the arguments, and then those in the state."""
        numbers = list(arguments)
        for _, part in self.state() if self.reads_state else ():
            numbers += part
        return numbers

    def apply(self, numbers: list[Any]) -> list[Any]:
        """Store what the function would have stored, and give the numbers of its result."""
        self.store([numbers[place] for _, place in self.stored])
        return numbers[: self.count]

    def store(self, parts: list[list[Any]]) -> None:
        for (variable, conversions), part in zip(self._written, parts, strict=False):
            for place, convert in conversions.items():
                part[place] = convert(part[place])
            variable.write(part)
        for value, number in zip(self._data, parts[-2], strict=True):
            value._data = number
        for value, number in zip(self._grads, parts[-1], strict=True):
            value._grad = number
        for value, number in self._fixed_grads:
            value._grad = number

    def takes_an_array(self) -> bool:
        """Whether the outputs had better come packed, as they would only be made an array again."""
        return type(self.result) is _Arrays

    def converted(self, numbers: list[Any]) -> Any:
        for place, convert in self.others.items():
            numbers[place] = convert(numbers[place])
        return trees.unflatten(self.structure, numbers)


def _conversions(leaves: list[Any]) -> dict[int, Callable[[float], Any]]:
    """For the leaves that are not floats: the answers to comparisons, counts, None."""
    return {
        place: {Condition: bool, Whole: _whole}.get(type(y), lambda _, y=y: y)
        for place, y in enumerate(leaves)
        if type(y) in (Condition, Whole) or not isinstance(y, (Value, float))
    }


def _whole(number: float) -> Any:
    return int(number) if number.is_integer() else number  # a float may be passed for an int


def _picker(structure: trees.Structure, count: int) -> Callable[[list[Any]], Any]:
    """`unflatten` for one structure. The usual ones, such as (value, gradient), take one call."""
    places = trees.unflatten(structure, range(count))
    is_several = type(places) is tuple and len(places) > 1
    picks: list[Any] = []
    for part in places if is_several else [places]:
        if type(part) is list and set(map(type, part)) == {int}:
            picks.append(slice(part[0], part[-1] + 1))
        elif type(part) is int:
            picks.append(part)
        elif type(part) is np.ndarray and part.size and part.dtype.kind == "i":
            picks.append((slice(part.flat[0], part.flat[-1] + 1), part.shape))
        else:
            return partial(trees.unflatten, structure)
    if tuple not in map(type, picks):
        return operator.itemgetter(*picks)
    return _Arrays(picks, is_several)


@dataclass(frozen=True)
class _Arrays:
    """Picks results that include arrays, from the numbers or from a list of one array of them."""

    picks: list[Any]
    is_several: bool

    def __call__(self, numbers: list[Any]) -> Any:
        array = numbers[0] if type(numbers[0]) is np.ndarray else np.array(numbers, float)
        parts = [
            array[pick[0]].reshape(pick[1]) if type(pick) is tuple else array[pick].tolist()
            for pick in self.picks
        ]
        return tuple(parts) if self.is_several else parts[0]


def output(result: Any) -> Value | float:
    if isinstance(result, Value):
        return result
    if result is not None and not floats.is_real(result):
        raise TypeError(
            "a compiled function returns numbers, and lists, tuples, dicts and arrays of them; "
            f"got {type(result).__name__}"
        )
    return floats.to_float(0 if result is None else result)
