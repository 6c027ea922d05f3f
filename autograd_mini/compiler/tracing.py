"""Run a function once on ordinary Values, and keep what it did as a program."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from ..engine.floats import quietly
from ..engine.graph import clock, inputs, topological_order
from ..engine.modes import run_with, tracing
from ..engine.value import Value
from . import watching as watching  # puts its hooks on Value
from .flattening import flatten
from .integers import condition
from .program import DETACH, EQUAL, RELATIONS, UNEQUAL, Program

LIMIT = 1_000_000  # operands in one trace

ADVICE = {
    "reading .data": "Keep working with the Value: compare it (x > 0), pass it to ag functions, "
    "use x.detach() to stop a gradient, or return it.",
    "setting .data": "Return the new number, and assign it outside.",
    "copying a Value": "Copy only its container, as with list(xs) or dict(xs).",
    "backward()": "Return ag.gradients(y, xs), or compile ag.value_and_grad(f).",
}


class TooLarge(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"too large to compile: the limit is {LIMIT:,} operands in one trace. Compile one step "
            "of a long loop, or one case with ag.jit(ag.vmap(f)), rather than the whole."
        )


class _Observer:
    """Hears from Value whenever a number is about to leave the graph."""

    def __init__(self) -> None:
        self.guards: list[Value] = []
        self.times: list[int] = []  # nodes born from then on were computed under that guard

    def compare(self, relation: Callable[[Any, Any], bool], a: Value, b: Any) -> Any:
        return condition(RELATIONS[relation], a, b)

    def branch(self, value: Value) -> None:
        self.guards.append((UNEQUAL if value._data != 0 else EQUAL)(value, 0.0))
        self.times.append(next(clock))

    def choose(self, op: Any, tests: Sequence[Any], items: Sequence[Any]) -> Any:
        return op(*tests, *items)

    def fixed(self, value: Value, number: int) -> int:
        bool(value == number)
        return number

    def detach(self, value: Value) -> Any:
        return DETACH(value)

    def refuse(self, action: str) -> NoReturn:
        raise TypeError(
            f"{action} is not possible in compiled code, which would see only the number from the "
            f"first call. {ADVICE[action]}"
        )


class Trace(NamedTuple):
    program: Program  # its inputs are the arguments, then the captured Values
    captured: list[Value]
    results: Sequence[Value | float]


read = operator.attrgetter("_data")


def trace(run: Callable[[], Sequence[Value | float]], arguments: Sequence[Value]) -> Trace:
    """Record `run()`, which computes its results from `arguments` and the Values it captures."""
    observer, start = _Observer(), next(clock)
    # Tracing works out slopes on both sides of each choice, and the side not taken may be NaN.
    with quietly():
        results = run_with(tracing, observer, run)
        roots = [result for result in results if isinstance(result, Value)]
        order = topological_order([*observer.guards, *roots], since=start)
        if sum([max(2, len(inputs(x)[0])) for x in order]) > LIMIT:
            raise TooLarge
        given = set(arguments)
        # A labelled leaf made during the run may be a weight that a model creates on first use.
        captured = [
            node
            for node in order
            if (node._born < start or (node.op is None and node.label)) and node not in given
        ]
        program = flatten(order, [*arguments, *captured], results, observer.guards, observer.times)
    return Trace(program, captured, results)
