"""The sweep with Values in place of floats: its result is the derivative's own graph."""

import sys
from collections.abc import Collection, Container, Iterable, Sequence
from functools import reduce
from itertools import repeat
from math import inf, isfinite
from operator import attrgetter, is_, or_
from typing import Any

from ..engine import careful, ops
from ..engine.floats import quietly
from ..engine.functions import dot
from ..engine.graph import Node, clock, inputs, pass_back, topological_order
from ..engine.lookup import pick
from ..engine.modes import tracing
from ..engine.sums import Recipe, fused, sum_where
from ..engine.value import Value, record

# One use of the chain rule: slope × derivative, whether its edge was chosen, and a mask without
# which the product might not be 0 when it was not. Those two are simply True unless the compiler
# is tracing, when they can be conditions to be settled at run time.
Term = tuple[Any, Any, Any, Any]

_FEW = 3  # so many terms are added with +, as a person would, and more as one node
_TINY = sys.float_info.min
_data = attrgetter("_data")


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
    since = min([x._born for x in xs], default=y._born)
    return reverse(() if tracing.get() else topological_order([y], since), y, xs)


def reverse(order: Sequence[Value], y: Value, xs: Sequence[Value]) -> list[Value]:
    """Reverse mode over the nodes in `order`: dy/dx for each x."""
    slopes: list[Value] = []
    with quietly(unless=slopes):
        slopes += reverse_over(_recipes(order, [y], xs), y, xs)
    return slopes


def reverse_over(recipes: Sequence[Recipe], y: Value, xs: Sequence[Value]) -> list[Value]:
    start, choices = next(clock), _Choices()
    terms = _dependents(recipes, xs)  # for each node that needs a derivative, the terms so far
    unrelated = terms.keys().isdisjoint
    terms[y] = [(1.0, 1.0, True, True)]
    totals, unmasked = {}, []

    def add_term(node: Any, position: int, operand: Value, slope: Any) -> None:
        if reached is True and not node.op.chooses:  # as it always is, unless tracing
            terms[operand].append((slope, total, True, True))
        elif (chosen := not node.op.chooses or slope != 0) is not False:
            terms[operand].append(choices.term(slope, total, reached, chosen))

    for value, op, operands, numbers in reversed(recipes):
        if not (arrived := terms.pop(value, None)):
            continue
        total = totals[value] = _total(arrived, start)
        if op is None or unrelated(operands):
            continue
        reached = arrived[0][2] if len(arrived) == 1 else choices.any(arrived)
        held, half = _held(operands, numbers), len(operands) // 2
        # Dots and lookups have most of a network's edges, so they skip `pass_back`.
        if op is ops.dot and (reached is True or abs(value._data) < 1e300):
            unmasked += [] if reached is True else [value]
            new: Any = zip(held[half:] + held[:half], repeat(total), repeat(reached), repeat(True))
        elif op is pick:
            operands, tests = operands[half:], held[:half]
            new = zip(repeat(1.0), repeat(total), choices.one_of(tests, reached), tests)
        else:
            targets = [operand if operand in terms else None for operand in operands]
            pass_back(Node._record(op, value, targets, held), add_term)
            continue
        any(map(list.append, map(terms.get, operands, repeat([])), new))
    if unmasked:
        # A finite dot has finite slopes, which leave a 0 as 0 with no mask. So its gradient is a
        # dot too, and this branch makes compiled code check that they are still all finite.
        everything = ops.sum(*unmasked)
        bool(everything - everything == 0)
    return _fresh([totals.get(x, 0.0) for x in xs], start)


def forward(order: Sequence[Value], tangents: dict[Value, Any], ys: Sequence[Value]) -> list[Value]:
    """Forward mode over the nodes in `order`: how fast each y moves when the given nodes do."""
    start, choices = next(clock), _Choices()
    totals = {x: (rate, _moves(rate)) for x, rate in tangents.items() if _moves(rate) is not False}
    # Look back from ys first, so that a branch not chosen costs nothing and warns of nothing.
    recipes = _recipes(order, ys, tangents)
    if trace := tracing.get():
        trace.derivatives += 1
    wanted, used, steps = _dependents(recipes, totals), set(ys), []
    for recipe in reversed(recipes):
        if (value := recipe[0]) in used and value not in tangents:
            steps.append((value, edges := _edges(recipe, wanted)))
            used.update([edge[0] for edge in edges])
    for value, edges in reversed(steps):
        terms = [
            choices.term(slope, *totals[x], chosen) for x, slope, chosen in edges if x in totals
        ]
        if terms:
            totals[value] = _total(terms, start), choices.any(terms)
    return _fresh([totals[y][0] if y in totals else 0.0 for y in ys], start)


def _recipes(order: Sequence[Value], ys: Sequence[Value], xs: Collection[Value]) -> list[Recipe]:
    if not tracing.get():
        return [(x, x.op, *inputs(x)) for x in order]
    return traced_recipes(ys, min([x._born for x in xs], default=next(clock)), xs)


def traced_recipes(ys: Sequence[Value], since: int, xs: Iterable[Value]) -> list[Recipe]:
    """For the compiler, sums of products are dots first, so that their derivatives are small."""
    recipes = fused(ys, since, xs)
    tracing.get().derivatives += 1
    if since < tracing.get().start:
        tracing.get().require_fresh([recipe[0] for recipe in recipes if recipe[0]._born >= since])
    tracing.get().recipes.update([(recipe[0], recipe) for recipe in recipes if recipe[1]])
    return recipes


def alias(value: Value, number: float) -> Value:
    """A new node that stands for `value` at the given number, and passes its gradient back."""
    return record(ops.identity, number, (value,), (number,))


def _moves(rate: Any) -> Any:
    """An input with a tangent of 0 stays put, and so passes on nothing, not 0 × a slope."""
    is_number = not isinstance(rate, Value) or (tracing.get() and rate.op is None)
    return rate != 0 if is_number else True


def dependents(order: Sequence[Value], xs: Iterable[Value]) -> Container[Value]:
    """The xs and every node computed from them."""
    return _dependents([(x, x.op, *inputs(x)) for x in order], xs)


def _dependents(recipes: Iterable[Recipe], xs: Iterable[Value]) -> dict[Value, list[Term]]:
    found: dict[Value, list[Term]] = {x: [] for x in xs}
    unrelated = found.keys().isdisjoint
    for value, _, operands, _ in recipes:
        if not unrelated(operands):
            found[value] = []
    return found


def _edges(recipe: Recipe, wanted: Container[Value]) -> list[tuple[Value, Any, Any]]:
    """The operand, local slope and chosen-ness of each edge that leads to a wanted node."""
    value, op, operands, numbers = recipe
    found: list[tuple[Value, Any, Any]] = []

    def add_edge(node: Any, position: int, operand: Value, slope: Any) -> None:
        if (chosen := not op.chooses or slope != 0) is not False:
            found.append((operand, slope, chosen))

    targets = [operand if operand in wanted else None for operand in operands]
    if not all(map(is_, targets, repeat(None))):
        pass_back(Node._record(op, value, targets, _held(operands, numbers)), add_edge)
    return found


def _held(operands: Sequence[Any], numbers: Sequence[float]) -> tuple[Any, ...]:
    """Values in place of the numbers that a node recorded, so that its slopes are graphs."""
    try:
        if len(operands) > 2 and all(map(is_, map(_data, operands), numbers)):
            return tuple(operands)
    except AttributeError:  # a constant
        pass
    return tuple(map(_as_recorded, operands, numbers))


def _as_recorded(operand: Value | None, number: float) -> Value | float:
    if operand is None:
        return number
    # An equal number that was assigned since may not be equal the next time that a trace runs.
    is_same = operand._data is number or (operand._data == number and not tracing.get())
    return operand if is_same else alias(operand, number)


class _Choices:
    """Joins conditions, each combination once, since a layer's units all ask for the same one."""

    def __init__(self) -> None:
        self._both: dict[tuple[Any, Any], Any] = {}
        self._any: dict[frozenset[Any], Any] = {}

    def term(self, slope: Any, derivative: Any, reached: Any, chosen: Any) -> Term:
        """A derivative that was not `reached` is 0, and stays so under any finite slope."""
        both = self.both(reached, chosen)
        if slope is chosen:  # the slope is itself a condition
            return 1.0, derivative, both, chosen
        return slope, derivative, both, chosen if type(slope) is float and isfinite(slope) else both

    def both(self, a: Any, b: Any) -> Any:
        if a is True or b is True:
            return b if a is True else a
        if (a, b) not in self._both:
            self._both[a, b] = a & b
        return self._both[a, b]

    def one_of(self, tests: Sequence[Any], reached: Any) -> Sequence[Any]:
        """Whether each is chosen, where exactly one of the tests holds."""
        chosen = tests if reached is True else [self.both(reached, test) for test in tests]
        self._any[frozenset(chosen)] = reached
        return chosen

    def any(self, terms: list[Term]) -> Any:
        """Whether any of the terms was chosen."""
        if terms[0][2] is True or True in (chosen := dict.fromkeys([term[2] for term in terms])):
            return True
        if (key := frozenset(chosen)) not in self._any:
            self._any[key] = reduce(or_, chosen) if len(key) <= _FEW else ops.sum(*chosen) != 0
        return self._any[key]


def _total(terms: list[Term], start: int) -> Any:
    """The sum of the terms in as few nodes as we can."""
    slope, derivative, _, mask = terms[0]
    if len(terms) == 1 and mask is True:
        is_one = type(slope) is float and slope == 1.0
        return derivative if is_one else _times(slope, derivative, start)
    added: list[Any] = []
    if len(terms) > _FEW:
        slopes, derivatives, _, masks = zip(*terms, strict=True)
        factors = slopes + derivatives
        if all(map(is_, masks, repeat(True))) and float not in map(type, factors):
            numbers = tuple(map(_data, factors))
            return record(ops.dot, ops.dot.evaluate(numbers), factors, numbers)
        products, picked, others = list[Term](), list[Term](), list[Term]()
        for term in terms:
            is_picked = term[3] is not True and type(term[0]) is float and term[0] == 1.0
            (picked if is_picked else products if _is_product(*term) else others).append(term)
        if len(products) > _FEW:
            added.append(dot([term[0] for term in products], [term[1] for term in products]))
        if len(picked) > _FEW:
            added.append(sum_where(*[term[3] for term in picked], *[term[1] for term in picked]))
        terms = [*others, *products * (len(products) <= _FEW), *picked * (len(picked) <= _FEW)]
    constant = 0.0
    subtracted: list[Any] = []
    for slope, derivative, _, mask in terms:
        is_one = type(slope) is float and slope == 1.0
        part = derivative if is_one else _times(slope, derivative, start)
        if mask is not True:
            part = careful.where(mask, part, 0.0)
        if type(part) is float:
            constant += part
        elif part.op is ops.negate and part._born >= start:
            subtracted.append(inputs(part)[0][0])
        else:
            added.append(part)
    if constant or not (added or subtracted):
        added.append(constant)
    if not subtracted:
        return _sum(added)
    return _sum(added) - _sum(subtracted) if added else -_sum(subtracted)


def _sum(terms: list[Any]) -> Any:
    if len(terms) > _FEW:
        return ops.sum(*terms)
    total = terms[0]
    for term in terms[1:]:
        total = total.__add__(term)
    return total


def _is_product(slope: Any, derivative: Any, chosen: Any, mask: Any) -> bool:
    """Whether the term needs a multiplication of its own."""
    if type(slope) is float:
        return mask is True and type(derivative) is not float and slope not in (1.0, -1.0, 0.0)
    return mask is True and (type(derivative) is not float or derivative not in (1.0, -1.0, 0.0))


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
