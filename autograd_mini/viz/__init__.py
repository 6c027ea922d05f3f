"""Pictures of graphs and networks, and the backward pass step by step."""

from ..value import Value
from .describe import describe
from .drawing import Drawing
from .flat import Flat

__all__ = ["Drawing", "draw"]


def draw(*roots: Value, direction: str = "LR", precision: int = 3) -> Drawing:
    """A picture of how the roots were computed."""
    flat = Flat(roots)
    return Drawing(describe(flat, precision).dot(direction), f"{len(flat.nodes)} Values")
