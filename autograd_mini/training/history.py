"""The record of a training run."""

from dataclasses import dataclass, field
from typing import Any

from .. import extras
from ..console import printable


@dataclass(repr=False)
class History:
    """One loss per epoch. Each case's share is measured just before the update that it feeds."""

    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)  # measured after each epoch

    @property
    def epochs(self) -> int:
        return len(self.losses)

    def plot(self, axes: Any = None) -> Any:
        """Draw loss against epoch on matplotlib axes (new ones by default), and return them."""
        if axes is None:
            with extras.needed("plotting", "matplotlib", "demos", "The numbers are in .losses."):
                from matplotlib import pyplot
            axes = pyplot.subplots()[1]
        for label, losses in [("training", self.losses), ("validation", self.validation_losses)]:
            if losses:
                axes.plot(range(1, len(losses) + 1), losses, label=label)
        positive = not any(loss <= 0 for loss in self.losses + self.validation_losses)
        axes.set(xlabel="epoch", ylabel="loss", yscale="log" if positive else "linear")
        if self.validation_losses:
            axes.legend()
        return axes

    def __repr__(self) -> str:
        curves = [("loss", self.losses), ("validation loss", self.validation_losses)]
        ends = "".join(f", {name} {ys[0]:.4g} → {ys[-1]:.4g}" for name, ys in curves if ys)
        return printable(f"History({self.epochs} epochs{ends})")
