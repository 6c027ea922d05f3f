"""Derivatives as graphs, and the functions that turn a function into its derivative."""

from . import protocols as protocols  # teaches NumPy about Values
