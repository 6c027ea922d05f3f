"""One update of a network, told a unit at a time on its own diagram."""

from typing import Any

from ... import nn
from ...engine.arguments import finite
from ...nn.losses import Loss
from ..graph.subjects import gather
from ..steps.walkthrough import Walkthrough
from .narration import Narrator
from .stage import NetworkStage
from .trial import Trial


def one_update(
    model: nn.Module, row: Any, target: Any, lr: Any, loss: Loss | None, wrt: Any, precision: int
) -> Walkthrough:
    if row is None or target is None:
        raise TypeError("a model is explained on one case: ag.explain(model, row=..., target=...)")
    if not callable(loss := nn.squared_error if loss is None else loss):
        raise TypeError(f"loss must be a function, got {loss!r:.60}")
    lr, weights = finite("lr", 0.1 if lr is None else lr, least=0), model.parameters()
    if wrt is not None:
        chosen = [weight for _, weight in gather(wrt, "wrt must be weights of the model")]
        if strangers := set(chosen).difference(weights):
            raise ValueError(f"wrt has {strangers.pop()!r:.80}, which is not a weight of the model")
        weights = chosen
    story = Narrator(Trial(model, row, target, lr, loss, weights), precision)
    return Walkthrough(f"One update of {type(model).__name__}", story.steps, NetworkStage(story))
