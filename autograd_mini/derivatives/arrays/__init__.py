"""NumPy's functions on Values, through NumPy's own protocols. Every node stays a scalar.

Nothing imports this folder unless NumPy is loaded already, and it loads neither SciPy nor pandas.
"""

# These fill in the tables of rules.
from . import distributions, linalg, routines, special, spectra, statistics, ufuncs  # noqa: F401
from .adopting import run
from .array import RULES, call_function, call_ufunc, objects, wrap

__all__ = ["RULES", "call_function", "call_ufunc", "objects", "run", "wrap"]
