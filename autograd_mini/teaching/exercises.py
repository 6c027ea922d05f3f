"""Graphs that can be worked in one's head: a different one for each student, all equally hard."""

import operator
import zlib
from collections.abc import Callable, Iterable
from itertools import cycle, islice, product
from random import Random
from typing import Any

from ..engine import careful, ops
from ..engine.arguments import one_of, whole
from ..engine.edges import edges
from ..engine.value import Value

# Those that keep whole numbers whole, in values and in slopes.
_BINARY: dict[str, Callable[..., Any]] = {
    "*": operator.mul, "+": operator.add, "-": operator.sub,
    "max": careful.maximum, "min": careful.minimum,
}  # fmt: skip
_UNARY: dict[str, Callable[..., Any]] = {
    "**": lambda x: x**2, "relu": ops.relu, "abs": abs, "neg": operator.neg,
}  # fmt: skip
_LEAVES, _RESULTS = "abcdefghjk", "mnpqrstuvwx"
_LARGEST, _CLASS, _TRIES = 12, 128, 3000
# The numbers of the first three leaves. One is negative, and none is a 1 that could hide a slip.
_TRIPLES = list(product((-5, -4, -3, -2, -1, 1, 2, 3, 4, 5), repeat=3))
_BEST = [xs for xs in _TRIPLES if sorted(xs)[1] > 1 and -5 < min(xs) < 0]
# Those three, the other leaves' numbers, and the limit on any value or gradient. The second row is
# for a mix such as nothing but products, which the first cannot keep small.
_NUMBERS = [
    (_BEST, (2, 3, 4, 5), 30),
    (sorted({*_TRIPLES} - {*_BEST}), (-1, 1, 2), 200),
]

Plan = list[tuple[str, list[int]]]  # each operation, and its operands' places among all the nodes


def exercise(
    seed: int | str = 0, *, size: int = 5, operations: str | Iterable[str] = "* + -"
) -> Value:
    """The result y of a labelled graph with small whole numbers, in which a result is used twice.

    `seed` is a number or a name. `size` counts the operations, from 3 to 12, and `operations` are
    any of * + - max min ** relu abs neg. Every seed gets the same ones, the same number of times,
    and no two of any 128 numbers in a row get the same exercise.

    >>> y = exercise(7)
    >>> y.label, y.data % 1
    ('y', 0.0)
    """
    names = _mix(operations, whole("size", size))
    if isinstance(seed, str):
        random, seat = Random(seed), zlib.crc32(seed.encode())
    else:
        seat = whole("seed", seed, least=0)
        random = Random(seat)
    leaves = sum(name in _BINARY for name in names) * 3 // 4 + 1
    for starts, others, limit in _NUMBERS:
        for plan in filter(None, (_plan(random, names, leaves) for _ in range(_TRIES))):
            # Each graph shares out its starts among the seats of a class, so no two can coincide.
            own = starts[(seat + zlib.crc32(repr(plan).encode())) % _CLASS :: _CLASS]
            numbers = [*random.choice(own), *random.choices(others, k=leaves - 3)]
            if _is_fair(_build(plan, numbers), limit):
                return _build(plan, numbers)[-1]  # afresh, with no gradients in it
    raise ValueError(
        f"found no graph of {size} of these operations whose numbers stay small and whose "
        "gradients get through. Ask for a smaller size, or add + to the operations."
    )


def _mix(operations: str | Iterable[str], size: int) -> list[str]:
    """Each operation once, then those with two operands again in turn, up to the size."""
    names = operations.replace(",", " ").split() if isinstance(operations, str) else [*operations]
    for name in names:
        one_of("an operation", name, *_BINARY, *_UNARY)
    binary = [name for name in names if name in _BINARY]
    if not binary:
        raise ValueError(f"operations must include one of {' '.join(_BINARY)}, to join the leaves")
    least = len(names) + max(0, 3 - len(binary))  # or a class could not get different ones
    if not least <= size <= _LARGEST:
        raise ValueError(f"these operations take a size from {least} to {_LARGEST}, got {size}")
    return names + list(islice(cycle(binary), size - len(names)))


def _plan(random: Random, names: list[str], leaves: int) -> Plan | None:
    """A random wiring in which every node is used, or None if this draw has none."""
    slots = len(names) + sum(name in _BINARY for name in names)
    reuses = set(random.sample(range(2, slots), slots - (leaves + len(names) - 1)))
    unused, used, plan, slot = list(range(leaves)), list[int](), Plan(), 0
    for name in random.sample(names, len(names)):
        operands: list[int] = []
        for _ in range(2 if name in _BINARY else 1):
            if slot in reuses:  # the first is of a result, which makes the sweep's order matter
                choices = [x for x in used if x >= leaves or slot > min(reuses)]
            else:  # leaves are taken in order, so that no graph is another with its names changed
                choices = unused[:1] + [x for x in unused[1:] if x >= leaves]
            if not (choices := [x for x in choices if x not in operands]):
                return None
            operands.append(chosen := random.choice(choices))
            if chosen in unused:
                unused.remove(chosen)
                used.append(chosen)
            slot += 1
        if any(sorted(operands) == sorted(others) and name == other for other, others in plan):
            return None
        unused.append(leaves + len(plan))
        plan.append((name, operands if name == "-" else sorted(operands)))
    return plan


def _build(plan: Plan, numbers: list[int]) -> list[Value]:
    nodes = [Value(number, label) for number, label in zip(numbers, _LEAVES, strict=False)]
    for (name, operands), label in zip(plan, _RESULTS[: len(plan) - 1] + "y", strict=True):
        nodes.append((_BINARY | _UNARY)[name](*[nodes[x] for x in operands]).named(label))
    return nodes


def _is_fair(nodes: list[Value], limit: int) -> bool:
    """Small numbers, no tie at a kink, and no 0 that would let a mistake go unseen."""
    nodes[-1].backward()
    if any(max(abs(node.data), abs(node.grad)) > limit for node in nodes):
        return False
    chooses = [node for node in nodes if node.op and node.op.chooses]
    if any(len(edges(node)) == 2 for node in chooses):
        return False
    # What max, min or relu does not choose gets 0, so each of them is allowed a few.
    zeros = sum(node.grad == 0 for node in nodes)
    values = all(node.data or node.op is ops.relu for node in nodes)
    kinks = any(node.op in (ops.relu, careful.absolute) and not node.operands[0] for node in nodes)
    return values and not kinks and zeros <= min(2 * len(chooses), len(nodes) // 3)
