"""What `step()` notices in a loop written by hand, where it sees the gradients but not the loss."""

import math
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakSet

from ..engine.floats import warn
from ..engine.graph import UNREACHED, topological_order
from ..engine.value import Value

optimizers: WeakSet[Any] = WeakSet()  # a weight that one of them lacks may be another's

NO_GRADIENT = (
    "step() found that no gradient has reached any weight. The order is zero_grad(), then "
    "loss.backward(), then step(). If that is yours, look for a .data on the way to the loss, "
    "and if you rebuilt the model, make the optimiser again."
)
NOT_CLEARED = (
    "step() found that backward() had added to the gradients of the step before, so they pile up. "
    "Call optimizer.zero_grad() before each batch's backward()."
)
NOT_FINITE = (
    "step() was given a gradient of inf or NaN, which ruins the weights. Look for missing values "
    "in the data, or try a smaller learning rate."
)
STALE = (
    "the model has changed since the optimiser was made, so {} would never be trained. "
    "Make the optimiser again."
)
FIXED = "If it is meant to stay fixed, use a plain number or its .detach()."
HIDDEN = (
    "the loss depends on {}, which is neither among the model's parameters() nor the "
    "optimiser's, so it would never be trained. Keep it in an attribute of the model, "
    "and make whatever holds it an nn.Module. " + FIXED
)
COMPUTED = (
    "the loss uses {}, which was computed before training and would not be kept up to date. "
    "Compute it in forward(), or write Value(a * b) for a starting weight. " + FIXED
)


class _Spent(float):
    """A gradient that a step has used. It notices the `+=` of a backward pass."""

    def __iadd__(self, more: float) -> float:
        return _PiledUp(self + more)


class _PiledUp(_Spent):
    pass


class Watch:
    """Searches the model at ever rarer steps, and when more weights than ever lie idle."""

    def __init__(self, model: Any) -> None:
        self.model = model  # None, unless the optimiser was given all of a model's parameters
        self._steps = self._most_idle = self._next_search = 0
        self._suspects: dict[Value, float] | None = None  # and their gradients, a step ago

    def before_step(self, weights: list[Value], gradients: list[float]) -> None:
        idle = len([gradient for gradient in gradients if gradient is UNREACHED])
        if idle == len(weights):
            warn(NO_GRADIENT, UserWarning)
        elif not math.isfinite(sum(gradients)) and not all(map(math.isfinite, gradients)):
            warn(NOT_FINITE)
        if self._steps == 0:  # one weight and one step are enough to show the loop's habit
            for weight in [weight for weight in weights if weight._grad is not UNREACHED][-1:]:
                weight._grad = _Spent(weight._grad)
        elif self._steps == 1 and _PiledUp in map(type, gradients):
            warn(NOT_CLEARED, UserWarning)
        if self._suspects:
            self._search(weights, self._suspects)
            self._suspects = None
        elif self.model is not None and (
            idle > self._most_idle or self._steps >= self._next_search
        ):
            self._suspects, self._next_search = self._search(weights, {}), 2 * self._steps + 2
        self._steps, self._most_idle = self._steps + 1, max(idle, self._most_idle)

    def _search(self, weights: list[Value], suspects: dict[Value, float]) -> dict[Value, float]:
        """The Values that have a gradient but no optimiser. Most are kept for one pass only."""
        strays = {node for node in _values_in(self.model) if node._grad is not UNREACHED}
        strays.difference_update(weights, *[optimizer.parameters for optimizer in optimizers])
        for node in sorted(strays, key=lambda node: node._born):
            # Each backward pass leaves a new float, so this one was part of two losses.
            lasts = suspects.get(node, node._grad) is not node._grad
            if node.op is not None:
                if lasts and not set(weights).isdisjoint(topological_order([node])):
                    raise ValueError(COMPUTED.format(name(node)))
            elif lasts or getattr(node.label, "kind", "") == "parameter":
                is_held = node in set(self.model.parameters())
                raise ValueError((STALE if is_held else HIDDEN).format(name(node)))
        return {node: node._grad for node in strays}

    def __reduce__(self) -> Any:
        return Watch, (None,), {"model": self.model}  # a copy's floats would all be new


def name(node: Value) -> str:
    kind = f"a {node.op} that gave" if node.op else "a Value of"
    return node.label or f"{kind} {node._data:g}"


_BARREN = (float, int, str, type, ModuleType, FunctionType)


def _values_in(model: Any) -> Iterator[Value]:
    """Every Value that the model holds, even through objects that `parameters()` passes by."""
    waiting, seen = [model], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, Value):
            yield item
        elif not isinstance(item, _BARREN) and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, (list, tuple, set, dict)):
                waiting += item.values() if isinstance(item, dict) else item
            else:
                ours = getattr(type(item), "_unwatched", ())  # caches, which may hold old weights
                waiting += [
                    x for key, x in getattr(item, "__dict__", {}).items() if key not in ours
                ]
