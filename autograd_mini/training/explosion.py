"""Telling a loss that has exploded, though it is still finite, from one that is noisy or stuck."""

from ..nn.losses import LOSSES, Loss
from . import data

GROWTH = 100.0
ABSURD = 1e12


def exploded_at(
    losses: list[float], loss: Loss, rows: data.Table, targets: data.Table, mean: bool
) -> int | None:
    """The first of these epochs from which the loss stayed beyond all reason, if there is one.

    Only a finished run is judged, so a spike that heals is no fault, and the verdict does not
    depend on how the run was cut into stretches.
    """
    cases = 1 if mean else len(rows)
    if not losses or losses[-1] <= GROWTH * cases:
        return None
    # A model that has converged starts from a tiny loss, so the data must set the scale as well.
    size = max(1.0, data.largest(rows), data.largest(targets))
    ordinary = cases * size * size
    ceiling = GROWTH * max(ordinary, abs(losses[0]))
    if getattr(loss, "func", loss) in LOSSES:  # whose scale we know, even if epoch 1 exploded
        ceiling = min(ceiling, ABSURD * ordinary)
    epoch = len(losses)
    while epoch and losses[epoch - 1] > ceiling:
        epoch -= 1
    return epoch if epoch < len(losses) else None
