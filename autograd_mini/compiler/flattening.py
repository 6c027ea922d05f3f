"""From the Values that a trace recorded to a flat program."""

from bisect import bisect
from collections.abc import Sequence

from ..engine.careful import where
from ..engine.sums import Recipe
from ..engine.value import Value
from .program import ALL, OWN_ROWS, Program


def flatten(
    recipes: list[Recipe],
    given: list[Value],
    results: Sequence[Value | float],
    guards: list[Value],
    times: list[int],
) -> Program:
    """The program from `given` to `results`. Each guard held for the nodes born after its time."""
    program = Program([str(x.label or f"input{i}") for i, x in enumerate(given)])
    places = {node: index for index, node in enumerate(given)}
    held = [program.one]  # whether the first so many guards all hold
    for node, op, nodes, numbers in recipes:
        if node in places:
            continue
        if op is None:
            places[node] = program.constant(node._data)
            continue
        try:
            operands = list(map(places.__getitem__, nodes))
        except KeyError:  # None, which stands for a constant
            pairs = zip(nodes, numbers, strict=True)
            operands = [program.constant(number) if x is None else places[x] for x, number in pairs]
        if guards and op not in OWN_ROWS:
            # A user's primitive may hang or raise on numbers that an `if` would have kept from it.
            # Guards are checked only at the end, so where one has failed, it gets the traced ones.
            count = bisect(times, node._born)
            for guard in guards[len(held) - 1 : count]:
                held.append(program.add(ALL, (held[-1], places[guard])))
            for position, number in enumerate(numbers):
                choice = held[count], operands[position], program.constant(number)
                operands[position] = program.add(where, choice)
        places[node] = program.add(op, tuple(operands))
    program.outputs = [places[y] if isinstance(y, Value) else program.constant(y) for y in results]
    program.guard = program.add(ALL, tuple(dict.fromkeys(map(places.__getitem__, guards))))
    program.finish()
    return program
