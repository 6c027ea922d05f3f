"""Choose which nodes share a box, so that a graph of any size gives a readable picture."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from .cases import ARITHMETIC, Cases, find_cases
from .numbered import Flat
from .stages import find_stages

DETAILS = ("values", "case", "units", "layers", "stages", "outline")  # finest first
BUDGET = 40  # boxes in a picture, unless more detail is asked for
MOST_STAGES = 100
LIMIT = 500  # boxes in any picture
ARROWS_PER_BOX = 2
_COLUMNS = 12  # of a folded picture; with more, its text is too small on a slide
_CROSSED = 2000  # columns crossed by all the arrows, which is what makes a layout slow
_UNUSED, _SHARED = -1, -2


@dataclass
class Folding:
    flat: Flat
    detail: str
    heads: list[int]  # for each node, the last node of its box
    cases: Cases = field(default_factory=Cases)
    titles: dict[int, list[str]] = field(default_factory=dict)  # of stages, by their heads
    opens_with: str | None = None  # the next detail that shows more and is within the limit

    @cached_property
    def boxes(self) -> int:
        return len(set(self.heads))

    @cached_property
    def links(self) -> set[tuple[int, int]]:
        """The pairs of boxes that an arrow joins."""
        heads, left_out = self.heads, self.cases.left_out
        return {
            (heads[operand], head)
            for head, operands in zip(heads, self.flat.operands, strict=True)
            if head not in left_out
            for operand in operands
            if heads[operand] != head
        }

    @cached_property
    def columns(self) -> dict[int, int]:
        """Roughly where each box will stand, counting back from the results."""
        columns = dict.fromkeys(self.heads, 0)
        for tail, head in sorted(self.links, reverse=True):
            columns[tail] = max(columns[tail], columns[head] + 1)
        return columns

    def fits(self, boxes: int) -> bool:
        if self.boxes > boxes:
            return False
        # Between two single Values there is an arrow for each edge, as in x × x.
        folded = {head for index, head in enumerate(self.heads) if head != index}
        arrows = [link for link in self.links if not folded.isdisjoint(link)]
        for head in self.columns.keys() - folded:
            arrows += [(x, head) for x in self.flat.operands[head] if self.heads[x] not in folded]
        crossed = sum(self.columns[tail] - self.columns[head] - 1 for tail, head in arrows)
        return len(arrows) <= ARROWS_PER_BOX * boxes and crossed <= _CROSSED


def unfolded(flat: Flat) -> Folding:
    return Folding(flat, "values", list(range(len(flat.nodes))))


def fold(flat: Flat, detail: str) -> Folding:
    """The graph at that detail; for "auto", at the finest that is within the budget."""
    finer = []
    for folding in _finest_first(flat):
        if folding.detail == detail or (detail == "auto" and _is_readable(folding)):
            break
        if folding.fits(LIMIT):
            finer.append(folding)
    if not folding.fits(LIMIT):
        raise ValueError(
            f'with detail="{detail}" this graph is too large to lay out ({folding.boxes:,} boxes). '
            f"The limit is {LIMIT} boxes and {ARROWS_PER_BOX * LIMIT:,} arrows, or fewer if the "
            "arrows are long. Leave detail out to fold the graph, or draw an earlier Value."
        )
    if finer := [other for other in finer if other.boxes > folding.boxes]:
        folding.opens_with = min(finer, key=lambda other: other.boxes).detail
    return folding


def _is_readable(folding: Folding) -> bool:
    if folding.detail == "stages":  # which run down the page, so there is room for more of them
        return folding.fits(MOST_STAGES)
    return folding.fits(BUDGET) and (
        folding.boxes == len(folding.heads) or max(folding.columns.values()) < _COLUMNS
    )


def _finest_first(flat: Flat) -> Iterator[Folding]:
    indices = range(len(flat.nodes))
    yield unfolded(flat)
    cases = find_cases(flat)
    yield Folding(flat, "case", list(map(cases.heads.get, indices, indices)), cases)
    units = _units(flat, cases)
    yield Folding(flat, "units", units, cases)
    yield Folding(flat, "layers", _layers(flat, cases, units), cases)
    if stages := find_stages(flat):
        yield Folding(flat, "stages", stages[0], titles=stages[1])
    cases = cases if len(cases.left_out) <= 2 else Cases()
    yield Folding(flat, "outline", _outline(flat, cases), cases)


def _units(flat: Flat, cases: Cases) -> list[int]:
    """Put each node in the box of its only user, unless it is the output of a unit itself."""
    heads = list(range(len(flat.nodes)))
    user = [_UNUSED] * len(heads)
    for root in flat.roots:
        user[root] = _SHARED
    for index in reversed(range(len(heads))):
        if index in cases.heads:
            head = heads[index] = cases.heads[index]
            if head in cases.left_out:
                continue
            head = _SHARED  # the sum of the cases takes in nothing more
        elif user[index] >= 0 and not _is_output(flat, index, user[index]):
            head = heads[index] = user[index]
        else:
            head = index
        for operand in flat.operands[index]:
            user[operand] = head if user[operand] in (_UNUSED, head) else _SHARED
    return heads


def _is_output(flat: Flat, index: int, user: int) -> bool:
    node = flat.nodes[index]
    if node.op is None:
        return False
    if flat.label(index) is not None:
        part = flat.part(index)
        return not part or part.kind == "output"
    # Without labels, a unit ends at its activation. With them, an activation may have many steps.
    return node.op not in ARITHMETIC and not flat.part(user)


def _layers(flat: Flat, cases: Cases, units: list[int]) -> list[int]:
    """Merge the units that are alike and equally far from the leaves."""
    depths = [0] * len(units)
    first_user: dict[int, int] = {}
    for index, head in enumerate(units):
        if head not in cases.left_out:
            for operand in flat.operands[index]:
                if units[operand] != head:
                    depths[head] = max(depths[head], depths[operand] + 1)
                    if not flat.operands[operand]:
                        first_user.setdefault(operand, head)
                elif not depths[head]:
                    depths[head] = 1
    layers: dict[object, int] = {}
    heads = units.copy()
    for index in reversed(range(len(units))):
        node = flat.nodes[index]
        if units[index] != index:
            heads[index] = heads[units[index]]
        elif index not in cases.heads:
            part = flat.part(index)
            if node.op is None:
                kind: object = flat.role(index), depths[first_user.get(index, index)]
            else:
                kind = depths[index], part.layer if part else node.op
            heads[index] = layers.setdefault(kind, index)
    return heads


def _outline(flat: Flat, cases: Cases) -> list[int]:
    """The leaves, the work in a few stretches, the last steps and the first fault: always small."""
    indices = range(len(flat.nodes))
    heads = list(map(cases.heads.get, indices, indices))
    leaves = [index for index in indices if not flat.operands[index] and index not in cases.heads]
    steps = [index for index in indices if flat.operands[index] and index not in cases.heads]
    if len(leaves) > 4:
        last = {flat.role(index): index for index in leaves}
        for index in leaves:
            heads[index] = last[flat.role(index)]
    # Any steps after the sum of the cases make a stretch of their own.
    length = bisect(steps, max(cases.heads, default=len(heads)))
    ends = {length // 3, 2 * length // 3, length - 2, length - 1, length, len(steps)}
    if faults := [place for place, index in enumerate(steps) if index in flat.faults]:
        ends |= {faults[0], faults[0] + 1}
    for start, end in pairwise(sorted({max(0, end) for end in ends} | {0})):
        for index in steps[start:end]:
            heads[index] = steps[end - 1]
    return heads
