"""Labels that say which part of a network a Value is, so that pictures can group and colour it."""

from typing import Literal

Kind = Literal["parameter", "sum", "output"]


class Part(str):
    """A label such as "h2.w1" that also knows its unit ("h2") and layer ("hidden")."""

    kind: Kind
    unit: str
    layer: str

    def __new__(
        cls, text: str, kind: Kind = "parameter", unit: str = "", layer: str = ""
    ) -> "Part":
        part = super().__new__(cls, text)
        part.kind, part.unit, part.layer = kind, unit, layer
        return part
