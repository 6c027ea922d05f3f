"""Find the sums and dot products in a graph that was written with + and *."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import compress
from operator import attrgetter, mul
from typing import Any

from . import ops
from .graph import inputs
from .lookup import pick
from .value import Value, record

# A node, and an op, operands and numbers (as `inputs` gives them) that make it, to rounding.
Recipe = tuple[Value, Any, Sequence[Any], Sequence[float]]

_born = attrgetter("_born")


def _sum_where(*xs: float) -> float:
    return sum(compress(xs[len(xs) // 2 :], xs), 0.0)


# The reverse of a lookup: sum_where(1, 0, 1, a, b, c) is a + c. Only traces hold this row.
sum_where = ops.Op("sum_where", _sum_where, pick.partials, chooses=True)


def fused(
    roots: Sequence[Value],
    since: int = 0,
    kept: Iterable[Value] = (),
    known: Mapping[Value, Recipe] = {},
) -> list[Recipe]:
    """Like `topological_order`, as recipes, and without the nodes that are only part of a sum.

    A node is such a part if it is a + or a ×, nothing else uses it, and it is not `kept`. Where a
    sum has other terms too, its products get a new node. The graph is not changed. A node born
    before `since` is given as a leaf, and one in `known` by the recipe there.

    >>> y = sum(Value(w) * x for w, x in [(1, 2), (3, 4), (5, 6)])
    >>> [op for _, op, _, _ in fused([y]) if op]
    [dot]
    """
    whole = _used_twice(roots, since, known).union(roots, kept, known)
    found: dict[Any, Recipe] = {}
    waiting = list(seen := {None, *roots})
    while waiting:
        if (node := waiting.pop()) is not None:
            op, recipe = node.op, known.get(node)
            if node._born < since:
                recipe = node, None, (), ()
            elif not recipe and (op is ops.add or op is ops.sum):
                recipe = _as_sum(node, whole)
            found[node] = recipe = recipe or (node, op, *inputs(node))
            if not seen.issuperset(recipe[2]):
                waiting += (new := set(recipe[2]) - seen)
                seen |= new
    return list(map(found.__getitem__, sorted(found, key=_born)))


def _used_twice(roots: Sequence[Value], since: int, known: Mapping[Value, Recipe]) -> set[Any]:
    """With them are the nodes born before `since`, and None, which stands for a constant."""
    seen: set[Any] = {None}
    twice: set[Any] = {None}
    waiting: list[Any] = list(roots)
    while waiting:
        node = waiting.pop()
        while node not in seen and node._born >= since:
            seen.add(node)
            operands = known[node][2] if (is_known := node in known) else inputs(node)[0]
            if len(operands) == 2 and not is_known:  # go on to one, and come back for the other
                other, node = operands
                waiting.append(other)
                continue
            if node.op is ops.sum and not is_known:
                waiting += operands
            elif not twice.issuperset(operands):  # none of these is a term of its own
                waiting += (new := set(operands) - twice)
                twice |= new
            break
        else:
            twice.add(node)
    return twice


def _as_sum(node: Any, whole: Container[Any]) -> Recipe | None:
    """The recipe for a whole chain of +, or None if it is too short to matter."""
    add, multiply = ops.add, ops.multiply
    terms, (operands, numbers) = [], inputs(node)
    # A number that is not the very one that was recorded has been overwritten since.
    while len(operands) == 2:
        (a, b), (a_number, b_number) = operands, numbers
        if a not in whole and a.op is add and a._data is a_number:
            terms.append((b, b_number))
            operands, numbers = inputs(a)
        elif b not in whole and b.op is add and b._data is b_number:
            terms.append((a, a_number))
            operands, numbers = inputs(b)
        else:
            break
    if len(terms) + len(operands) < 3:
        return None
    terms += reversed([*zip(operands, numbers, strict=True)])
    terms.reverse()  # into the order in which they were added
    products = [x for x, n in terms if x not in whole and x.op is multiply and x._data is n]
    if len(terms) < (3 if len(products) > 1 else 4):
        return None
    if len(products) < 2:
        return node, ops.sum, *zip(*terms, strict=True)  # type: ignore[return-value]
    pairs, held = zip(*map(inputs, products), strict=True)
    factors, sizes = (sum(zip(*side, strict=True), ()) for side in (pairs, held))
    # A dot starts from 0, so it has no need of the one that Python's sum() starts from.
    if len(terms) - len(products) == (terms[0][0] is None and terms[0][1] == 0):
        return node, ops.dot, factors, sizes
    taken = set(products)
    others = [(x, n) for x, n in terms if (n != 0 if x is None else x not in taken)]
    dot = record(ops.dot, sum(map(mul, sizes, sizes[len(products) :])), factors, sizes)
    dot._born = max(map(_born, products))  # it takes their place
    op = add if len(others) == 1 else ops.sum
    return node, op, *zip((dot, dot._data), *others, strict=True)  # type: ignore[return-value]
