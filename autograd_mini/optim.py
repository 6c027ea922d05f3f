"""Update rules: how a weight moves, given its gradient."""

from .training.optim import SGD, Adam, Optimizer

__all__ = ["Optimizer", "SGD", "Adam"]
