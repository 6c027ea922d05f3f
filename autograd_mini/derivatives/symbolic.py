"""The sweep with Values in place of floats: its result is the derivative's own graph."""

import sys
from collections.abc import Container, Iterable, Sequence
from itertools import repeat, starmap
from math import inf, isfinite
from operator import is_not
from typing import Any

from ..engine import careful, ops
from ..engine.functions import dot
from ..engine.graph import Node, clock, inputs, pass_back, topological_order
from ..engine.modes import tracing
from ..engine.value import Value, record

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
    start = next(clock)
    terms = dependents(order, xs)  # for each node that needs a derivative, the terms so far
    terms[y] = [(1.0, 1.0, True)]
    totals = {}

    def add_term(node: Any, position: int, operand: Value, slope: Any) -> None:
        if not node.op.chooses:
            terms[operand].append((slope, total, reached))
        elif (chosen := slope != 0) is not False:
            terms[operand].append((slope, total, _both(reached, chosen)))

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
        if value.op is not None:
            pass_back(_in_values(value, terms), add_term)
    return _fresh([totals.get(x, 0.0) for x in xs], start)


def forward(order: Sequence[Value], tangents: dict[Value, Any], ys: Sequence[Value]) -> list[Value]:
    """Forward mode over the nodes in `order`: how fast each y moves when the given nodes do."""
    start = next(clock)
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
    return record(ops.identity, number, (value,), (number,))


def _moves(rate: Any) -> Any:
    """An input with a tangent of 0 stays put, and so passes on nothing, not 0 × a slope."""
    is_number = not isinstance(rate, Value) or (tracing.get() and rate.op is None)
    return rate != 0 if is_number else True


def dependents(order: Sequence[Value], xs: Iterable[Value]) -> dict[Value, list[Term]]:
    """The xs and every node computed from them, each with an empty list for its terms."""
    found: dict[Value, list[Term]] = {x: [] for x in xs}
    unrelated = found.keys().isdisjoint
    for value in order:
        if not unrelated(inputs(value)[0]):
            found[value] = []
    return found


def _edges(value: Value, wanted: Container[Value]) -> list[tuple[Value, Any, Any]]:
    """The operand, local slope and chosen-ness of each edge that leads to a wanted node."""
    found: list[tuple[Value, Any, Any]] = []

    def add_edge(node: Any, position: int, operand: Value, slope: Any) -> None:
        if (chosen := not node.op.chooses or slope != 0) is not False:
            found.append((operand, slope, chosen))

    if value.op is not None:
        pass_back(_in_values(value, wanted), add_edge)
    return found


def _in_values(value: Any, wanted: Container[Value]) -> Node:
    """A stand-in that holds Values where the node holds floats, so that its slopes are graphs."""
    operands, numbers = inputs(value)
    targets = [operand if operand in wanted else None for operand in operands]
    if not any(map(is_not, targets, repeat(None))):
        return Node(value)
    return Node._record(value.op, value, targets, tuple(map(_as_recorded, operands, numbers)))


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
            term = careful.where(chosen, term, 0.0)
        if reached is not True and chosen is not reached:
            reached = True if chosen is True else reached | chosen
        if type(term) is float:
            constant += term
        elif term.op is ops.negate and term._born >= start:
            subtracted.append(inputs(term)[0][0])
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
    if a == 0.0 and isfinite(b._data) and not tracing.get():
        return 0.0
    # Merge constant factors, but only in nodes made here: the user may yet ask about their own.
    if b._born >= start:
        operands, numbers = inputs(b)
        if b.op is ops.negate:
            a, b = -a, operands[0]
        elif b.op is ops.multiply and operands[0] is None and _TINY < abs(a * numbers[0]) < inf:
            a, b = a * numbers[0], operands[1]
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
