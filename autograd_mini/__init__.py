"""Scalar automatic differentiation that shows its work."""

import importlib
from typing import TYPE_CHECKING, Any

from . import ops as ops
from .derivatives.symbolic import gradients
from .engine import copying as copying  # teaches pickle and deepcopy about graphs
from .engine import graph as graph
from .engine.functions import (
    clamp,
    dot,
    leaky_relu,
    logaddexp,
    logsumexp,
    mean,
    softmax,
    sum,
    where,
)
from .engine.lookup import take
from .engine.value import Value
from .ops import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    digamma,
    erf,
    erfc,
    exp,
    expm1,
    floor,
    hypot,
    lgamma,
    log,
    log1p,
    log2,
    log10,
    maximum,
    minimum,
    relu,
    sigmoid,
    sin,
    sinh,
    softplus,
    sqrt,
    step,
    tan,
    tanh,
)

if TYPE_CHECKING:
    from . import nn, optim
    from .compiler.jit import jit
    from .derivatives.check import gradcheck
    from .derivatives.primitives import primitive
    from .derivatives.transforms import grad, hessian, jacobian, jvp, value_and_grad, vmap
    from .teaching.check import check_engine
    from .teaching.exercises import exercise
    from .teaching.worksheets import worksheet
    from .viz import draw, explain
    from .viz.algebra import formula
    from .viz.movie.recording import watch

__all__ = [
    "Value", "gradients", "gradcheck", "primitive", "jit", "draw", "explain", "nn", "optim",
    "grad", "hessian", "jacobian", "jvp", "value_and_grad", "vmap", "formula", "watch",
    "take", "check_engine", "exercise", "worksheet",
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "clamp", "cos", "cosh", "digamma",
    "dot", "erf", "erfc", "exp", "expm1", "floor", "hypot", "leaky_relu", "lgamma", "log", "log10",
    "log1p", "log2", "logaddexp", "logsumexp", "maximum", "mean", "minimum", "relu", "sigmoid",
    "sin", "sinh", "softmax", "softplus", "sqrt", "step", "sum", "tan", "tanh", "where",
]  # fmt: skip

# The layers above the engine load on first use, which keeps the import quick.
_HOMES = {
    "derivatives.check": "gradcheck",
    "derivatives.primitives": "primitive",
    "derivatives.transforms": "grad hessian jacobian jvp value_and_grad vmap",
    "compiler.jit": "jit",
    "teaching.check": "check_engine",
    "teaching.exercises": "exercise",
    "teaching.worksheets": "worksheet",
    "viz": "draw explain",
    "viz.algebra": "formula",
    "viz.movie.recording": "watch",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name in ("nn", "optim"):
        return importlib.import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
