"""Run a function once on Values, and keep what it did as a program.

Whatever the function does to a `.data` or a `.grad` is noted, and not left in the Value.
"""

import gc
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn

from ..derivatives import symbolic
from ..derivatives.protocols import with_numpy
from ..engine import floats, graph, ops
from ..engine.careful import where
from ..engine.graph import UNREACHED, Node, clock, inputs, topological_order
from ..engine.modes import differentiating, run_with, tracing
from ..engine.ops import Op
from ..engine.sums import Recipe, fused
from ..engine.value import Value, record
from . import hooks
from .flattening import flatten
from .program import DETACH, EQUAL, UNEQUAL, Program, largest
from .standins import KINDS, Condition, Number, Whole, is_whole, set_class, stand_in

LIMIT, OPERATION_LIMIT = 15_000_000, 3_000_000  # operands and operations in one trace

ANOTHER_THREAD = "it hands numbers to another thread. Do the work in one"

_PLAIN = KINDS | {type(None)}  # the types of operands that have no gradient


class Uncompilable(BaseException):
    """Why a call must run uncompiled. Not an Exception, which the traced code might catch."""


class TooLarge(ValueError):
    def __init__(self, operands: int, operations: int = 0, finished: bool = False) -> None:
        size, limit, unit = operands, LIMIT, "operands"
        if operations / OPERATION_LIMIT > operands / LIMIT:
            size, limit, unit = operations, OPERATION_LIMIT, "operations"
        super().__init__(
            f"too large to compile: it has {'' if finished else 'at least '}{size:,} {unit}, "
            f"{size / limit - 1:.0%} over the limit of {limit:,}. Compile one step of a long loop, "
            "or one case with ag.jit(ag.vmap(f)), rather than the whole."
        )


@contextmanager
def no_collecting() -> Iterator[None]:
    """A growing graph has no garbage, and searching it for some would double the time."""
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_collecting:
            gc.enable()


class Observer:
    """Watches one run of a function, for its size and for what compiled code could not repeat."""

    def __init__(self, notice: Callable[[str], None]) -> None:
        self.size, self._count, self.start, self._notice = 0, 0, next(clock), notice
        self.strays: list[Value] = []  # the Values that other threads have looked at

    def run(self, function: Callable[[], Any]) -> Any:
        with self._listening(), no_collecting(), hooks.installed(self.strays):
            # Compiled functions that this one calls step aside, so that their work is seen.
            result = run_with(
                hooks.noticing, self._notice, run_with, differentiating, True, function
            )
        if self.size > LIMIT or self._count > OPERATION_LIMIT:
            raise TooLarge(self.size, self._count, finished=True)
        return result

    @contextmanager
    def _listening(self) -> Iterator[None]:
        try:
            graph.listeners.append(self._hear)
            yield
        finally:
            graph.listeners.remove(self._hear)

    def _hear(self, node: Any) -> None:
        if hooks.noticing.get() is self._notice and type(node) is Value:
            operands = inputs(node)[0]
            self.size += len(operands)
            self._count += 1
            # It runs a little past a limit, to be able to say by how much.
            if self.size > 1.2 * LIMIT or self._count > 1.2 * OPERATION_LIMIT:
                raise TooLarge(self.size, self._count)
            self._made(node, operands)

    def _made(self, node: Value, operands: Sequence[Any]) -> None:
        pass


class Tracer(Observer):
    """The hooks call these methods whenever a number would otherwise leave the graph."""

    def __init__(self) -> None:
        super().__init__(self.give_up)
        self.guards: list[Value] = []
        self.times: list[int] = []  # nodes born from then on were computed under that guard
        self.stand_ins: list[Value] = []
        self.saw_types = False  # whether an int in place of a float might take another branch
        self.refusal = ""  # an error of ours that the function may have caught
        self.data: dict[Value, Any] = {}  # what has been assigned to each .data, and each .grad
        self.grads: dict[Value, Any] = {}
        self.old_grads: dict[Value, Value] = {}  # an input for each .grad that is read
        self.recipes: dict[Value, Recipe] = {}  # from derivatives, so that no sum is sought twice
        self.derivatives = 0  # sweeps with Values, of which one in forward mode counts as two
        self._old_data: dict[Value, float] = {}
        self._versions: dict[Value, Value] = {}
        # For each backward(), its nodes, and a function that works out their gradients on demand.
        self._sweeps: list[tuple[Callable[[], set[Value]], Callable[[], dict[Value, Value]]]] = []

    def run(self, function: Callable[[], Any]) -> Any:
        try:
            # Tracing works out slopes on both sides of each choice, and one side may be NaN.
            with floats.quietly():
                return super().run(lambda: run_with(tracing, self, with_numpy, function))
        finally:
            for value, number in self._old_data.items():
                value._data = number
            for node in self.stand_ins:
                set_class(node, Value)

    def program(
        self, arguments: Sequence[Value], results: Sequence[Any]
    ) -> tuple[Program, list[Value]]:
        """Its inputs are the arguments, the captured Values' numbers, and then `old_grads`."""
        if self.refusal:
            self.give_up(self.refusal)
        roots = [result for result in results if isinstance(result, Value)]
        with no_collecting():
            recipes = fused([*self.guards, *roots], self.start, known=self.recipes)
        given = {*arguments, *self.old_grads.values()}
        if not given.isdisjoint(topological_order(self.strays, since=self.start)):
            self.give_up(ANOTHER_THREAD)
        captured = [x for x, _, _, _ in recipes if x._born < self.start and x not in given]
        sources = [*arguments, *captured, *self.old_grads.values()]
        with floats.quietly(), no_collecting():
            program = flatten(recipes, sources, results, self.guards, self.times)
        # A tracer refers to itself, so it would hold the whole graph until the next collection.
        graphs: list[Any] = [self.guards, self.stand_ins, self.data, self.grads, self.recipes]
        for holder in (*graphs, self._versions, self._sweeps):
            holder.clear()
        return program, captured

    def give_up(self, reason: str) -> NoReturn:
        raise Uncompilable(reason)

    def _made(self, node: Value, operands: Sequence[Any]) -> None:
        if operands and type(operands[0]) in _PLAIN and _PLAIN.issuperset(map(type, operands)):
            if node.op is not ops.identity:  # which is how `grad` makes its variables
                self.stand_ins.append(node)
                set_class(node, Number)
        elif self.data and not self.data.keys().isdisjoint(operands):
            numbers = inputs(node)[1]
            latest = tuple(map(self.latest, operands, numbers))
            if any(map(operator.is_not, latest, operands)):
                _become(node, Node._record(node.op, node._data, latest, numbers))  # type: ignore[arg-type]

    def latest(self, value: Any, number: float) -> Any:
        """A Value whose `.data` was assigned has the new number, but still takes the gradient."""
        if value not in self.data or number is not value._data:
            return value
        if value not in self._versions:
            old = self._old_data[value]
            frozen = record(DETACH, old, (value,), (old,))
            zero = record(ops.subtract, 0.0, (value, frozen), (old, old))
            self._versions[value] = zero + self.data[value]
        return self._versions[value]

    # Branches and choices.

    def branch(self, value: Value) -> bool:
        self.guards.append((UNEQUAL if value._data != 0 else EQUAL)(value, 0.0))
        self.times.append(next(clock))
        return value._data != 0

    def compare(self, test: Op, a: Value, b: Any) -> Any:
        if test is UNEQUAL and type(a) is Condition and type(b) in (int, float) and b == 0:
            return a
        return stand_in(Condition, test(a, b))

    def choose(self, op: Op, tests: Sequence[Any], items: Sequence[Any]) -> Any:
        """One of the items, as an int if they all are."""
        chosen = op(*tests, *items)
        return stand_in(Whole, chosen) if all(map(is_whole, items)) else chosen

    def fixed(self, value: Value, number: int) -> int:
        bool(value == number)
        return number

    def extreme(self, plain: Any, is_max: bool, items: list[Any], key: Any, options: Any) -> Any:
        """Python's max or min. On plain numbers, it needs no branch."""
        keys = items if key is None else list(map(key, items))
        if not items:
            return plain(items, **options)
        if KINDS.isdisjoint(map(type, keys)) or not all(map(_is_number, items + keys)):
            return items[plain(range(len(items)), key=keys.__getitem__)]
        if key is None and is_max and not any(map(is_whole, items)):
            return largest(items)
        best, best_key = items[0], keys[0]
        for item, item_key in zip(items[1:], keys[1:], strict=True):
            wins = item_key > best_key if is_max else item_key < best_key
            if type(wins) is not Condition:
                best, best_key = (item, item_key) if wins else (best, best_key)
                continue
            best = self.choose(where, [wins], [item, best])
            best_key = best if key is None else where(wins, item_key, best_key)
        return best

    # Reading and assigning .data and .grad.

    def get_data(self, value: Value) -> Any:
        if type(value) in KINDS:
            return value
        return self.data[value] if value in self.data else stand_in(Number, _frozen(value))

    def set_data(self, value: Value, number: Any) -> None:
        number = self._plain(number)
        self._old_data.setdefault(value, value._data)
        self._versions.pop(value, None)
        # A float of its own, by which `latest` tells this version from the earlier ones.
        self.data[value], value._data = number, getattr(number, "_data", number) * 1.0

    def get_grad(self, value: Value) -> Any:
        if value in self.grads:
            return self.grads[value]
        if value._born < self.start:
            if value not in self.old_grads:
                self.old_grads[value] = stand_in(Number, Value(value._grad))
            return self.old_grads[value]
        found = [sweep()[value] for nodes, sweep in self._sweeps if value in nodes()]
        if not found:
            return UNREACHED
        return self._plain(sum(found[1:], found[0]) if _is_leaf(value) else found[-1])

    def set_grad(self, value: Value, number: Any) -> None:
        self.grads[value] = UNREACHED if number is None else self._plain(number)

    def require_fresh(self, swept: Sequence[Value]) -> None:
        """An old node's slopes are those of the numbers that it recorded, which are not inputs."""
        if any(x._born < self.start and x.op is not None for x in swept):
            self.give_up("a gradient passes through a Value computed outside. Compute it inside")

    def backward(self, y: Value) -> None:
        recipes = symbolic.traced_recipes([y], self.start, self.grads)
        # Old Values, and those with a .grad assigned, are settled now. Others seldom are asked for.
        settled = [x for x, _, _, _ in recipes if x._born < self.start or x in self.grads]
        self.require_fresh(settled)
        if (y := self.latest(y, y._data)) is not recipes[-1][0]:
            recipes = symbolic.traced_recipes([y], self.start, self.grads)
        for x, slope in zip(settled, symbolic.reverse_over(recipes, y, settled), strict=True):
            slope = stand_in(Number, _frozen(slope))
            so_far = self.get_grad(x) if _is_leaf(x) else 0.0
            is_zero = type(so_far) is float and so_far == 0
            self.grads[x] = slope if is_zero else so_far + slope

        @cache
        def sweep() -> dict[Value, Value]:
            order = topological_order([y], self.start)
            return dict(zip(order, symbolic.reverse(order, y, order), strict=True))

        self._sweeps.append((cache(lambda: set(topological_order([y], self.start))), sweep))

    def detach(self, value: Value) -> Value:
        return Value(self.get_data(value), value.label)

    def construct(self, leaf: Value, number: Value, label: str | None) -> None:
        """Value(number), where the number is traced."""
        _become(leaf, _frozen(number))
        leaf.label = label

    def copy(self, value: Value, protocol: int) -> NoReturn:
        raise TypeError(
            "copying a Value is not possible in compiled code. Use .detach() for its number, or "
            "copy only its container, as with list(xs) or dict(xs)."
        )

    def _plain(self, number: Any) -> Any:
        if type(number) is Number:
            return number
        if isinstance(number, Value):
            return stand_in(Number, _frozen(number))
        return floats.to_float(number)


def _become(node: Value, twin: Node) -> None:
    for name in Node.__slots__:
        setattr(node, name, getattr(twin, name))


def _frozen(value: Value) -> Value:
    return record(DETACH, value._data, (value,), (value._data,))


def _is_leaf(value: Value) -> bool:
    return value.op is None or value.op is DETACH


def _is_number(item: Any) -> bool:
    return type(item) in KINDS or (floats.is_real(item) and type(item) is not bool)
