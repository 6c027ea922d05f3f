"""Say what each box and arrow of a folded or unfolded graph holds."""

from collections import Counter, defaultdict

from ...engine import graph, ops
from ...engine.edges import edges
from ...engine.floats import quietly
from ...engine.value import Value
from .. import text
from .boxes import Arrow, Box, Scene
from .cases import SUMS
from .folding import Folding
from .foreign import UNKNOWN
from .numbered import recorded_numbers

_FOLDS = {
    "units": "A block holds a Value and all that only it uses.",
    "layers": "A block holds a layer of like units, and all that only they use.",
    "stages": "A block holds a product with weights, or the work between two.",
    "outline": "A block holds a stretch of the computation.",
}


def describe(folding: Folding, precision: int) -> Scene:
    return _Description(folding, precision).scene()


def slopes(node: Value) -> dict[int, float]:
    """The local derivatives by position. The picture shows an inf or NaN: no need to warn."""
    with quietly():
        return {position: slope for position, _, slope in edges(node)}


class _Description:
    def __init__(self, folding: Folding, precision: int) -> None:
        self.folding, self.flat, self.precision = folding, folding.flat, precision
        flat, heads, left_out = self.flat, folding.heads, folding.cases.left_out
        self.members: dict[int, list[int]] = defaultdict(list)
        self.edges: Counter[tuple[int, int]] = Counter()  # between each pair of boxes
        self.borrowed: dict[int, set[int]] = defaultdict(set)  # by the cases that are left out
        self.rounds_slopes = False
        exits = set(flat.roots)
        for index, head in enumerate(heads):
            self.members[head].append(index)
            for operand in flat.operands[index]:
                if heads[operand] == head:
                    continue
                if head in left_out:
                    self.borrowed[head].add(operand)
                else:
                    exits.add(operand)
                    self.edges[heads[operand], head] += 1
        self.exits: dict[int, list[int]] = defaultdict(list)  # the members that other boxes use
        for index in sorted(exits):
            self.exits[heads[index]].append(index)
        named = [head for head in sorted(self.members) if self._is_one_value(head)]
        names = text.distinct_names(map(flat.label, named))
        self.names = dict(zip(named, names, strict=True))
        self.recorded = recorded_numbers([flat.nodes[head] for head in named])

    def scene(self) -> Scene:
        boxes = {head: self._box(head) for head in sorted(self.members)}
        arrows = [
            Arrow(tail, head, label=text.count(edges, "edge") if edges > 1 else "")
            for (tail, head), edges in sorted(self.edges.items())
            if boxes[head].folded or tail not in self.names
        ]
        for head, box in boxes.items():
            if not box.folded:
                arrows += self._arrows_into(head)
        rounding = f", to {text.count(self.precision, 'digit')}" * self.rounds_slopes
        notes, key = self._notes() + self._verdict(), f"× local derivative{rounding}"
        return Scene(boxes, arrows, notes, key, long=bool(self.folding.titles))

    def _is_one_value(self, head: int) -> bool:
        titled = head in self.folding.cases.left_out or head in self.folding.titles
        return self.exits[head] == [head] and not titled

    def _arrows_into(self, head: int) -> list[Arrow]:
        node = self.flat.nodes[head]
        found, arrows = slopes(node), []
        closed = "flat" if len(graph.inputs(node)[0]) == 1 else "not chosen"
        for position, operand in enumerate(graph.inputs(node)[0]):
            if operand is not None and (tail := self.flat.place[operand]) in self.names:
                arrow = Arrow(tail, head, position, closed, dashed=position not in found)
                if found.get(position) is UNKNOWN:
                    arrow.label = "× ?"
                elif position in found:
                    arrow.label = f"× {text.number(found[position], self.precision)}"
                    self.rounds_slopes |= text.is_rounded(found[position], self.precision)
                arrows.append(arrow)
        return arrows

    def _box(self, head: int) -> Box:
        flat, members = self.flat, self.members[head]
        box = self._one_value(head) if head in self.names else self._many_values(head)
        reached = [flat.nodes[index].grad for index in self.exits[head] if flat.swept]
        if gradients := [gradient for gradient in reached if gradient is not graph.UNREACHED]:
            box.gradient = f"grad {text.span(gradients, self.precision)}"
        box.fault = next((flat.faults[index] for index in members if index in flat.faults), "")
        if flat.swept and flat.mirror and flat.mirror.wrong:
            node, right = flat.mirror.wrong
            if self.folding.heads[flat.place[node]] == head:
                theirs, ours = text.apart(node.grad, right, self.precision)
                box.fault = f"a grad of {theirs} should be {ours}"
                if head in self.names and flat.place[node] == head:
                    box.gradient, box.fault = f"grad {theirs}", f"should be {ours}"
        if len(members) > 1 or head not in self.names:
            box.folded = True
            box.remarks = self._contents(head) + box.remarks
        if head in self.folding.titles:
            box.remarks = [", ".join(box.remarks)] * bool(box.remarks)
        return box

    def _one_value(self, head: int) -> Box:
        node = self.flat.nodes[head]
        sign = "" if node.op is None else "= "
        now, then = (
            text.equals(x, self.precision, sign)
            for x in (node._data, self.recorded.get(node, node._data))
        )
        box = Box(self.flat.role(head), self.names[head], then)
        if now != then:
            box.value += f" (now {now.removeprefix(sign)})"
        if node.op is not None:
            written = [
                number if operand is None else self.names.get(self.flat.place[operand], text.FOLDED)
                for operand, number in zip(*graph.inputs(node), strict=True)
            ]
            adds = node.op in (ops.add, ops.sum) and self.folding.detail != "outline"
            if len(self.members[head]) > 1 and (adds or head in self.folding.cases.heads):
                box.formula = ["Σ …"]
            else:
                box.formula = text.formula(node.op, written, self.precision)
                box.relation = text.relation(written, self.precision)
        return box

    def _many_values(self, head: int) -> Box:
        flat, cases, exits = self.flat, self.folding.cases, self.exits[head]
        values = text.span([flat.nodes[index]._data for index in exits], self.precision)
        roles = {flat.role(index) for index in exits}
        role = "result" if "result" in roles else roles.pop() if len(roles) == 1 else "inner"
        box = Box(role, text.count(len(exits), "Value" if role == "inner" else role), values)
        if head in cases.left_out:
            box.name = cases.left_out[head]
            if self.borrowed[head]:
                box.remarks = [f"and {len(self.borrowed[head]):,} shared"]
        elif head in self.folding.titles:
            box.name, *box.remarks = self.folding.titles[head]
            if role == "inner" and "parameter" in map(flat.role, self.members[head]):
                box.role = "parameter"
        elif self.folding.detail == "outline" and flat.operands[head]:
            box.name = text.count(len(self.members[head]), "step")
        elif self.folding.detail == "layers" and (op := flat.nodes[head].op):
            part = flat.part(head)
            noun = "unit" if part else "sum" if op in SUMS else f"{text.visible(op.name)} unit"
            box.name = text.count(len(exits), noun)
            if part and part.layer:
                box.name = f"{text.visible(part.layer)}: {box.name}"
        return box

    def _contents(self, head: int) -> list[str]:
        """A count of a folded box's leaves and of its commonest operations."""
        flat, members = self.flat, self.members[head]
        if head in self.folding.cases.left_out:
            return [text.count(len(members), "Value")]
        tally: Counter[ops.Op | None] = Counter([flat.nodes[index].op for index in members])
        if tally.pop(None, 0) == len(members) and head not in self.folding.titles:
            return []
        leaves = Counter([flat.role(index) for index in members if not flat.operands[index]])
        lines = [
            text.count(number, "parameter" if role == "parameter" else "leaf Value")
            for role, number in sorted(leaves.items())
        ]
        if lines and flat.part(head) and self.folding.detail == "units":
            return lines  # every neuron is a sum and an activation
        if head in self.folding.titles:  # which count a dot product as one operation
            return lines
        return text.listed(lines + text.tallied(tally), ", ", width=20)

    def _verdict(self) -> list[str]:
        """What was found in someone else's graph."""
        mirror = self.flat.mirror
        if mirror is None:
            return []
        marked = "The first wrong gradient, going back from the result, is marked."
        return [marked] * bool(mirror.wrong) + mirror.notes

    def _notes(self) -> list[str]:
        folding, cases = self.folding, self.folding.cases
        if folding.boxes == len(self.flat.nodes):
            return []
        boxes = f"{folding.boxes} boxes" if folding.boxes > 1 else "one box"
        notes = [f"Folded {len(self.flat.nodes):,} Values into {boxes}."]
        if cases.left_out:
            notes[0] += " What repeats is drawn once; gradients count every repeat."
        if folding.detail in _FOLDS:
            notes.append(_FOLDS[folding.detail])
        if folding.opens_with:
            return [*notes, f'To open it, draw with detail="{folding.opens_with}".']
        return [*notes, "It is too large to open whole: draw a Value from earlier in the graph."]
