"""The list that `parameters()` gives."""

from collections.abc import Iterable
from typing import Any

from ..engine.value import Value


class Parameters(list[Value]):
    """Its owner lets an optimiser notice that the model has since been rebuilt."""

    def __init__(self, weights: Iterable[Value] = (), owner: Any = None) -> None:
        super().__init__(weights)
        self.owner = owner
