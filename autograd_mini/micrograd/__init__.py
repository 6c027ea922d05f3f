"""micrograd's names and defaults. Put `autograd_mini.` before `micrograd` in each import."""

from . import engine, nn
from .engine import Value
from .nn import MLP, Layer, Module, Neuron
from .pictures import draw_dot

__all__ = ["MLP", "Layer", "Module", "Neuron", "Value", "draw_dot", "engine", "nn"]
