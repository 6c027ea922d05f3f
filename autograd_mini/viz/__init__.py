"""Pictures of graphs and networks, and the backward pass step by step."""

from collections.abc import Iterable, Sequence
from typing import Any

from .. import nn
from ..engine.arguments import one_of, whole
from ..engine.graph import inputs as inputs_of
from ..engine.value import Value
from . import text
from .drawing import Drawing
from .graph.boxes import DIRECTIONS
from .graph.describe import describe
from .graph.folding import ARROWS_PER_BOX, DETAILS, fold, unfolded
from .graph.numbered import Flat
from .network.diagram import network
from .network.hinton import hinton
from .network.wiring import trace
from .steps.narration import story
from .steps.slides import GraphStage
from .steps.step import Step
from .steps.walkthrough import Walkthrough

__all__ = ["Drawing", "Step", "Walkthrough", "draw", "explain"]

MOST_VALUES = 150
MOST_EDGES = ARROWS_PER_BOX * MOST_VALUES

_VIEWS = {"network": network, "hinton": hinton}


def draw(
    *subjects: Value | Iterable[Value] | nn.Module,
    direction: str = "LR",
    precision: int = 3,
    detail: str = "auto",
    parameters: Iterable[Value] | None = None,
    view: str | None = None,
    inputs: int | Sequence[float] | None = None,
) -> Drawing:
    """A picture of how one or more Values were computed, or of a model's units and weights.

    For Values, `direction` is "LR", "TB", "RL" or "BT"; `detail` is "values", "case", "units",
    "layers" or "outline", and by default the finest that fits in 40 boxes; and `parameters` are
    Values to colour as weights. For a model, `view` is "network" or "hinton", and `inputs` is the
    length of a row or an example of one. `precision` counts significant digits.

    >>> x = Value(3.0, label="x")
    >>> draw(x * x + 1)
    <Drawing of 3 Values; see it with .save("picture.svg")>
    """
    _check_layout(direction, precision)
    one_of("detail", detail, "auto", *DETAILS)
    if len(subjects) == 1 and isinstance(model := subjects[0], nn.Module):
        if direction != "LR" or detail != "auto" or parameters is not None:
            raise ValueError("direction, detail and parameters are for Values, not for a model")
        view = "network" if view is None else view
        one_of("view", view, *_VIEWS)
        return Drawing(_VIEWS[view](trace(model, inputs), precision), type(model).__name__)
    if view is not None or inputs is not None:
        raise ValueError("view and inputs are for a model, not for Values")
    roots = [root for subject in subjects for root in _values(subject, "draw takes one model, or")]
    if not roots:
        raise ValueError("there is nothing to draw: give one or more Values, or a model")
    flat = Flat(roots, _parameters(parameters))
    scene = describe(fold(flat, detail), precision)
    return Drawing(scene.dot(direction), text.count(len(flat.nodes), "Value"))


def explain(
    result: Value,
    *,
    direction: str = "LR",
    precision: int = 3,
    parameters: Iterable[Value] | None = None,
) -> Walkthrough:
    """The forward and backward passes for `result`, step by step. No `.grad` is changed.

    >>> x = Value(3.0, label="x")
    >>> print(explain((x * x).named("y")).steps[-2])
    x.grad += ∂y/∂x × y.grad:  3 + 3 × 1 = 6  (final)
    """
    _check_layout(direction, precision)
    if not isinstance(result, Value):
        raise TypeError(
            f"explain takes one Value, such as a loss, got {type(result).__name__} {result!r:.60}"
        )
    weights = _parameters(parameters)
    flat = Flat([result], weights, gradients=False) if _is_small(result) else None
    if flat is None or not unfolded(flat).fits(MOST_VALUES):
        raise ValueError(
            f"this graph is too large to step through: explain takes up to {MOST_VALUES} "
            f"Values and {MOST_EDGES} edges, or fewer if the edges are long. Explain one case "
            "or one unit, cut off earlier work with .detach(), or see the whole graph folded "
            "with ag.draw(y)."
        )
    told = story(flat, precision)
    return Walkthrough(told.title, told.steps, GraphStage(told, direction))


def _is_small(root: Value) -> bool:
    """Whether a graph is within the limits, found by looking at no more of it than that."""
    seen, waiting, edges = {root}, [root], 0
    while waiting:
        for operand in inputs_of(waiting.pop())[0]:
            edges += operand is not None
            if operand is not None and operand not in seen:
                seen.add(operand)
                waiting.append(operand)
            if len(seen) > MOST_VALUES or edges > MOST_EDGES:
                return False
    return True


def _check_layout(direction: str, precision: int) -> None:
    one_of("direction", direction, *DIRECTIONS)
    if not 1 <= whole("precision", precision) <= 17:
        raise ValueError(f"precision counts significant digits, from 1 to 17; got {precision!r}")


def _parameters(given: Iterable[Value] | None) -> list[Value]:
    return [] if given is None else _values(given, "parameters must be")


def _values(given: Any, demand: str) -> list[Value]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, Value):
            raise TypeError(
                f"{demand} Values or a list of them, got {type(item).__name__} {item!r:.60}. "
                "Only a Value remembers how it was computed: start from Value(number)."
            )
    return items
