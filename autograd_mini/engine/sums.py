"""Find the sums and dot products in a graph that was written with + and *."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import mul
from typing import Any

from . import ops
from .graph import inputs
from .value import Value, record

# A node, and an op, operands and numbers (as `inputs` gives them) that make it, to rounding.
Recipe = tuple[Value, Any, Sequence[Any], Sequence[float]]


def fused(order: Sequence[Value], kept: Iterable[Value]) -> list[Recipe]:
    """A recipe for each node, except those that are only part of a sum. The graph is not changed.

    A node is such a part if it is a + or a ×, nothing else uses it, and it is not in `kept`.
    Where a sum has other terms too, its products get a new node.

    >>> from .graph import topological_order
    >>> y = sum(Value(w) * x for w, x in [(1, 2), (3, 4), (5, 6)])
    >>> [op for _, op, _, _ in fused(topological_order([y]), [y]) if op]
    [dot]
    """
    made = dict(zip(order, map(inputs, order), strict=True))
    uses = Counter(chain(kept, chain.from_iterable([pair[0] for pair in made.values()])))
    parts = {x for x, count in uses.items() if count == 1 and x in made}
    recipes: list[Recipe] = []
    while made:
        node, (operands, numbers) = made.popitem()  # youngest first
        if node.op is not ops.add and node.op is not ops.sum:
            recipes.append((node, node.op, operands, numbers))
            continue
        # Follow the chain down. Its terms stay in the order in which they were added.
        links, terms, rest = [], [], list(zip(operands, numbers, strict=True))
        while len(rest) == 2:
            first, second = rest
            if not (first[0] in parts and first[0].op is ops.add):
                first, second = second, first
            if first[0] not in parts or first[0].op is not ops.add or first[0]._data != first[1]:
                break
            links.append(first[0]), terms.append(second)  # type: ignore[func-returns-value]
            (a, b), (a_number, b_number) = made[first[0]]
            rest = [(a, a_number), (b, b_number)]
        terms = rest + terms[::-1]
        products = [x for x, n in terms if x in parts and x.op is ops.multiply and x._data == n]
        if len(terms) < (3 if len(products) > 1 else 4):
            recipes.append((node, node.op, operands, numbers))
            continue
        for link in links:
            del made[link]
        if len(products) < 2:
            recipes.append((node, ops.sum, *zip(*terms, strict=True)))  # type: ignore[arg-type]
            continue
        pairs, held = zip(*map(made.pop, products), strict=True)
        taken = set(products)
        factors, sizes = (sum(zip(*side, strict=True), ()) for side in (pairs, held))
        # A dot starts from 0, so it has no need of the one that Python's sum() starts from.
        others = [(x, n) for x, n in terms if (n != 0 if x is None else x not in taken)]
        if not others:
            recipes.append((node, ops.dot, factors, sizes))
            continue
        dot = record(ops.dot, sum(map(mul, sizes, sizes[len(products) :])), factors, sizes)
        op = ops.add if len(others) == 1 else ops.sum
        recipes.append((node, op, *zip((dot, dot._data), *others, strict=True)))  # type: ignore[arg-type]
        recipes.append((dot, ops.dot, factors, sizes))
    return recipes[::-1]
