"""Pictures of graphs and networks, and the backward pass step by step."""

from collections.abc import Sequence
from typing import Any

from .. import nn
from ..engine.arguments import one_of, whole
from ..engine.value import Value
from ..nn.losses import Loss
from . import text
from .drawing import Drawing
from .graph.boxes import DIRECTIONS
from .graph.describe import describe
from .graph.folding import ARROWS_PER_BOX, DETAILS, fold, unfolded
from .graph.subjects import flatten, gather, ours, single
from .network.diagram import network
from .network.hinton import hinton
from .network.wiring import trace
from .steps.narration import MODES, story
from .steps.slides import GraphStage
from .steps.step import Step
from .steps.walkthrough import Walkthrough
from .update import one_update

__all__ = ["Drawing", "Step", "Walkthrough", "draw", "explain"]

MOST_VALUES = 150
MOST_EDGES = ARROWS_PER_BOX * MOST_VALUES
_TOO_LARGE = (
    f"this graph is too large to step through: explain takes up to {MOST_VALUES} Values and "
    f"{MOST_EDGES} edges, or fewer if the edges are long. Explain one case or one unit, cut off "
    "earlier work with .detach(), or see the whole graph folded with ag.draw(y)."
)

_VIEWS = {"network": network, "hinton": hinton}


def draw(
    *subjects: Any,
    direction: str | None = None,
    precision: int = 3,
    detail: str = "auto",
    parameters: Any = None,
    view: str | None = None,
    inputs: int | Sequence[float] | None = None,
) -> Drawing:
    """A picture of how one or more Values were computed, or of a model's units and weights.

    Values may come in lists, or in a dict, whose keys name them. They may be those of your own
    class in micrograd's or microgpt's style, and its first wrong gradient is then marked.

    For Values, `direction` is "LR", "TB", "RL" or "BT"; `detail` is "values", "case", "units",
    "layers", "stages" or "outline", and by default the finest that fits in 40 boxes; and
    `parameters` are Values to colour as weights. For a model, `view` is "network" or "hinton", and
    `inputs` is the length of a row or an example of one. `precision` counts significant digits.

    >>> x = Value(3.0, label="x")
    >>> draw(x * x + 1)
    <Drawing of 3 Values; see it with .save("picture.svg")>
    """
    _check_layout("LR" if direction is None else direction, precision)
    one_of("detail", detail, "auto", *DETAILS)
    if len(subjects) == 1 and isinstance(model := subjects[0], nn.Module):
        if direction not in (None, "LR") or detail != "auto" or parameters is not None:
            raise ValueError("direction, detail and parameters are for Values, not for a model")
        view = "network" if view is None else view
        one_of("view", view, *_VIEWS)
        return Drawing(_VIEWS[view](trace(model, inputs), precision), type(model).__name__)
    if view is not None or inputs is not None:
        raise ValueError("view and inputs are for a model, not for Values")
    named = list(gather(subjects, "draw takes one model, or Values"))
    if not named:
        raise ValueError("there is nothing to draw: give one or more Values, or a model")
    flat = flatten(named, parameters)
    folding = fold(flat, detail)
    dot = describe(folding, precision).dot(direction or ("TB" if folding.titles else "LR"))
    return Drawing(dot, text.count(len(flat.nodes), "Value"))


def explain(
    result: Any,
    *,
    wrt: Any = None,
    mode: str = "reverse",
    direction: str = "LR",
    precision: int | None = None,
    parameters: Any = None,
    row: Any = None,
    target: Any = None,
    lr: float | None = None,
    loss: Loss | None = None,
) -> Walkthrough:
    """How `result` is computed and differentiated, step by step. No `.grad` is changed.

    `wrt` keeps only what leads to some of the Values. `mode="forward"` carries tangents along with
    the values, in one pass for each of those. The other arguments are as for `draw`.

    For a model, it is one update on the case `row` and `target`, told a unit at a time to 6 digits.
    `lr` is 0.1 and `loss` the squared error, unless given. Only `wrt` moves, and only in the story.

    >>> x = Value(3.0, label="x")
    >>> print(explain((x**2).named("y")).steps[-2])
    x.grad += ∂y/∂x × y.grad,  where ∂y/∂x = 2 × x = 6:  0 + 6 × 1 = 6  (final)
    """
    precision = (6 if isinstance(result, nn.Module) else 3) if precision is None else precision
    _check_layout(direction, precision)
    one_of("mode", mode, *MODES)
    if isinstance(result, nn.Module):
        if mode != "reverse" or direction != "LR" or parameters is not None:
            raise ValueError("mode, direction and parameters are for a Value; a model takes wrt")
        return one_update(result, row, target, lr, loss, wrt, precision)
    if any(argument is not None for argument in (row, target, lr, loss)):
        raise TypeError(f"row, target, lr and loss are for an nn.Module, got {result!r:.60}")
    demand = "explain takes one Value, such as a loss"
    if isinstance(result, (list, tuple)):
        raise TypeError(f"{demand}, got {type(result).__name__} {result!r:.60}")
    flat = single(result, demand, (MOST_VALUES, MOST_EDGES), _TOO_LARGE, parameters)
    if not unfolded(flat).fits(MOST_VALUES):
        raise ValueError(_TOO_LARGE)
    if wrt is not None:
        wrt = [ours(node, flat.mirror) for _, node in gather(wrt, "wrt must be Values")]
        if not wrt:
            raise ValueError("wrt is empty: give one or more Values, or leave it out")
        for node in wrt:
            if not (isinstance(node, Value) and node in flat.place):
                raise ValueError(f"wrt has {node!r:.80}, which the result was not computed from")
    told = story(flat, precision, mode, wrt)
    return Walkthrough(told.title, told.steps, GraphStage(told, direction))


def _check_layout(direction: str, precision: int) -> None:
    one_of("direction", direction, *DIRECTIONS)
    if not 1 <= whole("precision", precision) <= 17:
        raise ValueError(f"precision counts significant digits, from 1 to 17; got {precision!r}")
