"""NumPy's functions on Values, through NumPy's own protocols. Every node stays a scalar.

Nothing imports this folder until a Value meets an array, so NumPy is loaded by then.
"""

from . import linalg, routines, statistics, ufuncs  # noqa: F401 - they fill in the tables of rules
from .array import RULES, call_function, call_ufunc, objects, wrap

__all__ = ["RULES", "call_function", "call_ufunc", "objects", "wrap"]
