"""Find the sums and dot products in a graph that was written with + and *."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from operator import attrgetter, mul
from typing import Any

from . import ops
from .graph import inputs
from .lookup import pick
from .value import Value, record

# A node, and an op, operands and numbers (as `inputs` gives them) that make it, to rounding.
Recipe = tuple[Value, Any, Sequence[Any], Sequence[float]]

_left, _right, _a, _b = map(attrgetter, ["_left", "_right", "_a", "_b"])
_ABSORBED = -1  # in place of a count of uses


def _sum_where(*xs: float) -> float:
    return sum(compress(xs[len(xs) // 2 :], xs), 0.0)


# The reverse of a lookup: sum_where(1, 0, 1, a, b, c) is a + c. Only traces hold this row.
sum_where = ops.Op("sum_where", _sum_where, pick.partials, chooses=True)


def fused(order: Sequence[Value], kept: Iterable[Value]) -> list[Recipe]:
    """A recipe for each node, except those that are only part of a sum. The graph is not changed.

    A node is such a part if it is a + or a ×, nothing else uses it, and it is not in `kept`.
    Where a sum has other terms too, its products get a new node.

    >>> from .graph import topological_order
    >>> y = sum(Value(w) * x for w, x in [(1, 2), (3, 4), (5, 6)])
    >>> [op for _, op, _, _ in fused(topological_order([y]), [y]) if op]
    [dot]
    """
    # This sees every node of a trace, so it reads their slots directly.
    pairs = [node for node in order if node._b is not None]
    wide = [node._left for node in order if node._b is None]
    uses = defaultdict[Any, int](int)
    for operand in chain(kept, map(_left, pairs), map(_right, pairs), chain.from_iterable(wide)):
        uses[operand] += 1
    uses[None] = 2  # a constant is no part
    recipes: list[Recipe] = []
    for node in reversed(order):
        if uses.get(node) != _ABSORBED:
            is_sum = node.op is ops.add or node.op is ops.sum
            recipes += (is_sum and _as_sum(node, uses)) or [(node, node.op, *inputs(node))]
    return recipes[::-1]


def _as_sum(node: Any, uses: Any) -> list[Recipe] | None:
    """The recipes for a whole chain of +, youngest first, or None if it is too short to matter."""
    add, multiply, last = ops.add, ops.multiply, node
    links, terms = [], []
    # A number that is not the very one that was recorded has been overwritten since.
    while last._b is not None:
        a, b = last._left, last._right
        if uses[a] == 1 and a.op is add and a._data is last._a:
            terms.append((b, last._b))
            links.append(last := a)
        elif uses[b] == 1 and b.op is add and b._data is last._b:
            terms.append((a, last._a))
            links.append(last := b)
        else:
            break
    terms = [*zip(*inputs(last), strict=True), *reversed(terms)]  # in the order they were added
    products = [x for x, n in terms if uses[x] == 1 and x.op is multiply and x._data is n]
    if len(terms) < (3 if len(products) > 1 else 4):
        return None
    uses.update(dict.fromkeys(links + products if len(products) > 1 else links, _ABSORBED))
    if len(products) < 2:
        return [(node, ops.sum, *zip(*terms, strict=True))]  # type: ignore[list-item]
    factors = (*map(_left, products), *map(_right, products))
    sizes = (*map(_a, products), *map(_b, products))
    # A dot starts from 0, so it has no need of the one that Python's sum() starts from.
    others = [(x, n) for x, n in terms if (n != 0 if x is None else uses[x] != _ABSORBED)]
    if not others:
        return [(node, ops.dot, factors, sizes)]
    dot = record(ops.dot, sum(map(mul, sizes, sizes[len(products) :])), factors, sizes)
    whole = node, add if len(others) == 1 else ops.sum, *zip((dot, dot._data), *others, strict=True)
    return [whole, (dot, ops.dot, factors, sizes)]  # type: ignore[list-item]
