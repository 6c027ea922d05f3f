"""Networks of Values: units, starting weights, losses, training and checkpoints."""

from ..training.checkpoints import load, save
from ..training.epochs import DivergenceError
from ..training.fit import fit
from ..training.history import History
from ..training.prediction import predict as _predict
from .embedding import Embedding
from .initialisers import constant, he, uniform, xavier
from .layers import MLP, Layer, Neuron
from .losses import binary_cross_entropy, hinge, softmax_cross_entropy, squared_error
from .module import Module

Module.predict = _predict

__all__ = [
    "Module", "Neuron", "Layer", "MLP", "Embedding",
    "uniform", "xavier", "he", "constant",
    "squared_error", "binary_cross_entropy", "softmax_cross_entropy", "hinge",
    "fit", "History", "DivergenceError", "save", "load",
]  # fmt: skip
