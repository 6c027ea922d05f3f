"""Labels that say which part of a network a Value is, so that pictures can group and colour it."""

from typing import Literal

Kind = Literal["parameter", "sum", "output"]


class Part(str):
    """A label such as "h2.w1" that also knows its unit ("h2") and layer ("hidden")."""

    __slots__ = ("kind", "unit", "layer")  # every weight has one, so a dict each would be costly
    kind: Kind
    unit: str
    layer: str

    def __new__(
        cls, text: str, kind: Kind = "parameter", unit: str = "", layer: str = ""
    ) -> "Part":
        part = super().__new__(cls, text)
        part.kind, part.unit, part.layer = kind, unit, layer
        return part

    def __reduce__(self) -> tuple[type, tuple[str, ...]]:
        return type(self), (str(self), self.kind, self.unit, self.layer)
