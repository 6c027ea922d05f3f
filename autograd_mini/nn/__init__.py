"""Networks of Values: units, starting weights, losses, training and checkpoints."""

from .checkpoints import load, save
from .embedding import Embedding
from .history import History
from .initialisers import constant, he, uniform, xavier
from .layers import MLP, Layer, Neuron
from .losses import binary_cross_entropy, hinge, softmax_cross_entropy, squared_error
from .module import Module
from .trainer import DivergenceError
from .training import fit

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Embedding",
    "uniform", "xavier", "he", "constant",
    "squared_error", "binary_cross_entropy", "softmax_cross_entropy", "hinge",
    "fit", "History", "DivergenceError", "save", "load",
]  # fmt: skip
