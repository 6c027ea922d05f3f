"""Find the repeated cases in a loss: terms of its sum that are alike and share only leaves."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ...engine import careful, ops
from .. import text
from .numbered import Flat

SUMS = {ops.add, ops.subtract, ops.sum, ops.mean}
_SCALINGS = {ops.multiply, ops.divide, ops.negate, ops.identity}
ARITHMETIC = SUMS | _SCALINGS | {careful.power, ops.dot}
_UNSEEN, _SUMMED = -1, -2


@dataclass
class Cases:
    """A box, known by its last node, for each node that is left out or merely adds cases up."""

    heads: dict[int, int] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)  # titles, such as "3 more cases"


def find_cases(flat: Flat) -> Cases:
    total = _top_sum(flat)
    if total is None:
        return Cases()
    adders, terms = _split(flat, total)
    alike = defaultdict(list)
    for members in terms:
        shape = Counter([flat.nodes[index].op for index in members])
        alike[frozenset(shape.items())].append(members)

    cases = Cases()
    for group in alike.values():
        # Draw the first case, unless another holds the inf or NaN that the reader is looking for.
        group.sort(key=lambda members: (_is_sound(flat, members), members[0]))
        if hidden := [index for members in group[1:] for index in members]:
            cases.heads |= dict.fromkeys(hidden, max(hidden))
            noun = "more case" if any(map(flat.part, group[0])) else "more term"
            cases.left_out[max(hidden)] = text.count(len(group) - 1, noun)
    needed = {x for i, xs in enumerate(flat.operands) if i not in cases.heads for x in xs}
    for index, head in list(cases.heads.items()):
        for operand in flat.operands[index]:
            if operand not in needed:
                cases.heads.setdefault(operand, head)
    if 4 * len(cases.heads) < len(flat.nodes) - len(adders):  # a likeness this slight is chance
        return Cases()
    cases.heads |= dict.fromkeys(adders, total)
    return cases


def _is_sound(flat: Flat, members: list[int]) -> bool:
    return not flat.faults or all(
        flat.faults.keys().isdisjoint((index, *flat.operands[index])) for index in members
    )


def _top_sum(flat: Flat) -> int | None:
    """The sum that the only root is a function of, as in sqrt(total / n)."""
    if len(flat.roots) > 1:
        return None
    [index] = flat.roots
    while len(flat.operands[index]) == 1:
        [index] = flat.operands[index]
    return index if flat.nodes[index].op in SUMS else None


def _split(flat: Flat, total: int) -> tuple[list[int], list[list[int]]]:
    """The nodes that add up `total`, and those of each term. Terms that share work count as one."""
    nodes, operands = flat.nodes, flat.operands
    owner = [_UNSEEN] * total + [_SUMMED]  # or else the last node of a term that uses this one
    joined: dict[int, int] = {}  # a union-find forest of terms

    def leader(term: int) -> int:
        while joined[term] != term:
            joined[term] = joined[joined[term]]
            term = joined[term]
        return term

    def adds(index: int) -> bool:
        op, below = nodes[index].op, operands[index]
        return op in SUMS or (op in _SCALINGS and len(below) == 1 and nodes[below[0]].op in SUMS)

    adders, members = [], defaultdict(list)
    for index in range(total, -1, -1):
        term = owner[index]
        if term == _SUMMED and adds(index):
            adders.append(index)
        elif term == _SUMMED:
            term = joined[index] = index
            members[term].append(index)
        elif operands[index]:
            members[term].append(index)
        for operand in operands[index]:
            other = owner[operand]
            if other < 0:
                owner[operand] = term
            elif term >= 0 and other != term and operands[operand]:
                joined[leader(other)] = leader(term)
    terms: dict[int, list[int]] = defaultdict(list)
    for term, indices in members.items():
        terms[leader(term)] += indices
    return adders, list(terms.values())
