"""The sweep with Values in place of floats: its result is the derivative's own graph."""

import sys
from collections.abc import Container, Iterable, Sequence
from typing import Any

from . import ops
from .functions import dot
from .graph import inputs, topological_order
from .ops import select
from .value import Value, node, observer, tick

# One use of the chain rule, slope × derivative, and whether its edge was chosen. That is simply
# True unless the compiler is tracing, when it can be a condition to be settled at run time.
Term = tuple[Any, Any, Any]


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
    wanted = set(xs)
    for value in order:
        if not wanted.isdisjoint(inputs(value)[0]):
            wanted.add(value)
    terms: dict[Value, list[Term]] = {y: [(1.0, 1.0, True)]}
    totals = {}
    for value in reversed(order):
        if value in terms:
            totals[value], reached = _total(terms.pop(value), start)
            for operand, slope, chosen in _edges(value, wanted):
                terms.setdefault(operand, []).append((slope, totals[value], _both(reached, chosen)))
    return [_fresh(totals.get(x, 0.0), start) for x in xs]


def forward(order: Sequence[Value], tangents: dict[Value, Any], ys: Sequence[Value]) -> list[Value]:
    """Forward mode over the nodes in `order`: how fast each y moves when the given nodes do."""
    start = tick()
    totals = {x: (rate, _moves(rate)) for x, rate in tangents.items() if _moves(rate) is not False}
    for value in order:
        if value not in tangents:
            terms = [
                (slope, totals[operand][0], _both(totals[operand][1], chosen))
                for operand, slope, chosen in _edges(value, totals)
            ]
            if terms:
                totals[value] = _total(terms, start)
    return [_fresh(totals[y][0] if y in totals else 0.0, start) for y in ys]


def alias(value: Value, number: float) -> Value:
    """A new node that stands for `value` at the given number, and passes its gradient back."""
    return node(ops.identity, number, value, number, None, None)


def _moves(rate: Any) -> Any:
    """An input with a tangent of 0 stays put, and so passes on nothing, not 0 × a slope."""
    is_number = not isinstance(rate, Value) or (observer.get() and rate.op is None)
    return rate != 0 if is_number else True


def _edges(value: Value, wanted: Container[Value]) -> list[tuple[Value, Any, Any]]:
    """The operand, local slope and chosen-ness of each edge that leads to a wanted node."""
    operands, numbers = inputs(value)
    targets = [operand if operand in wanted else None for operand in operands]
    if value.op is None or all(target is None for target in targets):
        return []
    recorded = [
        number if x is None else x if x._data is number or x._data == number else alias(x, number)
        for x, number in zip(operands, numbers, strict=True)
    ]
    slopes = value.op.slopes(value, recorded, targets)
    if not value.op.chooses:
        return [(operand, slope, True) for _, operand, slope in slopes]
    edges = [(operand, slope, slope != 0) for _, operand, slope in slopes]
    return [edge for edge in edges if edge[2] is not False]


def _both(a: Any, b: Any) -> Any:
    return b if a is True else a if b is True else a & b


def _total(terms: list[Term], start: int) -> tuple[Any, Any]:
    """The sum of the terms in as few nodes as we can, and whether any of them was chosen."""
    reached = terms[0][2]
    for _, _, chosen in terms[1:]:
        if reached is not True and chosen is not reached:
            reached = True if chosen is True else reached | chosen
    if len(terms) > 2 and all(_is_product(*term) for term in terms):
        return dot([term[0] for term in terms], [term[1] for term in terms]), reached
    constant = 0.0
    added: list[Any] = []
    subtracted: list[Any] = []
    for slope, derivative, chosen in terms:
        term = select(chosen, _times(slope, derivative, start), 0.0)
        if not isinstance(term, Value):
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
    return (
        terms[0] if len(terms) == 1 else terms[0] + terms[1] if len(terms) == 2 else ops.sum(*terms)
    )


def _is_product(slope: Any, derivative: Any, chosen: Any) -> bool:
    factors = [x for x in (slope, derivative) if not isinstance(x, Value)]
    return chosen is True and len(factors) < 2 and not any(x in (0, 1, -1) for x in factors)


def _times(a: Any, b: Any, start: int) -> Any:
    if isinstance(a, Value):
        if isinstance(b, Value):
            return a * b
        a, b = b, a
    if not isinstance(b, Value):
        return a * b
    # 0 × b is 0 unless b is inf or NaN, which a trace cannot rule out for later calls.
    if a == 0 and b._data - b._data == 0 and not observer.get():
        return 0.0
    # Merge constant factors, but only in nodes made here: the user may yet ask about their own.
    if b._born >= start:
        if b.op is ops.negate:
            a, b = -a, b._first
        elif b.op is ops.multiply and b._first is None:
            if sys.float_info.min < abs(a * b._first_data) < sys.float_info.max:
                a, b = a * b._first_data, b._second
    return b if a == 1 else -b if a == -1 else a * b


def _fresh(result: Any, start: int) -> Value:
    """A node of the caller's own, so that naming it cannot rename one of the function's."""
    if not isinstance(result, Value):
        return Value(result)
    return result if result._born >= start else alias(result, result._data)
