"""The list that `parameters()` gives."""

from collections.abc import Iterable
from typing import Any

from ..engine.value import Value


class Parameters(list[Value]):
    """`in`, `index`, `count` and `remove` find a weight itself, not another of equal value.

    Every bias starts at 0, so with a plain list, each would be "in" every layer.
    """

    def __init__(self, weights: Iterable[Value] = (), owner: Any = None) -> None:
        super().__init__(weights)
        self.owner = owner  # lets an optimiser notice that the model has since been rebuilt

    def __contains__(self, item: object) -> bool:
        return self.count(item) > 0

    def count(self, item: Any) -> int:
        return [*map(id, self)].count(id(item))

    def index(self, item: Value, *span: Any) -> int:
        if item not in self:
            raise ValueError(f"{item!r} is not among these parameters")
        return [*map(id, self)].index(id(item), *span)

    def remove(self, item: Value) -> None:
        del self[self.index(item)]

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Parameters(found) if isinstance(place, slice) else found

    def __add__(self, other: Any) -> Any:
        return Parameters([*self, *other]) if isinstance(other, list) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Parameters([*other, *self]) if isinstance(other, list) else NotImplemented

    def copy(self) -> "Parameters":
        return Parameters(self)
