"""What a picture of a graph says, as boxes and arrows of plain text, and the DOT that draws it."""

from collections import Counter
from dataclasses import dataclass, field

from .. import style
from ..style import words

DIRECTIONS = ("LR", "TB", "RL", "BT")


@dataclass
class Box:
    role: str  # a key of style.FILLS
    name: str
    value: str
    formula: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    gradient: str = ""
    fault: str = ""
    folded: bool = False
    relation: str = "="  # between the name and the formula


@dataclass
class Arrow:
    tail: int
    head: int
    position: int | None = None  # among the head's operands, unless it stands for several edges
    label: str = ""
    dashed: bool = False


@dataclass
class Scene:
    boxes: dict[int, Box]
    arrows: list[Arrow]
    notes: list[str] = field(default_factory=list)
    arrow_key: str = "× local derivative"
    long: bool = False  # a chain of stages, which fits a slide only if each row is kept low

    def dot(self, direction: str, two_way: bool = False) -> str:
        """The DOT source. With `two_way`, each arrow also has a head at its tail."""
        sideways = direction in ("LR", "RL")
        low = self.long and not sideways
        gap = f"{(0.1 if low else 0.4) + 0.3 * min(6, max(0, self._fan() - 2)):.1f}"
        picture = style.canvas(rankdir=direction, nodesep="0.22", ranksep=gap, label=self._footer())
        picture.node_attr.update(shape="box", margin="0.11,0.05")
        picture.edge_attr.update(arrowsize="0.8", dir="both" if two_way else "forward")
        uses = Counter(arrow.tail for arrow in self.arrows)
        tangled = {arrow.head for arrow in self.arrows if uses[arrow.tail] > 1}
        for index, box in self.boxes.items():
            # Operands stand in the order written, unless that could force arrows to cross.
            order = "in" if box.folded or index not in tangled else None
            outline = _outline(box) | ({"margin": "0.14,0.05"} if low else {})
            picture.node(f"n{index}", _label(box, low), id=f"n{index}", ordering=order, **outline)
        for index, arrow in enumerate(self.arrows):
            colour = style.MUTED if arrow.position is None else style.BLUE
            picture.edge(
                f"n{arrow.tail}",
                f"n{arrow.head}",
                style.rows([words(arrow.label, colour)], 2 if sideways or low else 4)
                if arrow.label
                else None,
                id=f"e{index}",
                style="dashed" if arrow.dashed else None,
            )
        return str(picture.source)

    def _fan(self) -> int:
        """How densely two columns are joined, since arrows that cross need room."""
        links = {(arrow.tail, arrow.head) for arrow in self.arrows}
        leaving, entering = (Counter(link[end] for link in links) for end in (0, 1))
        return max([min(leaving[tail], entering[head]) for tail, head in links], default=0)

    def _footer(self) -> str:
        roles = {box.role for box in self.boxes.values()}
        key: list[tuple[str | None, str]] = [
            (style.FILLS[role], words(role))
            for role in ("parameter", "input", "result")
            if role in roles
        ]
        if any(arrow.label.startswith("×") for arrow in self.arrows):
            key.append((None, words(self.arrow_key, style.BLUE)))
        return style.footer(key, self.notes)


def _label(box: Box, low: bool) -> str:
    first = words(f" {box.relation} {box.formula[0]}") if box.formula else ""
    lines = [words(box.name, bold=True) + first, *map(words, box.formula[1:])]
    lines += [words(remark, style.MUTED) for remark in box.remarks]
    lines.append(words(box.value))
    if box.gradient and low:
        lines[-1] += words(f"   {box.gradient}", style.GRADIENT)
    elif box.gradient:
        lines.append(words(box.gradient, style.GRADIENT))
    if box.fault:
        lines.append(words(box.fault, style.FAULT, bold=True))
    return style.rows(lines)


def _outline(box: Box) -> dict[str, str]:
    """Roles differ in shape or weight as well as colour, so they survive a greyscale printer."""
    outline = {
        "style": "filled" if box.role == "input" or box.folded else "filled,rounded",
        "fillcolor": style.FILLS["fault" if box.fault else box.role],
    }
    if box.folded:
        outline |= {"shape": "box3d", "margin": "0.14,0.1"}
    if box.role == "parameter":
        outline |= {"color": style.BLUE}
    if box.role == "result":
        outline |= {"penwidth": "2"}
    if box.fault:
        outline |= {"color": style.FAULT, "penwidth": "3"}
    return outline
