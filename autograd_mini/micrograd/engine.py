"""Where micrograd keeps its Value. This is the same class as autograd_mini.Value."""

from ..engine.value import Value

__all__ = ["Value"]
