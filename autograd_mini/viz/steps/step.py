"""What a walkthrough says: its steps, apart from how they are shown."""

from dataclasses import KW_ONLY, dataclass

from ...console import printable
from ...engine.value import Value

_LISTED = 6  # entries in a caption, whose picture shows the rest


@dataclass(frozen=True, repr=False)
class Step:
    """One line of a walkthrough. In a "backward" or "tangent" step, old + local × upstream = new.

    The kinds are "start", "forward", "seed", "backward", "tangent", "unchosen" and "end".
    """

    kind: str
    rule: str  # in symbols
    arithmetic: str  # in numbers
    node: Value | None = None  # whose value, gradient or tangent is worked out
    source: Value | None = None  # whose gradient or tangent is passed along an edge
    position: int | None = None  # of that edge, among the operands of the later of the two
    old: float = 0.0
    local: float = 0.0
    upstream: float = 0.0
    new: float = 0.0
    final: bool = False  # nothing more will be added to this gradient or tangent
    _: KW_ONLY
    phase: str = ""  # the heading that it stands under, such as "Backward pass"
    slope: str = ""  # the local rule in symbols, then its number: "∂y/∂x = y(1 − y) ≈ 0.187"
    reading: str = ""  # what the node's box says from now on: "grad 3 so far", "tangent 5"
    share: str = ""  # this step's part in that: "from c: 1 × 2 = 2"
    fault: str = ""  # what is wrong at this node: "grad NaN starts here"
    entries: tuple[str, ...] = ()  # the parts of `arithmetic`, where it is a list

    @property
    def lines(self) -> list[str]:
        """A caption: the rule, any local derivative, the arithmetic, and any fault."""
        arithmetic = self.arithmetic
        if len(self.entries) > _LISTED + 1:
            more = f"and {len(self.entries) - _LISTED} more"
            arithmetic = ",  ".join([*self.entries[:_LISTED], more])
        return [line for line in (self.rule, self.slope, arithmetic, self.fault) if line]

    @property
    def status(self) -> str:
        """Whether a running total is complete."""
        if self.source is None or self.kind not in ("backward", "tangent"):
            return ""
        return "final" if self.final else "so far"

    @property
    def text(self) -> str:
        """The whole step on one line."""
        where = f",  where {self.slope}" if self.slope else ""
        remarks = "".join(f"  ({remark})" for remark in (self.status, self.fault) if remark)
        return f"{self.rule}{where}:  {self.arithmetic}{remarks}"

    def __str__(self) -> str:
        return printable(self.text)

    def __repr__(self) -> str:
        return f"<Step: {self}>"
