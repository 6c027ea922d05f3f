"""The sweep with Values in place of floats: its result is the derivative's own graph."""

import sys
from collections.abc import Container, Iterable, Sequence
from itertools import starmap
from math import inf, isfinite
from typing import Any

from ..engine import ops
from ..engine.functions import dot
from ..engine.graph import inputs, topological_order
from ..engine.value import Value, node, observer, tick

# One use of the chain rule, slope × derivative, and whether its edge was chosen. That is simply
# True unless the compiler is tracing, when it can be a condition to be settled at run time.
Term = tuple[Any, Any, Any]

_FEW = 3  # so many terms are added with +, as a person would, and more as one node
_TINY = sys.float_info.min


def gradients(y: Value, xs: Iterable[Value]) -> list[Value]:
    """dy/dx for each x, as a new graph that can be drawn or differentiated. No `.grad` is touched.

    >>> x = Value(2.0)
    >>> [slope] = gradients(x**3, [x])
    >>> slope.data, gradients(slope, [x])[0].data
    (12.0, 12.0)
    """
    if isinstance(xs, Value):
        raise TypeError("gradients takes a list of Values to differentiate by: gradients(y, [x])")
    xs = list(xs)
    for name, item in [("y", y), *(("each of xs", x) for x in xs)]:
        if not isinstance(item, Value):
            raise TypeError(f"gradients needs {name} to be a Value, got {type(item).__name__}")
    # Nothing older than the oldest x can depend on it, so the walk stops there.
    order = topological_order([y], since=min([x._born for x in xs], default=y._born))
    return reverse(order, y, xs)


def reverse(order: Sequence[Value], y: Value, xs: Sequence[Value]) -> list[Value]:
    """Reverse mode over the nodes in `order`: dy/dx for each x."""
    start = tick()
    terms = dependents(order, xs)  # for each node that needs a derivative, the terms so far
    terms[y] = [(1.0, 1.0, True)]
    totals = {}
    for value in reversed(order):
        arrived = terms.pop(value, None)
        if not arrived:
            continue
        slope, total, reached = arrived[0]
        if len(arrived) > 1 or reached is not True:
            total, reached = _total(arrived, start)
        elif type(slope) is not float or slope != 1.0:
            total = _times(slope, total, start)
        totals[value] = total
        op: Any = value.op
        first, second, a, b = value._first, value._second, value._first_data, value._second_data
        if op is None or op.chooses or type(first) is tuple:
            for operand, slope, chosen in _edges(value, terms):
                terms[operand].append((slope, total, _both(reached, chosen)))
            continue
        # The same for one or two operands, spelled out, which doubles the speed of the sweep.
        if first is not None:
            a = first if first._data is a else _as_recorded(first, a)
        if second is not None:
            b = second if second._data is b else _as_recorded(second, b)
        if first in terms:
            slope = op.partials[0](value, a) if b is None else op.partials[0](value, a, b)
            terms[first].append((slope, total, reached))
        if second in terms:
            terms[second].append((op.partials[1](value, a, b), total, reached))
    return _fresh([totals.get(x, 0.0) for x in xs], start)


def forward(order: Sequence[Value], tangents: dict[Value, Any], ys: Sequence[Value]) -> list[Value]:
    """Forward mode over the nodes in `order`: how fast each y moves when the given nodes do."""
    start = tick()
    totals = {x: (rate, _moves(rate)) for x, rate in tangents.items() if _moves(rate) is not False}
    # Look back from ys first, so that a branch not chosen costs nothing and warns of nothing.
    wanted, used, steps = dependents(order, totals), set(ys), []
    for value in reversed(order):
        if value in used and value not in tangents:
            steps.append((value, edges := _edges(value, wanted)))
            used.update([edge[0] for edge in edges])
    for value, edges in reversed(steps):
        terms = []
        for operand, slope, chosen in edges:
            if operand in totals:
                rate, moves = totals[operand]
                terms.append((slope, rate, _both(moves, chosen)))
        if terms:
            totals[value] = _total(terms, start)
    return _fresh([totals[y][0] if y in totals else 0.0 for y in ys], start)


def alias(value: Value, number: float) -> Value:
    """A new node that stands for `value` at the given number, and passes its gradient back."""
    return node(ops.identity, number, value, number, None, None)


def _moves(rate: Any) -> Any:
    """An input with a tangent of 0 stays put, and so passes on nothing, not 0 × a slope."""
    is_number = not isinstance(rate, Value) or (observer.get() and rate.op is None)
    return rate != 0 if is_number else True


def dependents(order: Sequence[Value], xs: Iterable[Value]) -> dict[Value, list[Term]]:
    """The xs and every node computed from them, each with an empty list for its terms."""
    found: dict[Value, list[Term]] = {x: [] for x in xs}
    for value in order:
        if type(value._first) is tuple:
            if not found.keys().isdisjoint(value._first + value._second):
                found[value] = []
        elif value._first in found or value._second in found:
            found[value] = []
    return found


def _edges(value: Value, wanted: Container[Value]) -> list[tuple[Value, Any, Any]]:
    """The operand, local slope and chosen-ness of each edge that leads to a wanted node."""
    operands, numbers = inputs(value)
    targets = [operand if operand in wanted else None for operand in operands]
    if value.op is None or all(target is None for target in targets):
        return []
    slopes = value.op.slopes(value, tuple(map(_as_recorded, operands, numbers)), targets)
    if not value.op.chooses:
        return [(operand, slope, True) for _, operand, slope in slopes]
    edges = [(operand, slope, slope != 0) for _, operand, slope in slopes]
    return [edge for edge in edges if edge[2] is not False]


def _as_recorded(operand: Value | None, number: float) -> Value | float:
    if operand is None:
        return number
    return operand if operand._data is number or operand._data == number else alias(operand, number)


def _both(a: Any, b: Any) -> Any:
    return b if a is True else a if b is True else a & b


def _total(terms: list[Term], start: int) -> tuple[Any, Any]:
    """The sum of the terms in as few nodes as we can, and whether any of them was chosen."""
    reached = terms[0][2]
    if len(terms) > _FEW and all(starmap(_is_product, terms)):
        return dot([term[0] for term in terms], [term[1] for term in terms]), True
    constant = 0.0
    added: list[Any] = []
    subtracted: list[Any] = []
    for slope, derivative, chosen in terms:
        is_one = type(slope) is float and slope == 1.0
        term = derivative if is_one else _times(slope, derivative, start)
        if chosen is not True:
            term = ops.where(chosen, term, 0.0)
        if reached is not True and chosen is not reached:
            reached = True if chosen is True else reached | chosen
        if type(term) is float:
            constant += term
        elif term.op is ops.negate and term._born >= start:
            subtracted.append(term._first)
        else:
            added.append(term)
    if constant or not (added or subtracted):
        added.append(constant)
    if not subtracted:
        return _sum(added), reached
    return (_sum(added) - _sum(subtracted) if added else -_sum(subtracted)), reached


def _sum(terms: list[Any]) -> Any:
    if len(terms) > _FEW:
        return ops.sum(*terms)
    total = terms[0]
    for term in terms[1:]:
        total = total.__add__(term)
    return total


def _is_product(slope: Any, derivative: Any, chosen: Any) -> bool:
    """Whether the term needs a multiplication of its own."""
    if type(slope) is float:
        return chosen is True and type(derivative) is not float and slope not in (1.0, -1.0, 0.0)
    return chosen is True and (type(derivative) is not float or derivative not in (1.0, -1.0, 0.0))


def _times(a: Any, b: Any, start: int) -> Any:
    if type(a) is not float:
        if type(b) is not float:
            return a.__mul__(b)  # quicker than *, which goes by way of C
        a, b = b, a
    if a == 1.0:
        return b
    if type(b) is float:
        return a * b
    # 0 × b is 0 unless b is inf or NaN, which a trace cannot rule out for later calls.
    if a == 0.0 and isfinite(b._data) and not observer.get():
        return 0.0
    # Merge constant factors, but only in nodes made here: the user may yet ask about their own.
    if b._born >= start:
        if b.op is ops.negate:
            a, b = -a, b._first
        elif b.op is ops.multiply and b._first is None and _TINY < abs(a * b._first_data) < inf:
            a, b = a * b._first_data, b._second
    return b if a == 1.0 else b.__neg__() if a == -1.0 else b.__rmul__(a)


def _fresh(results: list[Any], start: int) -> list[Value]:
    """A new node for each result, so that naming one renames nothing else."""
    nodes: dict[Value, None] = {}
    for result in results:
        if type(result) is float:
            result = Value(result)
        elif result._born < start or result in nodes:
            result = alias(result, result._data)
        nodes[result] = None
    return list(nodes)
