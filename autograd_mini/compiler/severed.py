"""A compiled result that would have been a Value, with a history that leads to some weights."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..derivatives import trees
from ..engine.graph import topological_order
from ..engine.ops import Op
from ..engine.value import Value, split
from .paths import Path, plain

_RECORDING = (Value.__add__.__code__, split.__code__)


class Severed(float):
    """A float that refuses to join a graph, since its weights' share of the gradient would be lost.

    What is computed from it is severed too.
    """

    __slots__ = ()

    def __float__(self) -> float:
        frame = sys._getframe(1).f_back  # the caller of floats.to_float, if that is our caller
        if frame and frame.f_code in _RECORDING:
            raise TypeError(
                "this number came from compiled code, so no gradient can flow back through it to "
                "the weights that made it. Compile the whole step, with backward() inside. Or, if "
                "the number is meant to be a constant, write float(y), or return y.data."
            )
        return float.__float__(self)

    data, item = property(float.__float__), float.__float__  # as the Value would have had

    def __getattr__(self, name: str) -> Any:
        advice = ". Compiled code returns numbers, not Values: do that inside the compiled function"
        is_of_values = not name.startswith("_") and hasattr(Value, name)
        raise AttributeError(f"a float has no attribute {name!r}{advice * is_of_values}")

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        if values := [x for x in operands if isinstance(x, Value)]:
            return values[0]._apply(op, operands)
        return Severed(op(*[float(x) if type(x) is Severed else x for x in operands]))

    def __reduce__(self) -> Any:
        return float, (float(self),)


def _severing(plain: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *xs: Severed(y) if type(y := plain(*xs)) is float else y


for _name in "add radd sub rsub mul rmul truediv rtruediv pow rpow neg abs".split():  # noqa: SIM905
    setattr(Severed, f"__{_name}__", _severing(getattr(float, f"__{_name}__")))


def numbers_for(result: Any, start: int) -> Any:
    """An uncompiled result, as compiled code would give it. Values born before `start` are old."""
    values = [leaf for leaf in trees.flatten(result)[0] if isinstance(leaf, Value)]
    reaches_old = values and topological_order(values, since=start)[0]._born < start
    return plain(result, Severed if reaches_old else float) if values else result


def sever(path: Path) -> None:
    """Have a path give Severed floats in place of graphs that lead to weights."""
    if path.graphs and path.captured:
        path.others |= dict.fromkeys(path.graphs, Severed)
        path.result = path.converted


def sever_cases(path: Path, cases: Any) -> Any:
    """The same for vmap's list of results."""
    if not path.captured or type(cases) is not list or len(path.graphs) != path.count:
        return cases
    leaves, structure = trees.flatten(cases)
    return trees.unflatten(structure, map(Severed, leaves))
